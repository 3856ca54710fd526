"""The Hugging Face hub: names (`owner/name`, or `owner/name@revision`), files and errors."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import first_line

_LOG_IN = "log in with `hf auth login`"


def split_revision(source: str) -> tuple[str, str | None]:
    """The name and the revision in `source`. A folder's name is never split."""
    source = os.path.expanduser(source)  # noqa: PTH111 (a Path would also tidy a hub id's spelling)
    if Path(source).is_dir():
        return source, None
    name, _, revision = source.partition("@")
    return name, revision or None


def hub_file(name: str, file: str, revision: str | None, local_files_only: bool) -> Path:
    """The path of a model's file in the hub's cache. With `local_files_only`, no request is made."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    if not local_files_only:
        return Path(hf_hub_download(name, file, revision=revision))
    # The client's own `local_files_only` still fetches a list that it uses for its User-Agent header.
    cached = try_to_load_from_cache(name, file, revision=revision)
    if not isinstance(cached, str):
        raise errors.LocalEntryNotFoundError("it is not in the hub's cache, and only local files may be used")
    return Path(cached)


def is_cached(source: str, file: str) -> bool:
    """Whether the hub's cache has that file of `source`. No request is made."""
    from huggingface_hub import try_to_load_from_cache

    name, revision = split_revision(source)
    return isinstance(try_to_load_from_cache(name, file, revision=revision), str)


def download(source: str, file: str, on_bytes: Callable[[int], None]) -> None:
    """Fetch a file into the hub's cache, and tell `on_bytes` how much of it has come so far."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    most = 0

    class Bar(tqdm):
        # A bar that is not shown keeps no count of its own.
        received = 0

        def update(self, n: Any = 1) -> Any:
            nonlocal most
            self.received += n
            # The client may keep one bar for the network and another for the disk.
            most = max(most, self.received)
            on_bytes(most)
            return super().update(n)

    name, revision = split_revision(source)
    hf_hub_download(name, file, revision=revision, tqdm_class=Bar)


def hub_failure(error: BaseException, remedy: str = "check the name, and that the hub is reachable") -> str:
    """The hub's refusal behind `error`, with what to do; or else the error's own words and `remedy`."""
    from huggingface_hub import errors

    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, errors.GatedRepoError):
            return f"it is gated; accept its terms on its page at the hub, then {_LOG_IN}"
        if isinstance(cause, errors.RevisionNotFoundError):
            return "the model has no such revision; check the part after @"
        if isinstance(cause, errors.RepositoryNotFoundError) or (
            isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 401
        ):
            return f"the hub has no public model of that name; check it, or for a private one {_LOG_IN}"
        cause = cause.__cause__
    return f"{first_line(error)} ({remedy})"
