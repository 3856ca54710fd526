"""An answer key is never part of the input, and is never overlooked by evaluation."""

import csv
import io
import json
from itertools import permutations
from pathlib import Path

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate, evaluate_orders

STORY = ("Mia found a seed.", "She planted it.", "It grew tall.", "Birds nested there.")
SHUFFLES = list(permutations(STORY))
KEYS = [[shuffle.index(sentence) for sentence in STORY] for shuffle in SHUFFLES]
LETTERS = ["".join("ABCD"[index] for index in key) for key in KEYS]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(cli):
    def run(command, code=0):
        found, out, err = cli(*command.split())
        assert found == code, err
        return err if code else [json.loads(line) for line in out.splitlines()]

    return run


def write(name, records):
    if name.endswith(".csv"):
        writer = csv.DictWriter(stream := io.StringIO(), records[0])
        writer.writeheader()
        writer.writerows(records)
        Path(name).write_text(stream.getvalue())
    else:
        Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def listed(**fields):
    return [
        {"sentences": shuffle} | {name: values[at] for name, values in fields.items()}
        for at, shuffle in enumerate(SHUFFLES)
    ]


def by_row(name):
    return [
        {"doc": doc, name: STORY.index(text) + 1, "text": text}
        for doc, shuffle in enumerate(SHUFFLES)
        for text in shuffle
    ]


def gold(source, **options):
    return [paragraph.sentences for paragraph in load_corpus(source, split="test", **options)]


KEYED = {
    "exam.csv": [
        {f"s{n}": text for n, text in enumerate(shuffle, 1)} | {"answer": letters}
        for shuffle, letters in zip(SHUFFLES, LETTERS, strict=True)
    ],
    "rows.csv": by_row("position"),
    "label.csv": [{"text": " ".join(one), "label": key} for one, key in zip(SHUFFLES, LETTERS, strict=True)],
    "order.jsonl": listed(gold_order=KEYS, year=range(2000, 2024)),
    "texts.jsonl": listed(target=[STORY] * 24),
    "items.jsonl": [
        {"sentences": [{"text": text, "position": STORY.index(text)} for text in one]} for one in SHUFFLES
    ],
    "rebart.jsonl": [{"shuf_sents": one, "orig_sents": key} for one, key in zip(SHUFFLES, KEYS, strict=True)],
}


@pytest.mark.parametrize("name", KEYED)
def test_only_evaluation_applies_the_key(run, name):
    write(name, KEYED[name])
    assert [one.sentences for one in read_paragraphs(name)] == gold(name, order_by="none") == SHUFFLES
    assert gold(name) == [STORY] * 24
    assert evaluate_orders(KEYS, list(read_paragraphs(name)))["pmr"] == 1
    run(f"order {name} --min-confidence 1 --output kept.jsonl --overwrite")
    assert [one.sentences for one in read_paragraphs("kept.jsonl")] == SHUFFLES
    [report] = run(f"evaluate {name} --orders kept.jsonl --json")
    assert (report["tau"], report["pmr"]) == pytest.approx((0, 1 / 24))


def test_score_says_that_it_did_not_sort_the_rows(cli):
    assert "name their column with --order-by" in cli("score", write("rows.csv", by_row("position")))[2]
    assert "--order-by" not in cli("score", write("rows.csv", by_row("position")[:4]))[2]


def test_indices_count_in_the_file(run):
    write("exam.csv", KEYED["exam.csv"])
    firsts = [one["sentences"][0] for one in run("order exam.csv --first 0 --json")]
    assert firsts == [shuffle[0] for shuffle in SHUFFLES]
    assert [tuple(one["sentences"]) for one in run("score exam.csv --json")] == SHUFFLES
    run("order exam.csv --output ordered.csv")
    reports = [run(f"evaluate exam.csv --json {flag}")[0] for flag in ("", "--orders ordered.csv")]
    assert reports[0]["tau"] == reports[1]["tau"]
    assert "output of pairwise" in run("evaluate ordered.csv", 2)


