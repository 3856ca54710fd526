"""`pairwise shuffle`, and `pairwise evaluate --orders`."""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from scipy import stats

from pairwise_plugins import Orderer
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.evaluation import evaluate_orders

GOLD = [[f"Tale {word} has part {part}." for part in ("one", "two", "three", "four")] for word in "xyz"]


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write(name, lines):
    Path(name).write_text("".join((one if isinstance(one, str) else json.dumps(one)) + "\n" for one in lines))
    return name


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("gold.jsonl", [{"sentences": sentences} for sentences in GOLD])


@pytest.fixture
def run(cli):
    def run(command, code=0):
        found, out, err = cli(*command.split())
        assert found == code, err
        return json.loads(out) if "--json" in command and not code else err if code else out + err

    return run


@pytest.fixture
def solutions(run):
    run("shuffle gold.jsonl --output sheet.txt --labels ABCD --never-in-order")
    return [record["solution"] for record in records("sheet.keys.jsonl")]


def test_items_are_seeded_and_stand_for_their_corpus(run):
    for name, options in {"a": "", "b": "--limit 2", "c": "--seed 1"}.items():
        run(f"shuffle gold.jsonl --output {name}.jsonl {options}")
    items = records("a.jsonl")
    assert [[item["sentences"][at] for at in item["key"]] for item in items] == GOLD
    assert items[:2] == records("b.jsonl") and items != records("c.jsonl")
    assert [list(one.sentences) for one in load_corpus("a.jsonl", split="test")] == GOLD
    as_shown = load_corpus("a.jsonl", split="test", order_by="none")
    assert [list(one.sentences) for one in as_shown] == [item["sentences"] for item in items]
    assert "exists" in run("shuffle gold.jsonl --output a.jsonl", 2)
    assert "would replace the input" in run("shuffle gold.jsonl --output gold.jsonl --overwrite", 2)


def test_shuffles_are_uniform_unless_asked_never_to_be_in_order(run):
    write("many.jsonl", [{"sentences": ["a", "b", "c"]}] * 600)
    run("shuffle many.jsonl --output a.jsonl")
    run("shuffle many.jsonl --output b.jsonl --never-in-order")
    uniform, moved = (Counter(tuple(one["key"]) for one in records(name)) for name in ("a.jsonl", "b.jsonl"))
    assert len(uniform) == 6 and stats.chisquare(list(uniform.values())).pvalue > 0.01
    assert uniform.keys() - moved.keys() == {(0, 1, 2)}


def test_questions_give_nothing_away_and_the_keys_lose_nothing(run):
    steps = ["1. Mix it.", "2. Bake it.", "3. Eat it."]
    fields = {"text": " ".join(steps), "references": [[1, 0, 2]]}
    write("steps.jsonl", [{"sentences": steps, "constraints": {"first": 0}, **fields}])
    assert "list markers" in run("shuffle steps.jsonl --output q.jsonl --keys k.jsonl --never-in-order")
    [question], [gold] = records("q.jsonl"), load_corpus("k.jsonl", split="test")
    assert question.keys() == {"id", "sentences", "shuffled"}
    assert sorted(question["sentences"]) == ["Bake it.", "Eat it.", "Mix it."]
    assert (list(gold.sentences), gold.annotations) == (steps, fields)
    write("a.jsonl", [{"id": 1, "sentences": ["Bake it.", "Mix it.", "Eat it."]}])
    assert run("evaluate k.jsonl --orders a.jsonl --json")["reference_tau"] == 1


def test_the_sheet_agrees_with_its_keys(solutions):
    blocks = [block.splitlines() for block in Path("sheet.txt").read_text().split("\n\n")]
    assert [block[0] for block in blocks] == ["Item 1", "Item 2", "Item 3"]
    shown = [dict(line.split(". ", 1) for line in block[1:]) for block in blocks]
    assert [[item[label] for label in key] for item, key in zip(shown, solutions, strict=True)] == GOLD


