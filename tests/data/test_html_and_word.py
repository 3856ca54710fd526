"""Web pages and Word documents give the groups that their text would give, and other such files a message."""

import gzip
import html
import random
import sys
import zipfile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pairwise_plugins.cli import main
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import InputError, OptionError, PairwiseError
from pairwise_plugins.evaluation import evaluate_orders

A, B, C = "Mia found a seed.", "She planted it.", "A tree grew there."
W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STYLES = {"Titel": "Title", "berschrift1": "heading 1", "Listenabsatz": "List Paragraph", "Verz1": "toc 1"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(content, name="page.html"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def archive(parts, name="file.docx", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as file:
        for part, content in parts.items():
            file.writestr(part, content)
    return name


def paragraph(text, style=None, level=None, runs=""):
    properties = f'<w:pStyle w:val="{style}"/>' if style else ""
    if level is not None:
        properties += f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr>'
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{html.escape(text)}</w:t></w:r>{runs}</w:p>"


def word(*paragraphs, **others):
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{key}"><w:name w:val="{name}"/></w:style>'
        for key, name in STYLES.items()
    )
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:numFmt w:val="{kind}"/></w:lvl>'
        for level, kind in enumerate(["decimal", "bullet"])
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    parts = {"document": f"<w:body>{''.join(paragraphs)}</w:body>", "styles": styles, "numbering": numbering}
    return archive(
        {
            f"word/{name}.xml": f'<w:{name} xmlns:w="{W}">{content}</w:{name}>'
            for name, content in (parts | others).items()
        }
    )


def texts(source, **options):
    return [paragraph.sentences for paragraph in read_paragraphs(source, **options)]


def reversed_text(source):
    return "".join(one.document.write(range(len(one))[::-1]) for one in read_paragraphs(source))


def test_only_the_text_of_a_page_is_read():
    page = f"""<!DOCTYPE html><title>Site</title><style>p {{}}</style>
        <nav><ul><li>Go home.<li>Log in.</ul></nav><script>write("<p>One. Two.</p>")</script>
        <h1>Seeds<a href="#seeds">#</a></h1><!-- A note. Another. -->
        <p>Mia <b>found</b>
           a <a href="seed.html">seed</a>. {B}<span hidden> Not shown.</span>
        <p>Tom &amp; Zo&euml; paid &#163;5. {C}
        <div style="display: none">Accept cookies. Or not.</div><footer>All rights. Reserved.</footer>"""
    found = list(read_paragraphs(save(page)))
    assert [one.sentences for one in found] == [(A, B), ("Tom & Zoë paid £5.", C)]
    assert found[0].context == "Seeds"
    assert texts(save(f"<body><div>Buy now. Save more.</div><main>{A} {B}</main>")) == [(A, B)]


def test_steps_move_whole_and_lists_stay_apart():
    page = f"""<ol start=3><li>{A}<pre>dig\n```</pre><li>{B}</li><ul><li>Deep.</ul>
        <img src="a b.png" alt=Hole></ol><div><ol><li>{A}<li>{C}</ol></div>"""
    assert reversed_text(save(page)) == (
        f"3. {B}\n   - Deep.\n\n   ![Hole](a%20b.png)\n4. {A}\n\n   ````\n   dig\n   ```\n   ````\n\n"
        f"<!-- -->\n\n1. {C}\n2. {A}\n"
    )


def test_a_table_of_data_stays_and_one_for_layout_is_read():
    data = f"<table><tr><th>Step<tr><td>{A} {B}<td>a | b</table>"
    table = f"| Step | |\n| --- | --- |\n| {A} {B} | a \\| b |"
    assert reversed_text(save(f"{data}<p>{B} {C}")) == f"{table}\n\n{C} {B}\n"
    assert texts(save(f"<table><tr><td><h1>Seeds</h1><tr><td><p>{A} {B}</table>")) == [(A, B)]


@pytest.mark.parametrize("seed", range(20))
def test_text_never_becomes_markup(seed):
    rng = random.Random(seed)
    pieces = ["<b>", "<script>", "&amp;", "*", "_", "`", "[a](b)", "\\", "~~", " ", "word", "<", "&", "!"]
    text = rng.choice(["# ", "> ", ""]) + "Go " + "".join(rng.choices(pieces, k=12)) + " on"
    (found,) = read_paragraphs(save(f"<p>{html.escape(text)}</p>"))
    _, inline, _ = MarkdownIt().enable("strikethrough").parse(found.document.source)
    assert [(token.type, token.content) for token in inline.children] == [("text", " ".join(text.split()))]


@pytest.mark.parametrize(
    ("declared", "encoding", "sentence"),
    [
        ("windows-1251", "cp1251", "Мия нашла семя."),
        ("Shift_JIS", "cp932", "ミアは①の種を見つけた。"),
        ("ISO-8859-1", "cp1252", "Zoë\u2019s café shut."),
        ("ISO-8859-2", "utf-8", "Zażółć gęślą."),
        ("utf-8", "utf-16", "Zoë left."),
    ],
)
def test_a_page_is_read_in_its_own_encoding(caplog, declared, encoding, sentence):
    page = f'<html><meta content="text/html; charset={declared}">\r\n<ul><li>{sentence}<li>{B}</ul>'
    assert texts(save(gzip.compress(page.encode(encoding)), "page")) == [(f"- {sentence}", f"- {B}")]
    assert not caplog.text


def test_a_page_is_known_by_its_content_and_markdown_may_hold_html():
    assert texts(save(f"<p>{A} {B}</p>\n<p>{B} {C}</p>\n", "piece")) == [(A, B), (B, C)]
    xhtml = f'<?xml version="1.0"?>\n<!-- saved -->\n<html>\n<p>{A}\n{B}</p></html>'
    assert texts(save(xhtml, "letter.doc"), unit="sentence") == [(A, B)]
    readme = f'<p align="center">Logo</p>\n\n{A} {B}\n'
    assert reversed_text(save(readme, "readme")) == f'<p align="center">Logo</p>\n\n{B} {A}\n'


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<div>" * 5_000 + A, "nested too deeply"),
        ("<ol>" + "<li>Go." * 1_001, "limit of 1,000 items"),
        ("<br>" * 500_001, "limit of 500,000 tags"),
    ],
    ids=["depth", "items", "tags"],
)
def test_the_limits_of_a_page(page, message):
    with pytest.raises(InputError, match=message):
        texts(save(page))


