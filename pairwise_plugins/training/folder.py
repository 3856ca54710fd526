"""A run's output folder: a checkpoint, with the metrics log (JSON Lines) and the training state beside it."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.checkpoints.format import BACKBONES_FOLDER, CHECKPOINT_ENTRIES, CONFIG_FILE
from pairwise_plugins.checkpoints.writing import check_model_folder
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.inputs import files_read, pretrained_files
from pairwise_plugins.support.files import STAGING_PREFIX, StrPath, publish, staging_folder, visible_entries
from pairwise_plugins.support.outputs import check_inputs_kept
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.mixture import corpus_entry

STATE_FILE = "training-state.safetensors"
LOG_FILE = "metrics.jsonl"
RUN_ENTRIES = (*CHECKPOINT_ENTRIES, STATE_FILE, LOG_FILE)
# With this prefix, the file that a killed run leaves does not count as the folder's content.
LOCK_FILE = f"{STAGING_PREFIX}lock"
# The log of a run that overwrites another, until it has something to put in that one's place.
PENDING_LOG_FILE = f"{STAGING_PREFIX}{LOG_FILE}"


def check_run_folder(config: TrainingConfig) -> None:
    """Refuse an output folder that is in use, unless the run resumes or overwrites it."""
    folder = config.folder
    given = filter(None, [*config.backbone, config.init, config.init_encoder])
    starts = [named.folder if (named := pretrained_model(start)) else start for start in given]
    backbones = (folder / BACKBONES_FOLDER).resolve()
    for start in (Path(start).expanduser().resolve() for start in starts):
        if start == folder.resolve() or start.is_relative_to(backbones):
            raise CheckpointError(
                f"{folder} holds the model that this run starts from; name another output folder"
            )
    if config.overwrite:
        check_inputs_kept(folder, RUN_ENTRIES, _inputs(config))
    may_change = config.overwrite or config.resume
    if may_change and (folder / STATE_FILE).exists():
        return
    overwrite = spell("overwrite", True)
    if not may_change and (folder / STATE_FILE).exists():
        raise CheckpointError(
            f"{folder} is not empty; name another folder, or pass {spell('resume', True)} to continue its "
            f"run or {overwrite} to replace it"
        )
    check_model_folder(folder, overwrite=may_change)
    if config.resume and visible_entries(folder):
        raise CheckpointError(
            f"{folder} has no {STATE_FILE} to resume from; name another folder, or pass {overwrite}"
        )


def _inputs(config: TrainingConfig) -> Iterator[StrPath]:
    sources = (corpus_entry(given).corpus for given in (*config.train, *config.validation))
    corpora = [
        Path(config.data_dir or "", Path(one).expanduser()) for one in sources if isinstance(one, str | Path)
    ]
    yield from files_read(corpora, filter(None, (config.init, config.init_encoder)))
    yield from pretrained_files(*config.backbone)


@contextmanager
def locked_run_folder(config: TrainingConfig) -> Iterator[None]:
    """Keep other runs out of the folder. The lock is the operating system's, and ends with the process."""
    from filelock import FileLock, Timeout

    folder = config.folder
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise CheckpointError(
            f"another run is training into {folder}; wait until it ends, or name another folder"
        ) from None
    try:
        check_run_folder(config)  # again, since a run may have finished here after the first check
        # Interrupted writes leave these.
        _remove(path for path in folder.glob(f"{STAGING_PREFIX}*") if path.name != LOCK_FILE)
        try:
            yield
        finally:
            (folder / PENDING_LOG_FILE).unlink(missing_ok=True)
    finally:
        with suppress(OSError):  # Windows refuses, and there releasing removes the file
            (folder / LOCK_FILE).unlink()
        lock.release()
        with suppress(OSError):  # only a run that wrote nothing leaves them empty
            for path in created:
                path.rmdir()


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """A folder to save a model in. If that succeeds, it replaces every part of any model in `folder`."""
    entries = [folder / name for name in CHECKPOINT_ENTRIES]
    with staging_folder(folder) as staging:
        yield staging
        files = sorted(
            filter(Path.is_file, staging.rglob("*")), key=lambda path: path == staging / CONFIG_FILE
        )
        moves = [(path, folder / path.relative_to(staging)) for path in files]
        # Writing through a link would change another model.
        _remove(entry for entry in entries if entry.is_symlink() and entry.is_dir())
        publish(moves)
    current = {place for _, target in moves for place in (target, *target.parents)}
    _remove([path for entry in entries for path in (entry, *entry.rglob("*")) if path not in current])


def drop_earlier_run(folder: Path) -> None:
    """Remove the state and the log of an overwritten run. Any pending log takes that one's place."""
    _remove([folder / STATE_FILE, folder / LOG_FILE])
    with suppress(FileNotFoundError):
        (folder / PENDING_LOG_FILE).rename(folder / LOG_FILE)


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
