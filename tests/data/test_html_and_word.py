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


def test_the_names_and_addresses_of_a_letter_in_word_stay():
    lines = ["Acme Ltd.", "3 May 2024", "Dear Al,", "{} {}", "Best regards", "Jo Reed", "Head of Sales"]
    letter = word(*(paragraph(line.format(A, B)) for line in lines))
    assert texts(letter) == [(A, B)]
    assert reversed_text(letter) == "\n\n".join(lines).format(B, A) + "\n"


def test_a_section_that_ends_in_a_lone_sentence_has_no_sequel_under_the_next_heading():
    text = f"# One\n\n{A} {B}\n\n{C}\n\n{B} {C}\n\n{A}\n\n# Two\n\n{A} {C}\n"
    found = read_paragraphs(save(text, "notes.md"), unit="sentence")
    assert [one.document.groups[0].has_sequel for one in found] == [True, False, False]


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
        paragraph("Planting", "berschrift1", 1),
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


def source_of(name):
    return "".join(one.document.source for one in read_paragraphs(name))


@pytest.mark.parametrize(
    ("opening", "labels"),
    [
        ('<ol type="A">', "A B C"),
        ('<ol style="color: red; list-style-type: lower-alpha" start=16>', "p q r"),
        ('<ol type="I" start=8>', "VIII IX X"),
        ("<ol reversed>", "3 2 1"),
        ("<ol start=²><li hidden>Not shown.</li><div>", "1 2 3"),
    ],
)
def test_items_have_the_labels_that_a_browser_shows(opening, labels):
    lines = [f"{label}. {text}\n" for label, text in zip(labels.split(), (A, B, C), strict=True)]
    assert source_of(save(f"{opening}<li>{A}</li><li>{B}</li><li>{C}</li></ol>")) == "".join(lines)


@pytest.mark.parametrize(
    "choices", ['<ol type="a"><li>BAC<li>ABC</ol>', "<form><input type=radio>BAC<input type=radio>ABC</form>"]
)
def test_an_exercise_on_a_page_keeps_its_choices(choices):
    (found,) = read_paragraphs(save(f'<h1>Test</h1><ol type="A"><li>{A}<li>{B}<li>{C}</ol>{choices}'))
    assert found.sentences == (f"A. {A}", f"B. {B}", f"C. {C}")
    assert ["".join(offer.labels) for offer in found.choices] == ["BAC", "ABC"]


def test_a_lettered_item_moves_with_what_is_under_it():
    page = f'<h1>Seeds</h1><ol type="a"><li>{A}<ul><li>Deep.</ul><li><p>{B}<p>Use a can.<li>{C}</ol>'
    assert reversed_text(save(page)) == f"# Seeds\n\n1. {C}\n2. {B}\n\n   Use a can.\n3. {A}\n   - Deep.\n"


@pytest.mark.parametrize(
    ("piece", "text"),
    [
        (f'<div hidden="until-found">{A}</div><dialog>Accept cookies.</dialog>', A),
        ("ミアは種を\n  見つけた。", "ミアは種を見つけた。"),
        (
            "Add <math><mfrac><mn>1</mn> <mn>2</mn></mfrac></math> cup.",
            "Add <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> cup.",
        ),
        (
            r'Add <math><mn>1</mn><mn>2</mn><annotation encoding="application/x-tex">\frac12</annotation>'
            '</math><span class="katex-html">21</span> cup.',
            r"Add $\frac12$ cup.",
        ),
    ],
)
def test_folded_text_wrapped_japanese_and_formulas_keep_their_meaning(piece, text):
    assert source_of(save(f"<body>{piece}</body>")) == text + "\n"


def run(content):
    return f"<w:r><w:t>{content}</w:t></w:r>"


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (f'<w:fldSimple w:instr="DATE">{run("3 May")}</w:fldSimple>', "3 May"),
        (f"<w:r><w:ruby><w:rt>{run('えき')}</w:rt><w:rubyBase>{run('駅')}</w:rubyBase></w:ruby></w:r>", "駅"),
        (f'<w:dir w:val="rtl"><w:bdo w:val="rtl">{run("שני")}</w:bdo></w:dir>', "שני"),
        ("<w:r><w:rPr><w:vanish/></w:rPr><w:t>no </w:t></w:r>" + run("time"), "time"),
        ('<w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>time</w:t></w:r>', "time"),
        ('<w:r><w:t>a</w:t><w:br w:type="page"/><w:t>b</w:t><w:cr/><w:t>c</w:t></w:r>', "a b c"),
        ("<w:r><w:t>a</w:t><w:ptab/><w:t>b</w:t></w:r>", "a b"),
    ],
)
def test_the_text_is_what_word_shows(runs, text):
    found = source_of(word(paragraph("She left on ", runs=runs + run(". It rained."))))
    assert found.split() == f"She left on {text}. It rained.".split()


def test_word_s_automatic_letters_and_numbers_are_those_that_it_shows():
    kinds = "".join(
        f'<w:abstractNum w:abstractNumId="{kind}"><w:lvl w:ilvl="0"><w:start w:val="1"/>'
        f'<w:numFmt w:val="{name}"/></w:lvl></w:abstractNum>'
        for kind, name in enumerate(["decimal", "upperLetter"])
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    lists = "".join(
        f'<w:num w:numId="{name}"><w:abstractNumId w:val="{kind}"/>{override}</w:num>'
        for name, kind, override in [(1, 0, ""), (2, 1, ""), (3, 1, restart)]
    )
    body = []
    for name in (2, 3):
        items = [
            paragraph(one, level=0).replace('numId w:val="1', f'numId w:val="{name}') for one in (A, B, C)
        ]
        body += [paragraph("Put in order.", level=0), *items, paragraph("(a) BAC (b) ABC", "Listenabsatz")]
    found = list(read_paragraphs(word(*body, numbering=kinds + lists)))
    assert [one.sentences for one in found] == [(f"A. {A}", f"B. {B}", f"C. {C}")] * 2
    assert [len(one.choices) for one in found] == [2, 2]
    assert "2. Put in order." in found[1].document.source