def test_word_s_headings_lists_and_paragraphs_keep_their_meaning():
    name = word(
        paragraph("Seeds", "Titel"),
        paragraph("Planting 1", "Verz1"),
        paragraph(f"{A} {B}"),
        paragraph("Planting", "berschrift1", 0),
        paragraph("Water it.", "Listenabsatz", 0),
        paragraph("Use a can.", "Listenabsatz"),
        paragraph(""),
        paragraph("Dig a hole.", "Listenabsatz", 0),
        paragraph("Go deep.", "Listenabsatz", 1),
        paragraph(f"{B} {C}"),
    )
    assert reversed_text(name) == (
        f"# Seeds\n\n{B} {A}\n\n# Planting\n\n1. Dig a hole.\n   - Go deep.\n"
        f"2. Water it.\n\n   Use a can.\n\n{C} {B}\n"
    )


def test_tracked_changes_are_accepted_and_notes_stay_below():
    runs = (
        '<w:r><w:footnoteReference w:id="2"/></w:r><w:del><w:r><w:delText> It died.</w:delText></w:r></w:del>'
        f"<w:ins><w:r><w:rPr><w:b/></w:rPr><w:t> {B}</w:t></w:r></w:ins>"
    )
    notes = f'<w:footnote w:id="2">{paragraph("An acorn. Or so she says.")}</w:footnote>'
    name = word(paragraph(A, runs=runs), footnotes=notes)
    assert reversed_text(name) == f"{B} {A}[^2]\n\n[^2]: An acorn. Or so she says.\n"


def test_equations_are_not_lost_silently(caplog):
    equation = '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math"/>'
    assert texts(word(paragraph(f"{A} {B}", runs=equation))) == [(A, B)]
    assert "equations were left out" in caplog.text