@pytest.mark.parametrize("records", [[{"sentences": STORY}], by_row("position")[:4]])
def test_abstaining_on_text_in_its_true_order_earns_nothing(run, records):
    run(f"order {write('gold.jsonl', records)} --min-confidence 1 --output kept.jsonl --overwrite")
    assert "an abstention" in run("evaluate gold.jsonl --orders kept.jsonl", 2)
    assert run("evaluate gold.jsonl --orders kept.jsonl --on-invalid wrong --json")[0]["tau"] == -1


@pytest.mark.parametrize("name", ["position", "n"])
def test_score_rates_the_order_that_order_wrote(run, name):
    rows = [{"doc": "a", name: at, "text": text} for at, text in enumerate(STORY[::-1])]
    run(f"order {write('rows.csv', rows)} --first 3 --output new.csv")
    written = [row["text"] for row in csv.DictReader(io.StringIO(Path("new.csv").read_text()))]
    assert run("score new.csv --json")[0]["sentences"] == written and written[0] == STORY[0]
    assert tuple(run(f"score new.csv --json --order-by {name}")[0]["sentences"]) == STORY[::-1]


@pytest.mark.parametrize(
    ("records", "option"),
    [
        *((listed(**{name: KEYS}), f"{name}:indices") for name in ("target", "gold", "permutation", "y")),
        (listed(whatever=LETTERS), "whatever:indices"),
        (listed(label=[[STORY.index(text) for text in one] for one in SHUFFLES]), "label:ranks"),
        (listed(**{f"y_{at}": [key[at] for key in KEYS] for at in range(4)}), "y:indices"),
        (listed(labels=[list(letters) for letters in LETTERS]), "labels:indices"),
        (by_row("truth"), "truth:ranks"),
    ],
)
def test_an_order_under_any_other_name_stops_until_it_is_explained(records, option):
    with pytest.raises(InputError, match=option):
        gold(records)
    assert (gold(records, order_by=option), gold(records, order_by="none")) == ([STORY] * 24, SHUFFLES)


def test_two_keys_must_agree_and_none_may_be_missing():
    assert gold(listed(answer=LETTERS, gold_order=KEYS, guess=KEYS[::-1])) == [STORY] * 24
    with pytest.raises(InputError, match="'order', 'gold' could each be the answer key"):
        gold(listed(order=KEYS[::-1], gold=KEYS))
    with pytest.raises(InputError, match="row 23: the answer key in 'answer' must name each"):
        gold(listed(answer=[*LETTERS[:23], ""]))
    assert gold([{"sentences": STORY}] * 150 + listed(answer=LETTERS)) == [STORY] * 174


def test_other_fields_are_no_keys():
    fields = {
        "ids": [0, 1, 2, 3],
        "references": [[1, 0, 2, 3]],
        "shuffled": STORY[::-1],
        "tags": [0, 1, 1, 0],
    }
    records = [{"sentences": STORY, "year": year, **fields} for year in range(2010, 2016)]
    assert gold(records) == [STORY] * 6 and evaluate_orders([STORY] * 6, records)["pmr"] == 1


def test_records_in_python_are_scored_against_their_key():
    orderer = Orderer.from_pretrained()
    assert evaluate(orderer, listed(gold_order=KEYS))["tau"] == evaluate(orderer, [STORY] * 24)["tau"] != 0


@pytest.mark.parametrize("command", ["evaluate", "calibrate --check", "shuffle --output again.jsonl"])
def test_questions_are_no_gold(run, command):
    write("gold.jsonl", [{"sentences": STORY}])
    run("shuffle gold.jsonl --output questions.jsonl --keys keys.jsonl")
    run("shuffle gold.jsonl --output sheet.txt --labels ABCD")
    for name in ("questions.jsonl", "sheet.txt", write("rebart.jsonl", [{"shuf_sents": STORY}])):
        assert "true order is unknown" in run(f"{command} {name}", 2)


@pytest.mark.parametrize("style", [" {text}", "{text}\n", "Étape {n} : {text}", "{text} ({n})"])
def test_a_question_has_no_clue(run, style):
    sentences = " ¶".join(style.format(text=text, n=n) for n, text in enumerate(STORY, 1)).strip().split(" ¶")
    run(f"shuffle {write('gold.jsonl', [{'sentences': sentences}])} --output q.jsonl --keys keys.jsonl")
    assert sorted(next(read_paragraphs("q.jsonl")).sentences) == sorted(STORY)
    assert gold("keys.jsonl") == [tuple(sentences)]


