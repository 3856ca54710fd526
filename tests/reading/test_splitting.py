import random
import subprocess
import sys

import pytest

from pairwise_plugins.errors import OptionError
from pairwise_plugins.reading.splitting import has_several_sentences, language_code, split_prose


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "The mill shut in 1902.[7]|It was sold.[8][note 2]|Flats stand there now."),
        ("en", "Salt raises blood pressure.4|Exercise lowers it.5,6|We asked 90 adults."),
        ("en", "Salt is cheap.\u00b2|Pepper was not.[^a]|Both keep well."),
        ("en", "It snowed.|Lee et al. [2019] counted the days.|Nobody checked."),
        ("en", "We begin here.|The bound in Eqn. 4 is shown in Tab. 2 for each run.|It is tight."),
        ("en", "Bring a coat.|(The hall is cold in winter.)|Come early."),
        ("en", "I grew up in the '80s.|We had one phone.|It was red.|Mum called it 'the brick' for fun."),
        ("en", "A. She won.|B. Ann ran.|C. She trained."),
        ("en", "**Stop here.**|Read [the note](http://a.example/b.Html).|_Then go._|Thanks."),
        ("en", "It rose.|See Fig.3 Left for the rate.|It fell."),
        ("en", "**A.** She won.|**B.** Ann ran.|**C.** She trained."),
        ("en", "Look at it.|![A map](map.png) It is old.|*Keep it.*"),
        ("en", "we tried it.|it worked .|we stopped."),
        ("en", "I went home.|then i slept.|It was late."),
        ("en", "他起床了。|他说“好。我走了。”|他吃了早饭。"),
        ("en", "Add 2 tbsp. Dijon mustard and approx. 200 g of flour.|Add 1 tsp. salt.|Use 8 oz.|Then stir."),
        ("en", "Bake for 10 mins. or so.|Open 1 pkg. yeast.|Rest it for 2 hrs.|Slice it."),
        ("en", "See you soon.|P.S. Bring a hat.|P.P.S. It is cold."),
        ("de", "Es kostet 20 Euro inkl. MwSt. und Versand.|Das sind 5 Euro zzgl. MwSt.|Wir liefern morgen."),
        ("de", "Am 9. Mai fuhr sie ab.|Sie blieb lange."),
        ("it", 'Ha detto: "Vado via.|Torno domani".|Poi è uscito.'),
    ],
)
def test_where_sentences_end(language, expected):
    text = expected.replace("|", "" if "。" in expected else " ")
    assert has_several_sentences(text, language)
    assert split_prose([text], language) == expected.split("|")


def test_a_missing_space_is_noticed_beside_an_abbreviation_too():
    expected = ["We met Dr. Lee at the station.", "She had lost her bag.", "It was blue."]
    assert has_several_sentences("It rained.We left early.", None)
    assert split_prose(["".join(expected)], None) == expected


@pytest.mark.parametrize("language", ["en", "ja", "fr", "de"])
def test_no_character_is_lost(language):
    rng = random.Random(language)
    pieces = [
        "Word",
        "word",
        ". ",
        ".",
        " ",
        "? ",
        '"',
        "'",
        "(",
        ")",
        "[1]",
        "**",
        "Dr. ",
        "2",
        "。",
        "\xa0",
    ]
    for _ in range(100):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 20)))
        found = split_prose([text], language)
        assert all(found) and "".join("".join(found).split()) == "".join(text.split())


def test_language_tags():
    assert {language_code(tag) for tag in ("de", "DE", "de-DE", "de_AT.UTF-8", "deu")} == {"de"}
    for tag in ("german", "xx", "", "und"):
        with pytest.raises(OptionError, match="no language"):
            language_code(tag)


def test_lists_and_clear_prose_load_no_further_library(tmp_path):
    (tmp_path / "list.txt").write_text("Dr. Lee came.\nShe left at 5 p.m. today.")
    (tmp_path / "prose.txt").write_text("Tom baked. He ate.")
    code = (
        "import sys; from pairwise_plugins.data import read_paragraphs; "
        "print(*map(len, read_paragraphs(sys.argv[1])), *sys.modules)"
    )
    found = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert found[:2] == ["2", "2"]
    slow = {"charset_normalizer", "langcodes", "markdown_it", "nupunkt", "openpyxl", "pyarrow", "yasbd"}
    assert not slow & set(found)