def test_a_model_scores_the_same_by_any_way(run, cli, trained_model, make_corpus, write_corpus):
    write_corpus("test.jsonl", make_corpus(12, seed=5))
    run("shuffle test.jsonl --output items.jsonl")
    model = f"--model {trained_model} --decoder greedy"
    direct = run(f"evaluate test.jsonl {model} --json --predictions direct.jsonl")
    assert run(f"evaluate items.jsonl {model} --json") == direct
    Path("ordered.jsonl").write_text(cli("order", "items.jsonl", "--json", *model.split())[1])
    write(
        "indices.jsonl",
        [{"id": one["id"], "indices": one["indices"]} for one in records("ordered.jsonl")][::-1],
    )
    run(f"berson predict test.jsonl {model.removesuffix(' --decoder greedy')} --output output_order.txt")
    for gold, orders in [("items", "ordered.jsonl"), ("items", "indices.jsonl"), ("test", "direct.jsonl")]:
        report = run(f"evaluate {gold}.jsonl --orders {orders} --json --predictions again.jsonl --overwrite")
        assert (report["tau"], report["intervals"]["lcs"]) == (direct["tau"], direct["intervals"]["lcs"])
        [group] = run("compare direct.jsonl again.jsonl --json")["groups"]
        assert group["metrics"]["tau"]["tests"][0]["p"] == 1
    own = run(f"evaluate test.jsonl --model {trained_model} --json")
    assert run("evaluate test.jsonl --orders output_order.txt --json")["tau"] == own["tau"]


def test_min_confidence_keeps_what_the_model_gets_right_and_is_sure_of(run, trained_model, make_corpus):
    paragraphs = make_corpus(10, seed=5)
    paragraphs += [paragraph[::-1] for paragraph in paragraphs[:3]]
    write("test.jsonl", [{"id": n, "sentences": one} for n, one in enumerate(paragraphs)])
    found = list(Orderer.from_pretrained(trained_model).order_many(paragraphs, confidence=True))
    right = {n: one.probability for n, one in enumerate(found) if one.sentences == paragraphs[n]}
    least = sum(right.values()) / len(right)
    run(f"shuffle test.jsonl --output a.jsonl --model {trained_model} --min-confidence {least}")
    kept = [item["id"] for item in records("a.jsonl")]
    assert kept == [n for n in right if right[n] >= least] and 0 < len(kept) < len(right) < len(paragraphs)


def test_evaluate_warns_of_the_training_data(run, trained_model, make_corpus, write_corpus):
    write_corpus("seen.jsonl", make_corpus(230))
    write_corpus("new.jsonl", make_corpus(230, seed=9))
    run("shuffle seen.jsonl --output items.jsonl")
    output = run(f"evaluate seen.jsonl new.jsonl items.jsonl --model {trained_model} --limit 5")
    warned = [
        line.split()[2] for line in output.splitlines() if "was trained on 200 of its paragraphs" in line
    ]
    assert warned == ["seen.jsonl:", "items.jsonl:"]