@pytest.mark.parametrize(
    ("name", "reply"), [("text", "1 2 3 4"), ("guess", "I say ABCD."), ("llm_output", "No idea.")]
)
def test_the_gold_beside_a_reply_is_not_marked(name, reply):
    items, answers = (
        listed(key=KEYS),
        [{"id": n, "answer": key, name: reply} for n, key in enumerate(KEYS, 1)],
    )
    with pytest.raises(InputError, match=f"'answer', '{name}' could each be the answer.*answer_column"):
        evaluate_orders(answers, items)
    assert evaluate_orders(answers, items, on_invalid="wrong", answer_column=name)["pmr"] <= 1 / 24


def test_a_prompt_or_a_field_named_as_the_gold_is_no_second_answer():
    prompts = ["Put in order:\n" + "\n".join(one) for one in SHUFFLES]
    answers = [
        {"prompt": one, "gold": key, "response": "ABCD"} for one, key in zip(prompts, KEYS, strict=True)
    ]
    assert evaluate_orders(answers, listed(key=KEYS))["pmr"] == pytest.approx(1 / 24)


def spelled(names, between):
    return [between.join(names[index] for index in key) for key in KEYS]


@pytest.mark.parametrize(
    "fields",
    [
        {"meta": [{"genre": "tale", "gold_order": key} for key in KEYS]},
        {"answer": [[key] for key in KEYS]},
        {"unshuffled": [STORY] * 24},
        {"gold_text": [" ".join(STORY)] * 24},
        {"gold": [[text.lower().rstrip(".") for text in STORY]] * 24},
        {"answer": spelled(["sentence1", "sentence2", "sentence3", "sentence4"], ",")},
        {"answer": spelled(["Satz 1", "Satz 2", "Satz 3", "Satz 4"], " > ")},
        {"answer": spelled("ABCD", " then ")},
        {"answer": spelled(["I", "II", "III", "IV"], ", ")},
        {"order": [[10 * index + 10 for index in key] for key in KEYS]},
        {"order": [[*key, -100, -100] for key in KEYS]},
        {"order": [str([*key, -1]) for key in KEYS]},
    ],
)
def test_a_key_is_used_however_it_is_written(fields):
    corpus = load_corpus(listed(**fields), split="test")
    assert [one.sentences for one in corpus] == [STORY] * 24
    assert corpus[5].annotations == ({"meta": {"genre": "tale"}} if "meta" in fields else {})


def test_columns_that_only_their_values_show_to_be_a_key():
    places = {name: [key[at] for key in KEYS] for at, name in enumerate(["eins", "zwei", "drei", "vier"])}
    records = listed(fold=[7] * 24, **places)
    with pytest.raises(InputError, match="'eins' holds an order"):
        gold(records)
    assert gold(records, order_by="eins") == [STORY] * 24


@pytest.mark.parametrize(
    "fields",
    [
        {"answer": spelled(["first", "second", "third", "fourth"], ", ")},
        {"order": [[index**2 for index in key] for key in KEYS]},
        {"target": ["The story: " + " ".join(STORY)] * 24},
        {"gold_order": range(24)},
    ],
)
def test_a_key_that_cannot_be_read_stops(fields):
    with pytest.raises(InputError, match="seems to be an answer key, but cannot be read"):
        gold(listed(**fields))
    assert gold(listed(**fields), order_by="none") == SHUFFLES


@pytest.mark.parametrize(("counter", "name"), [("position", "gold_rank"), ("sentence_index", "y")])
def test_a_column_that_counts_the_rows_does_not_hide_the_key(counter, name):
    rows = [row | {counter: at % 4} for at, row in enumerate(by_row(name))]
    with pytest.raises(InputError, match=f"'{name}' and the column of positions could each be"):
        gold(rows)
    assert (gold(rows, order_by=name), gold(rows, order_by=counter)) == ([STORY] * 24, SHUFFLES)


