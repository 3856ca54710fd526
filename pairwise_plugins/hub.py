"""Naming things on the Hugging Face hub: `owner/name`, or `owner/name@revision`."""

from pathlib import Path


def split_revision(source: str) -> tuple[str, str | None]:
    """The name and the revision in `source`. A folder's name is never split."""
    if Path(source).is_dir():
        return source, None
    name, _, revision = source.partition("@")
    return name, revision or None