@pytest.mark.parametrize(
    "layout",
    [
        "id,answer\n3,{2}\n1,{0}\n2,{1}",
        "\ufeffQuiz 4;\r\n;\r\nItem;Answer\r\n1.0;{0}\r\n2.0;{1}\r\n3.0;{2}\r\n;",
        "Timestamp,Name,Q1,Question 2: put these in order,Item 3\n9:00,Ada,{0},{1},{2}",
        "id\tname\t1\t2\t3\n77\tAda\t{0}\t{1}\t{2}",
        "No.,Name,Q1,Q2,Q3\n1,Ada,{0},{1},{2}",
        "Week,3,,\nName,Q1,Q2,Q3\nAda,{0},{1},{2}",
        "Name,Item 1,Item 1 [Score],Item 1 [Feedback],Item 2,Item 3\nAda,{0},-- / 0,,{1},{2}",
        "id,custom_id,response\nreq_a,1,{0}\nreq_b,2,{1}\nreq_c,3,{2}",
        "1,{0[0]},{0[1]},{0[2]},{0[3]}\n2,{1}\n3,{2}",
        "id,item,answer\n77,1,{0}\n77,2,{1}\n77,3,{2}",
        "| id | answer |\n|---|---|\n| 1 | {0} |\n| 2 | {1} |\n| 3 | {2} |",
        "answer\n{0}\n{1}\n{2}",
        "1,{0}\n2,{1}\n3,{2}",
        "```csv\nName,1,2,3\nAda,{0},{1},{2}\n```",
        '# run 4\n{{"1": "{0}", "2": "{1}", "3": "{2}"}}',
        "1. {0}\n2. {1}\n3. {2}",
        "Item 1: {0}\nItem 2: {1}\nItem 3: {2}",
        '{{"1": "{0}", "2": "{1}", "3": "{2}"}}',
        '[\n{{"id": 1, "order": "{0}"}},\n{{"id": 2, "order": "{1}"}},\n{{"id": 3, "order": "{2}"}}\n]',
    ],
)
def test_layouts_of_answers(run, solutions, layout):
    Path("answers").write_text(layout.format(*solutions[:2], solutions[2][::-1]))
    report = run("evaluate sheet.keys.jsonl --orders answers --json")
    assert (report["pmr"], report["tau"], report["paragraphs"]) == pytest.approx((2 / 3, 1 / 3, 3))


