"""Word documents, which mammoth turns into HTML."""

import codecs
import re
import zipfile
from typing import IO, Any

from pairwise_plugins.data.formats import html
from pairwise_plugins.data.formats.archives import readable
from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.errors import InputError

#: The XML is held as a tree, which takes far more memory than its bytes.
MAX_XML_BYTES, MAX_XML_TAGS, MAX_PARTS = 32 * 2**20, 1_000_000, 10_000

_XML_STARTS = (b"<", b"\0", b" ", b"\t", b"\r", b"\n", codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE)
_UNDER_ITEM = "Under a list item"
_HEADING_STYLE = re.compile(r"(?i)heading|title|subtitle")
# Added to mammoth's own, which has the headings and lists.
_STYLE_MAP = f"""
p[style-name='Title'] => h1:fresh
p[style-name='Subtitle'] => h2:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Intense Quote'] => blockquote > p:fresh
p[style-name='Caption'] => figcaption:fresh
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name^='TOC '] => !
p[style-name='{_UNDER_ITEM}'] => ul|ol > li > p:fresh
"""


def read(file: IO[bytes], reading: Reading) -> Records:
    """The document's text, as `html.read` gives a page's."""
    html.check_extra("lxml", "mammoth")
    import mammoth

    from pairwise_plugins.data.formats.docx_xml import mended, with_item_numbers

    with readable(reading, "Word document"):
        parts = _xml_parts(zipfile.ZipFile(file), reading)
        page = mammoth.convert_to_html(
            mended(parts),
            style_map=_STYLE_MAP,
            include_embedded_style_map=False,
            transform_document=_with_whole_items,
            convert_image=mammoth.images.img_element(lambda image: {}),  # its bytes are never unpacked
        )
    if any("oMath" in message.message for message in page.messages):
        reading.warn("its equations were left out, since they are not text")
    return html.read_page(with_item_numbers(page.value), reading)


def _xml_parts(archive: zipfile.ZipFile, reading: Reading) -> dict[str, bytes]:
    """The XML by name, unless there is too much. A part of any name may be the text, so its start decides."""
    too_large = InputError(
        f"{reading.name} unpacks to more than the limit of {MAX_XML_BYTES // 2**20} MiB of XML, "
        f"{MAX_XML_TAGS:,} tags or {MAX_PARTS:,} parts; split it, or save it as plain text"
    )
    if len(archive.infolist()) > MAX_PARTS:
        raise too_large
    parts, size, tags = {}, 0, 0
    for entry in archive.infolist():
        # zipfile unpacks the other methods with no bound.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("Word does not compress in this way")
        with archive.open(entry) as part:
            xml = part.read(4)
            if not xml.startswith(_XML_STARTS):
                continue
            xml += part.read(MAX_XML_BYTES - size)
        size, tags = size + len(xml), tags + xml.count(b"<")
        if size > MAX_XML_BYTES or tags > MAX_XML_TAGS:
            raise too_large
        # Entities would expand beyond what was measured. Only drawing programs write them.
        if b"<!ENTITY" in xml.replace(b"\0", b"") and not entry.filename.endswith(".svg"):
            raise zipfile.BadZipFile("it declares XML entities")
        parts[entry.filename] = xml
    return parts


def _with_whole_items(document: Any) -> Any:
    """Word has no list items, only numbered paragraphs. Mark the notes and pictures that belong to one."""
    from mammoth.documents import Paragraph

    blocks, is_in_list = [], False
    for block in document.children:
        if not isinstance(block, Paragraph) or _HEADING_STYLE.match(block.style_name or ""):
            is_in_list = False
        elif block.numbering is not None:
            is_in_list = True
        elif is_in_list and _continues_item(block):
            block = block.copy(style_id=None, style_name=_UNDER_ITEM)
        else:
            is_in_list = False
        blocks.append(block)
    return document.copy(children=blocks)


def _continues_item(paragraph: Any) -> bool:
    """Whether a paragraph is indented, has a list's or a caption's style, or has no text."""
    from mammoth.raw_text import extract_raw_text_from_element

    if paragraph.indent.start is not None:
        return paragraph.indent.start != "0" and not paragraph.indent.start.startswith("-")
    has_style = (paragraph.style_name or "").lower().startswith(("list", "caption"))
    return has_style or not extract_raw_text_from_element(paragraph).strip()
