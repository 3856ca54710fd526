"""A trained model's backbones as folders that transformers loads."""

from pathlib import Path

import torch
import transformers

from pairwise_plugins.backbones.backbone import Backbone, named_backbones
from pairwise_plugins.backbones.kinds import text_reader
from pairwise_plugins.backbones.loading import LEGACY_TOKENIZER_FILES
from pairwise_plugins.backbones.word_embeddings import WordEmbeddings
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.format import CONFIG_FILE, WEIGHTS_FILE, is_checkpoint
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.saving import load_neural_host
from pairwise_plugins.hosts.weights import write_tensors
from pairwise_plugins.support.files import StrPath, publish, staging_folder
from pairwise_plugins.support.outputs import check_inputs_kept, check_output_folder


def export_transformers(
    model: StrPath | None, output: StrPath, *, overwrite: bool = False, local_files_only: bool = False
) -> None:
    """Write a model's trained backbone, with LoRA merged, and its tokenizer, for `AutoModel`.

    Args:
        model: A model's folder, hub id or name; the default model if None.
        output: The folder to write. Several backbones, such as an ensemble's, go into `0/`, `1/` and so on.
        overwrite: Whether `output` may hold files already. Those of the same names are replaced.
        local_files_only: Never use the network.

    Raises:
        OptionError: The model has no transformer, or `output` is in use or holds what the model is made from.
    """
    output = Path(output).expanduser()
    check_output_folder(output, overwrite=overwrite)
    saved = open_checkpoint(model, local_files_only=local_files_only)
    parts = named_backbones(load_neural_host(saved, "cpu", None, local_files_only)) if saved.backbones else []
    backbones = [backbone for _, backbone in parts if not isinstance(backbone, WordEmbeddings)]
    if not backbones:
        raise OptionError(f"{saved.folder} has no transformer to export")
    names = [""] if len(backbones) == 1 else [str(index) for index in range(len(backbones))]
    inputs = [saved.folder, *(Path(entry["source"]) for entry in saved.backbones)]
    for folder in (output / name for name in names):
        check_inputs_kept(folder, (CONFIG_FILE, WEIGHTS_FILE), inputs)
        if is_checkpoint(folder):
            raise OptionError(f"{folder} holds a saved model, which the export would destroy; name another")
    with staging_folder(output) as staging:
        for name, backbone in zip(names, backbones, strict=True):
            _write(backbone, staging / name)
        files = sorted(filter(Path.is_file, staging.rglob("*")), key=lambda path: path.name == CONFIG_FILE)
        moves = [(path, output / path.relative_to(staging)) for path in files]
        publish(moves)
    stale = {output / name / file for name in names for file in LEGACY_TOKENIZER_FILES}
    for path in stale - {target for _, target in moves}:
        path.unlink(missing_ok=True)


def _write(backbone: Backbone, folder: Path) -> None:
    with torch.device("meta"):
        stock = transformers.AutoModel.from_config(backbone.config, trust_remote_code=False)
    backbone.config.architectures = [type(stock).__name__]
    backbone.save_skeleton(folder)
    # The backbone may be only the stock model's encoder. A tied weight goes under each of its names.
    trained = backbone.model.state_dict()
    ours = {
        id(t): name for name, t in text_reader(stock).state_dict(keep_vars=True).items() if name in trained
    }
    weights = {
        name: trained[ours[id(t)]] for name, t in stock.state_dict(keep_vars=True).items() if id(t) in ours
    }
    if backbone.pooler is not None:
        # It trained as a head, outside the model, and goes back under the stock model's name for it.
        for name in (name for name in stock.state_dict() if name.startswith("pooler.")):
            weights[name] = backbone.pooler.get_parameter(name.rpartition(".")[2])
    write_tensors(weights, folder / WEIGHTS_FILE, {"format": "pt"})
    # safetensors creates its files readable by their owner alone.
    (folder / WEIGHTS_FILE).chmod((folder / CONFIG_FILE).stat().st_mode)