def test_a_class_is_marked_by_student_and_by_item(run, solutions):
    import openpyxl

    one, two, three = solutions
    rows = [["Student", 1, 2, 3], ["Zoë", one, two.lower(), three], ["=Bo", one[::-1], None, three[:3]]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["A3"].data_type = "s"
    book.save("class.xlsx")
    long = [f"{row[0]},{item},{row[item]}" for row in rows[1:] for item in (1, 2, 3) if row[item]]
    write("class.csv", ["Student,item,answer", *long])
    for name in ("class.xlsx", "class.csv"):
        command = f"evaluate sheet.keys.jsonl --orders {name} --by student"
        assert "'2' is missing; to go on, pass --on-invalid" in run(command, 2)
        report = run(f"{command} --on-invalid wrong --json --marks marks.csv --overwrite")
        found = {row["name"]: (row["pmr"], row["tau"], row["invalid"]["count"]) for row in report["rows"]}
        assert found == {"Zoë": (1, 1, 0), "=Bo": (0, -1, 2)}
        with Path("marks.csv").open(encoding="utf-8-sig") as stream:
            marks = [
                [row[name] for name in ("Student", "item", "solution", "invalid", "PMR")]
                for row in csv.DictReader(stream)
            ]
        assert marks[2:4] == [["Zoë", "2", two, "", "1.0"], ["'=Bo", "2", two, "missing", "0.0"]]
    command = "evaluate sheet.keys.jsonl --orders class.xlsx --on-invalid repair"
    assert run(f"{command} --by id --json")["rows"][2]["pmr"] == 1
    assert "1 missing, 1 dropped; repaired" in run(f"{command} --report page.html --overwrite")
    assert "invalid answers: 2 of 6" in Path("page.html").read_text()
    keys = load_corpus("sheet.keys.jsonl", split="test")
    assert evaluate_orders("class.xlsx", keys, on_invalid="repair") == run(f"{command} --json")


def test_answers_that_were_added_to_their_items(run):
    run("shuffle gold.jsonl --output items.jsonl --keys keys.jsonl --never-in-order")
    write("a.jsonl", [item | {"indices": item["key"]} for item in records("keys.jsonl")])
    assert run("evaluate keys.jsonl --orders a.jsonl --json")["pmr"] == 1
    write("b.jsonl", [item | {"reply": "ABCD"} for item in records("items.jsonl")])
    assert "choose with --answer-column" in run("evaluate keys.jsonl --orders b.jsonl", 2)
    assert "warning" not in run("evaluate keys.jsonl --orders b.jsonl --answer-column reply")


def test_second_answers_are_pointed_out_and_an_absent_column_is_missing_for_all(run, solutions):
    row, command = ",".join(solutions), "evaluate sheet.keys.jsonl --orders a.csv"
    write("a.csv", ["Name,1,2,3", f"Ada,{row}", f"Bo,{row}", f"Ada,{row}"])
    assert "item '1' has 2 answers from Name 'Ada'" in run(f"{command} --by Name")
    assert "warning" not in run(command)
    write("a.csv", ["id,answer", *(f"{n},ABCD" for n in (1, 2, 2, 3))])
    assert "item '2' has 2 answers, and every answer counts" in run(command)
    write("a.csv", ["Name,1,2", *(f"{name},{solutions[0]},{solutions[1]}" for name in ("Ada", "Bo"))])
    assert run(f"{command} --on-invalid wrong --json")["pmr"] == pytest.approx(2 / 3)


def test_answers_to_one_item_are_resampled_together(run, solutions):
    answers = [{"id": n + 1, "answer": key if n else key[::-1]} for n, key in enumerate(solutions)]
    once, often = (write(f"{count}.jsonl", answers * count) for count in (1, 30))
    reports = [run(f"evaluate sheet.keys.jsonl --orders {name} --json") for name in (once, often)]
    assert reports[1]["intervals"]["pmr"] == pytest.approx(reports[0]["intervals"]["pmr"])


def test_an_exams_own_key_gives_the_letters(run):
    write(
        "exam.csv",
        ["id,s1,s2,s3,answer", "a,He ate it.,He slept.,Tom baked.,RPQ", "b,It fell.,It rose.,It broke.,QPR"],
    )
    write("class.csv", ["id,answer", "a,RPQ", "b,RPQ"])
    assert run("evaluate exam.csv --orders class.csv --json")["tau"] == 0


def test_bersons_slots_and_several_corpora(run):
    write("output_order.txt", ["2 0 1 3|||2 0 1 3", "0 1 2 3|||3 2 1 0", "1 0 2 3|||0 1 2 3"])
    assert run("evaluate gold.jsonl --orders output_order.txt --json")["tau"] == pytest.approx(2 / 9)
    assert run("evaluate gold.jsonl --orders output_order.txt --json --limit 2")["tau"] == 0
    write("other.jsonl", [{"sentences": ["a", "b"]}])
    answers = [{"id": n + 1, "corpus": "gold.jsonl", "sentences": one} for n, one in enumerate(GOLD)]
    write("both.jsonl", [*answers, {"id": 1, "corpus": "other.jsonl", "sentences": ["b", "a"]}])
    rows = run("evaluate gold.jsonl other.jsonl --orders both.jsonl --json")["rows"]
    assert [row["tau"] for row in rows] == [1, -1]


def test_numbers_against_an_unshuffled_gold_are_explained(run):
    write("a.jsonl", [[1, 2, 3, 4]] * 3)
    output = run("evaluate gold.jsonl --orders a.jsonl")
    assert "took the answers' numbers for true positions, from 1" in output and "100.00" in output


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (
            ["id,answer", "1,ABCD", "2,ABBD"],
            "",
            "a, line 3: the answer to item '2' ('ABBD') repeats a sentence",
        ),
        (["id,answer", "1,ABCD", "9,ABCD"], "", "a, line 3: no item has the id '9'"),
        (["id,answer", "9,ABCD"], "--on-invalid wrong", "nor any other answer's"),
        (["id,answer", ",ABCD"], "", "a, line 2: the answer has no 'id'"),
        (["id,answer", "1,A,B,C,D"], "", "a, line 2: the row has 5 cells"),
        (["id,answer,prediction", "1,A,B"], "", "choose with --answer-column"),
        (["id,new_index,old_index,answer", "1,0,2,ABCD"], "", "the answers of pairwise order as JSON"),
        (["id,reply", "1,ABCD"], "", "found no header"),
        (["Ada,1,ABCD", "Ada,2,ABCD"], "--on-invalid wrong", "found no header"),
        (["Ada,2 4 1 3,3 1 2 4,1 2 3 4", "Bo,2 4 1 3,3 1 2 4,1 2 3 4"], "", "found no header"),
        (["Run 7", "2 0 1 3|||1 2 0 3", "0 1 2 3|||0 1 2 3"], "--on-invalid wrong", "found no header"),
        (["id,answer", "1,ABCD"], "--answer-column reply", "reply"),
        (["name,1,Q1", "Ada,ABCD,ABCD"], "", "two columns are for the item '1'"),
        (["id,answer"], "", "no answers"),
        ([""], "", "no answers"),
        ([{"id": 1, "answer": "ABCD"}, '{"id": 2, "answer'], "", "a, line 2: not valid JSON"),
        ([{"id": 1, "sentences": ["a"], "key": [0]}], "", "items with their keys, not answers"),
        ([[0, 1, 2, 3]] * 2, "--on-invalid repair", "2 answers for 3 paragraphs"),
        (["0 1|||1 0"], "", "a, line 1: the line has 2 sentences and paragraph '1' has 4"),
        (["id,answer", "1,ABCD"], "--on-invalid wrong --by class", "no record has a value for 'class'"),
        (["id,answer", "1,ABCD"], "--model default", "choose one"),
        (["id,answer", "1,ABCD"], "--marks a --overwrite", "would replace the input"),
    ],
)
def test_bad_answers_are_refused_with_their_place(run, solutions, lines, options, message):
    assert message in run(f"evaluate sheet.keys.jsonl --orders {write('a', lines)} {options}", 2)


