import subprocess
import sys

import pytest

from pairwise_plugins.text import language
from pairwise_plugins.text.language import detect_language, other_language

TEXTS = [
    ("de", "German", "Anna ging am Morgen zum Markt. Dort kaufte sie Brot und Milch."),
    ("de", "German", "Gestern lief im Kino wieder Singin' in the Rain, und wir haben uns den Film "
        "zusammen mit unseren Nachbarn angesehen."),
    ("nl", "Dutch", "Het was koud in de keuken. Daarna is hij naar bed gegaan."),
    ("es", "Spanish", "Ana fue a la tienda. Luego compró pan y volvió a casa."),
    ("sw", "Swahili", "Mtoto alikwenda sokoni asubuhi. Kisha alinunua matunda."),
    ("ru", "Russian", "Он пришёл домой. Потом он лёг спать."),
    ("ja", "Japanese", "朝ごはんを食べました。学校へ行きました。"),
    ("zh", "Chinese", "他早上去了商店。然后他买了一些面包。"),
]  # fmt: skip
ENGLISH = [
    "Tom baked a cake. He ate it.",
    "My boss is strict. He fired my two best friends at work. I plan to look for a new job.",
    "THE BUS WAS LATE. WE WALKED.",
    "\u201cIt\u2019s late,\u201d she said. They left the caf\u00e9 and went home together.",
]


@pytest.mark.parametrize(("code", "name", "text"), TEXTS)
def test_a_language_has_a_code_and_a_name(code, name, text):
    assert (detect_language(text), other_language([text])) == (code, name)


@pytest.mark.parametrize(
    "text",
    [
        *ENGLISH,
        *("", "1. 2. 3.", "Go. Stop.", "\U0001f600 \ud800", "x = f(y) + g(z); a[i] = b[j]"),
        "Boil water. Slice onions. Fry garlic. Serve hot.",
        "Pipette 5 µl buffer. Incubate at 37 °C.",
        "Zoë met José in São Paulo. He was late.",
    ],
)
def test_english_and_what_is_no_language_get_no_warning(text):
    assert other_language([text]) is None


def test_ordinary_english_does_not_load_the_detector():
    code = (
        "import sys; from pairwise_plugins.text.language import detect_language; "
        f"print(*map(detect_language, {ENGLISH!a}), 'py3langid' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "en en en en False\n"


def test_without_a_temporary_folder_the_language_is_unclear(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr(language, "_detector", language._detector.__wrapped__)
    assert detect_language(TEXTS[0][2]) is None
    assert "cannot load the language detector" in caplog.text