def test_a_word_document_is_no_table():
    name = word(paragraph(f"{A} {B}"))
    with pytest.raises(OptionError, match="docx, which has no columns"):
        texts(name, columns="text")
    with pytest.raises(InputError, match="not a workbook"):
        texts(f"{name}:Sheet")
    with pytest.raises(InputError, match="is a Word document"):
        evaluate_orders(name, [{"sentences": [B, A], "key": [1, 0]}])


@pytest.mark.parametrize(
    ("content", "method", "message"),
    [
        (lambda: "<a>" + " " * 2**25, zipfile.ZIP_DEFLATED, "limit of 32 MiB"),
        (lambda: "<a/>" * 1_000_001, zipfile.ZIP_DEFLATED, "1,000,000 tags"),
        (lambda: '<!DOCTYPE a [<!ENTITY b "c">]><a/>', zipfile.ZIP_DEFLATED, "entities"),
        (lambda: "<a/>", zipfile.ZIP_BZIP2, "does not compress"),
    ],
)
def test_a_document_that_would_expand_is_never_parsed(monkeypatch, content, method, message):
    monkeypatch.delattr("mammoth.convert_to_html")
    with pytest.raises(InputError, match=message):
        texts(archive({"word/media/any.png": content()}, method=method))


def test_damage_to_a_word_document_gives_its_text_or_an_error_that_names_it():
    rng, whole = random.Random(0), Path(word(paragraph(f"{A} {B}"))).read_bytes()
    for at in rng.sample(range(4, len(whole)), 40):
        try:
            assert texts(save(whole[:at] + b"\xff" + whole[at + 1 :], "file.docx")) == [(A, B)]
        except InputError as error:
            assert "file.docx" in str(error)


@pytest.mark.parametrize("module", ["lxml", "mammoth", "markdownify"])
def test_a_missing_extra_is_named(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(PairwiseError, match="`documents` extra"):
        texts(word(paragraph(A)))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.7\n", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"\.doc "),
        (rb"{\rtf1\ansi Go.}", "RTF"),
        (b"From: <Saved by Blink>\r\nContent-Type: multipart/related;\r\n", "MHTML"),
        (b"\x89PNG\r\n", "picture"),
        ({"mimetype": "", "content.xml": ""}, r"\.odt"),
        ({"ppt/presentation.xml": ""}, "PowerPoint"),
        ({"META-INF/container.xml": ""}, "EPUB"),
        ({"xl/workbook.bin": ""}, "binary Excel"),
        ({"stories/one.txt": A}, "zip archive; unpack it"),
        (f"1\r\n00:00:01,000 --> 00:00:03,000\r\n{A}\r\n\r\n".encode("utf-16"), "subtitles"),
        (f"\n1\n00:00:01,000 --> 00:00:03,000\nWell, go.\nYes, now.\n\n{A}".encode(), "subtitles"),
        (f"WEBVTT - Seeds\n\nNOTE one\n\n00:01.000 --> 00:03.000\n{A}\n".encode("utf-8-sig"), "subtitles"),
        (f"[Script Info]\nTitle: Seeds\n\n[Events]\nDialogue: 0,{A}\n".encode("utf-8-sig"), "subtitles"),
        (f"0:00:01.000,0:00:03.000\n{A}\n\n0:00:04.000,0:00:05.000\n{B}\n".encode(), "subtitles"),
    ],
)
def test_a_file_that_is_not_read_is_named_for_what_it_is(content, kind):
    name = archive(content, "input") if isinstance(content, dict) else save(content, "input")
    with pytest.raises(InputError, match=kind):
        texts(name)


@pytest.mark.parametrize(
    "flags", ["--output o.docx", "--output o.PDF.gz", "--plain --output o.html", "--json --output o.htm"]
)
def test_text_is_never_written_under_the_name_of_another_format(capsys, flags):
    assert main(["order", word(paragraph(f"{B} {A}")), *flags.split()]) == 2
    assert "cannot write a" in capsys.readouterr().err and not list(Path().glob("o.*"))
