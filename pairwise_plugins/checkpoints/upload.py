"""Uploading a saved model to the Hugging Face hub: its own files, and no path of this machine."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoints.format import (
    BACKBONES_FOLDER,
    CARD_FILE,
    CONFIG_FILE,
    ONNX_FOLDER,
    WEIGHTS_FILE,
    read_config,
)
from pairwise_plugins.checkpoints.local_paths import without_local_paths
from pairwise_plugins.checkpoints.locate import locate_model
from pairwise_plugins.checkpoints.model_card import render_model_card
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.support.files import StrPath

logger = logging.getLogger(__name__)


def push_to_hub(model: StrPath, repo_id: str, *, private: bool = True, license: str | None = None) -> str:
    """Upload a saved model in one commit, and give its address. `Orderer.from_pretrained` loads it by its id.

    A run's training state and log stay behind, as does anything else in the folder. In the config and the
    card, local paths are cut to their last part. The token is that of `hf auth login`, or `HF_TOKEN`.

    Args:
        model: A checkpoint's folder.
        repo_id: `owner/name`, or a name under your own account. It is created if it does not exist.
        private: Whether a new repository is private. One that exists stays as it is.
        license: The hub's id of a licence, such as "mit", in place of the one that the card has.

    Raises:
        CheckpointError: The model would not load on another machine, or the hub refuses it.
    """
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    folder = locate_model(model, local_files_only=True)
    read_config(folder, model)  # a damaged model is not uploaded
    config = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
    repo_id = prepare_upload(config, repo_id, private=private, license=license)
    public, names = without_local_paths(config)

    parts = [WEIGHTS_FILE, BACKBONES_FOLDER, ONNX_FOLDER]
    if (folder / ONNX_FOLDER).exists() and public["backbones"] != config["backbones"]:
        logger.warning("the ONNX form is left out, since it is tied to the path of the backbone's folder")
        parts.remove(ONNX_FOLDER)
    files: dict[str, Path | bytes] = dict(_files(folder, parts))
    files[CONFIG_FILE] = (json.dumps(public, indent=2) + "\n").encode()

    api = HfApi()
    with _hub_errors(repo_id):
        files[CARD_FILE] = _public_card(folder, config, public, names, repo_id, license).encode()
        # An earlier model's second backbone or ONNX form would be taken for this one's.
        stale = [
            CommitOperationDelete(name)
            for name in api.list_repo_files(repo_id)
            if name.partition("/")[0] in (WEIGHTS_FILE, BACKBONES_FOLDER, ONNX_FOLDER) and name not in files
        ]
        added = [CommitOperationAdd(name, content) for name, content in files.items()]
        api.create_commit(repo_id, [*stale, *added], commit_message="Upload a sentence-ordering model")
    return f"{api.endpoint}/{repo_id}"


def prepare_upload(config: dict[str, Any], repo_id: str, *, private: bool, license: str | None) -> str:
    """Refuse what would stop the upload of a model with this config; else create the repository.

    Returns:
        Its id, with the owner.
    """
    from huggingface_hub import HfApi, ModelCard

    public, _ = without_local_paths(config)
    api = HfApi()
    with _hub_errors(repo_id):
        ModelCard(render_model_card(public, license=license)).validate()
        full_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        # Creating succeeds for any repository that can be read.
        api.auth_check(full_id, write=True)
    return full_id


def _files(folder: Path, parts: list[str]) -> Iterator[tuple[str, Path]]:
    for part in parts:
        for path in sorted(filter(Path.is_file, [folder / part, *(folder / part).rglob("*")])):
            name = path.relative_to(folder).as_posix()
            if "/." not in name:
                yield name, path


def _public_card(
    folder: Path,
    config: dict[str, Any],
    public: dict[str, Any],
    names: dict[str, str],
    repo_id: str,
    license: str | None,
) -> str:
    """The card for the `public` config. An edited one is kept, with the paths' new `names`."""
    from huggingface_hub import ModelCard

    path, text = folder / CARD_FILE, render_model_card(public)
    if path.exists() and (own := path.read_text(encoding="utf-8-sig")) != render_model_card(config):
        text = own
        for old in sorted(names, key=len, reverse=True):
            # As the card writes it alone, in a list of options, and in JSON.
            for written in (old, repr(old)[1:-1], json.dumps(old)[1:-1]):
                text = text.replace(written, names[old])
    card = ModelCard(text.replace('"this/folder"', f'"{repo_id}"'))
    if license is not None:
        card.data["license"] = license
    return str(card)


@contextmanager
def _hub_errors(repo_id: str) -> Iterator[None]:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        yield
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        cause = " ".join(str(error).split())
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            cause = "the hub refuses to write there; check the name, and `hf auth login` with a write token"
        raise CheckpointError(f"cannot push to {repo_id}: {cause}") from error
