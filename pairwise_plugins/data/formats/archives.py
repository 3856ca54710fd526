"""Zip archives, which is what Word and Excel save, and so do programs whose files are not read."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pairwise_plugins.data.records import Reading
from pairwise_plugins.errors import InputError, PairwiseError, first_line

SIGNATURE = b"PK\x03\x04"
#: A member that only such an archive has, and what to tell the user.
_NOT_READ = {
    "xl/workbook.bin": "a binary Excel workbook; save it as .xlsx or CSV",
    "ppt/presentation.xml": "a PowerPoint presentation; save its text as .docx or plain text",
    "content.xml": "an OpenDocument file, such as .odt or .ods; save it as .docx or .xlsx",
    "META-INF/container.xml": "an EPUB book; unpack it, and name one of its HTML files",
    "Index/Document.iwa": "a Pages, Numbers or Keynote file; export it as .docx or .xlsx",
}
_FOLDERS = {"word/": "docx", "xl/": "xlsx"}


def format_of(file: IO[bytes], reading: Reading) -> str:
    """The name of the archive's format. One that has no reader is refused."""
    with readable(reading, "Word document or Excel workbook"):
        members = zipfile.ZipFile(file).namelist()
    for member, kind in _NOT_READ.items():
        if member in members:
            raise InputError(f"{reading.name} is {kind}")
    for folder, format in _FOLDERS.items():
        if any(member.startswith(folder) for member in members):
            return format
    raise InputError(f"{reading.name} is a zip archive; unpack it, and name its folder or one of its files")


@contextmanager
def readable(reading: Reading, kind: str) -> Iterator[None]:
    """Report any failure in the block as a file that is not a readable `kind`."""
    try:
        yield
    except PairwiseError:
        raise
    except Exception as error:  # openpyxl and mammoth pass on the errors of their zip and XML libraries
        raise InputError(
            f"{reading.name} is not a readable {kind} ({first_line(error)}); "
            "if it is damaged, save it again, or as CSV or plain text"
        ) from error
