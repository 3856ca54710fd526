"""Finding a saved model: a pretrained one by name, a folder, or a repository on the hub."""

from pathlib import Path

from pairwise_plugins.checkpoints.catalog import list_models, pretrained_model
from pairwise_plugins.checkpoints.format import (
    BACKBONES_FOLDER,
    CHECKPOINT_ENTRIES,
    CONFIG_FILE,
    ONNX_FOLDER,
    is_checkpoint,
)
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.hub import hub_failure, hub_file, split_revision


def locate_model(source: StrPath | None, local_files_only: bool = False) -> Path:
    """The model's folder, downloaded if necessary."""
    if named := pretrained_model(source):
        return named.folder
    assert source is not None
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder
    name, revision = split_revision(str(source))
    if folder.exists() or not isinstance(source, str) or name.count("/") != 1 or name[0] in "./~":
        names = ", ".join(model.name for model in list_models())
        raise CheckpointError(
            f"no model at {source}: give a model's folder, a hub id such as owner/name, or one of {names}"
        )
    from huggingface_hub import snapshot_download

    try:
        # The config comes first, so that some other kind of model is refused before its weights are fetched.
        folder = hub_file(name, CONFIG_FILE, revision, local_files_only).parent
        if local_files_only or not is_checkpoint(folder):
            return folder
        files = [*CHECKPOINT_ENTRIES, f"{BACKBONES_FOLDER}/*", f"{ONNX_FOLDER}/*"]
        return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise CheckpointError(f"no model at {source}, which is not a folder: {hub_failure(error)}") from error