@pytest.mark.parametrize(
    ("lines", "command", "message"),
    [
        (
            ["id,answer", "1,BDAC"],
            "evaluate gold.jsonl --orders a --on-invalid wrong",
            "the file with the keys",
        ),
        ([], "evaluate gold.jsonl --on-invalid wrong", "name them with --orders"),
        ([{"id": 1, "sentences": ["a", "b"]}] * 2, "shuffle a --output b", "2 paragraphs have the id '1'"),
        ([{"sentences": [*map(str, range(27))]}], "shuffle a --output b --labels AB", "line 1: 27 sentences"),
        ([], "shuffle gold.jsonl --output b --labels AAB", "different letters"),
        ([], "shuffle gold.jsonl --output - --labels ABCD", "--keys"),
        ([], "shuffle gold.jsonl --output b --keys b", "the same file"),
        (["mine"], "shuffle gold.jsonl --output b --keys a", "a exists"),
        ([], "shuffle gold.jsonl --output b --min-confidence 80", "from 0 to 1"),
        (
            [{"sentences": ["a", "b"], "key": [0, 0], "format_version": 1}],
            "shuffle a --output b",
            'line 1: "key"',
        ),
        ([{"sentences": ["a", "b"], "key": [0, 1], "format_version": 2}], "shuffle a --output b", "upgrade"),
    ],
)
def test_other_mistakes(run, lines, command, message):
    write("a", lines)
    assert message in run(command, 2) and not Path("b").exists()


def test_the_saved_items_are_still_written_and_read_without_torch(run, root):
    saved = root / "tests" / "saved" / "items-v1"
    run(f"shuffle {saved / 'gold.jsonl'} --output sheet.txt --labels ABCD")
    assert records("sheet.keys.jsonl") == records(saved / "sheet.keys.jsonl")
    words = ["evaluate", str(saved / "sheet.keys.jsonl"), "--orders", str(saved / "answers.csv"), "--json"]
    program = (
        f"import sys; from pairwise_plugins.cli import main; main({words}); assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert json.loads(done.stdout)["pmr"] == 1
