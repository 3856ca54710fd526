"""Naming things on the Hugging Face hub: `owner/name`, or `owner/name@revision`."""

import os
from pathlib import Path


def split_revision(source: str) -> tuple[str, str | None]:
    """The name and the revision in `source`. A folder's name is never split."""
    source = os.path.expanduser(source)  # noqa: PTH111 (a Path would also tidy a hub id's spelling)
    if Path(source).is_dir():
        return source, None
    name, _, revision = source.partition("@")
    return name, revision or None