def test_a_key_may_count_in_another_list_of_the_sentences():
    def records(name, keys):
        return [
            {"sentences": STORY, name: one, "order": key} for one, key in zip(SHUFFLES, keys, strict=True)
        ]

    assert gold(records("shuffled_sentences", KEYS)) == [STORY] * 24
    for unclear in (records("input", KEYS), records("shuffled_sentences", KEYS[::-1])):
        with pytest.raises(InputError, match="could each be the answer key"):
            gold(unclear)
    assert gold(listed(order=KEYS, original=[STORY] * 24, shuffled_text=SHUFFLES)) == [STORY] * 24


@pytest.mark.parametrize(
    ("size", "name", "value"),
    [
        *((4, "answers", [1, 3]), (4, "position", [0, 2]), (3, "position", [0, 2]), (4, "rank", 2.5)),
        *((4, "position", "2.1"), (2, "position", "2.1"), (3, "version", "2.1.0"), (2, "year", 10)),
        *((3, "position", [0, 18, 34]), (3, "labels", ["aim", "method", "result"])),
        (2, "target", ["Mia fand einen Samen.", "Sie pflanzte ihn."]),
        (2, "constraints", {"before": [[1, 0]]}),
    ],
)
def test_an_innocent_field_leaves_a_corpus_in_its_order(caplog, size, name, value):
    assert gold([{"sentences": STORY[:size], name: value}] * 5) == [STORY[:size]] * 5
    assert ("found no order in" in caplog.text) == (name not in ("version", "year", "constraints"))


def test_our_own_files_are_no_gold(run):
    write("gold.jsonl", [{"sentences": STORY}])
    write("rows.csv", [{"doc": 1, "text": text} for text in STORY])
    run("evaluate gold.jsonl --json --predictions marked.jsonl")
    run("order gold.jsonl --output ordered.jsonl")
    run("order rows.csv --first 0 --output ordered.csv")
    for name in ("marked.jsonl", "ordered.jsonl", "ordered.csv"):
        assert "output of pairwise" in run(f"evaluate {name}", 2)
    assert len(gold("ordered.jsonl", order_by="none")) == 1
    run("shuffle gold.jsonl --output sheet.txt --labels ZMFR")
    write("wide.csv", [{f"s{n}": text for n, text in enumerate(SHUFFLES[9], 1)} | {"shuffled": True}])
    write("long.csv", [{"doc": 1, "pos": n, "text": one, "shuffled": 1} for n, one in enumerate(SHUFFLES[9])])
    for name in ("sheet.txt", "wide.csv", "long.csv"):
        assert "true order is unknown" in run(f"evaluate {name}", 2)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        *(("big_model", "I would rather not."), ("result", "1 2"), ("result", ""), ("result", None)),
        ("chat", [{"role": "user", "content": " ".join(STORY)}, {"role": "assistant", "content": "Hm."}]),
        *(("target_llm_text", "ABCD"), ("keyed_in", "ABCD"), ("sentences", STORY[::-1])),
    ],
)
def test_answers_that_are_all_right_beside_another_field_must_be_named(name, reply):
    items, answers = listed(key=KEYS), [{"answer": key, name: reply} for key in KEYS]
    with pytest.raises(InputError, match=f"'answer'.*'{name}'.*answer.column"):
        evaluate_orders(answers, items, on_invalid="wrong")
    assert evaluate_orders(answers, items, answer_column="answer")["pmr"] == 1


def test_right_answers_pass_beside_what_the_gold_has_too():
    items = listed(key=KEYS, year=range(2000, 2024))
    answers = [item | {"gold": one, "response": one} for item, one in zip(items, LETTERS, strict=True)]
    assert evaluate_orders(answers, items)["pmr"] == 1


def test_a_multiple_choice_question_is_not_taken_for_gold():
    questions = [
        {"sentences": shuffle, "options": ["DCBA", letters], "answer": 1}
        for shuffle, letters in zip(SHUFFLES, LETTERS, strict=True)
    ]
    write("questions.jsonl", questions)
    with pytest.raises(InputError, match="'options' lists orders to choose from"):
        load_corpus("questions.jsonl", split="test")
