"""Fitting the temperature, keeping it in a checkpoint, and the two commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pairwise_plugins import Orderer, create_decoder
from pairwise_plugins.answers import reliability
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.writing import save_calibration
from pairwise_plugins.errors import CheckpointError

CALIBRATION = Calibration((2, 8), (1.0, 4.0))


@pytest.fixture
def saved(root, tmp_path, monkeypatch):
    """A copy of the version 1 examples, in which `run` is light."""
    monkeypatch.chdir(shutil.copytree(root / "tests" / "saved" / "v1", tmp_path / "v1"))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_the_temperature_is_a_power_of_the_length_within_the_fitted_range():
    assert [CALIBRATION.temperature(count) for count in (0, 2, 4, 8, 99)] == pytest.approx([1, 1, 2, 4, 4])


def test_calibration_error_uses_ten_bins_of_equal_mass():
    probabilities = np.array([0.9] * 10 + [0.01 * n for n in range(10)])
    hits = np.array([True] * 8 + [False] * 12)
    error, bins = reliability.calibration_error(probabilities, hits)
    assert [row["count"] for row in bins] == [2] * 10
    assert error == pytest.approx((0.005 + 0.025 + 0.045 + 0.065 + 0.085 + 4 * 0.1 + 0.9) / 10)


def test_the_fit_recovers_the_temperatures_that_made_the_data(fakes):
    host, decoder, rng = fakes.Host("crf", scale=2), create_decoder("auto"), np.random.default_rng(0)
    outcomes = []
    for count, temperature in ((2, 1.5), (4, 4.0)):
        for number in range(12):
            sentences = [f"s{number} {at}" for at in range(count)]
            distribution = host.distribution(sentences, temperature=temperature)
            slots, scores = next(scored(Orderer(host), [sentences], decoder, None, 1))
            found = reliability.outcome(scores, slots, decoder, reliability.TEMPERATURES)
            answer = np.array(Orderer(host).order(sentences).indices)
            assert found.right.tolist() == (answer == np.arange(count)).tolist()
            truths = rng.choice(list(distribution), size=200, p=list(distribution.values()))
            outcomes += [found._replace(right=answer == truth) for truth in truths]
    fitted = reliability.fit_calibration(outcomes, [])
    assert fitted.lengths == (2, 4) and fitted.temperatures == pytest.approx((1.5, 4.0), rel=0.12)


def test_calibrating_in_place_changes_only_the_config_and_the_card(saved, cli):
    before, order = contents("run"), Orderer.from_pretrained("run").order(["a", "b c", "d"]).indices
    code, out, err = cli("calibrate", "corpus.jsonl", "--model", "run", "--json")
    assert code == 0, err
    after = contents("run")
    assert after.keys() == before.keys()
    assert {name for name in after if after[name] != before[name]} == {"config.json", "README.md"}
    assert open_checkpoint("run").light
    result = Orderer.from_pretrained("run").order(["a", "b c", "d"], confidence=True)
    assert result.calibrated and result.indices == order
    checked = json.loads(cli("calibrate", "corpus.jsonl", "--model", "run", "--check", "--json")[1])
    assert checked["ece"] == pytest.approx(json.loads(out)["ece"], abs=0.005) and contents("run") == after


def test_check_reports_what_order_gives(trained_model, make_corpus, write_corpus, tmp_path, cli):
    corpus = make_corpus(20, seed=3)
    corpus[:5] = [paragraph[::-1] for paragraph in corpus[:5]]
    path = write_corpus(tmp_path / "test.jsonl", [*corpus, ["alone"]])
    code, out, err = cli("calibrate", path, "--model", trained_model, "--check", "--json")
    results = list(Orderer.from_pretrained(trained_model).order_many(corpus, confidence=True))
    rows = sorted((one.probability, one.sentences == text) for one, text in zip(results, corpus, strict=True))
    bins = np.reshape(rows, (10, 2, 2)).mean(axis=1)
    assert json.loads(out)["ece"] == pytest.approx(np.abs(bins[:, 0] - bins[:, 1]).mean(), abs=1e-4)
    assert code == 0 and "only one order: 1" in err
    assert "not calibrated" in cli("calibrate", path, "--model", trained_model, "--check")[1]


@pytest.mark.parametrize("name", ["run", "berson"])
def test_a_copy_is_calibrated_and_saving_keeps_that(saved, cli, name):
    before = contents(name)
    assert cli("calibrate", "corpus.jsonl", "--model", name, "--output", "copy")[0] == 0
    assert contents(name) == before and contents("copy")["model.safetensors"] == before["model.safetensors"]
    orderer = Orderer.from_pretrained("copy")
    orderer.save_pretrained("again")
    assert Orderer.from_pretrained("again").calibration == orderer.calibration is not None
    assert "## Calibration" in Path("again/README.md").read_text()


def test_further_training_drops_the_calibration(saved, cli):
    save_calibration(Path("run"), CALIBRATION)
    flags = "--train corpus.jsonl --init run --output more --max-steps 1 --cpu"
    assert cli("train", *flags.split())[0] == 0
    assert open_checkpoint("more").calibration is None
    orderer = Orderer.from_pretrained("run")
    assert orderer.calibration == CALIBRATION
    orderer.host.history.append({"notes": "trained in memory"})
    assert orderer.calibration is None


def test_an_edited_card_stays_and_a_failed_write_changes_nothing(saved, monkeypatch):
    Path("run/README.md").write_text("Mine.")
    save_calibration(Path("run"), CALIBRATION)
    before = contents("run")
    assert before["README.md"] == b"Mine."

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_calibration(Path("run"), Calibration((2, 2), (3, 3)))
    assert contents("run") == before


@pytest.mark.parametrize(
    "change",
    [{"temperatures": [0, 1]}, {"temperatures": [1, "2"]}, {"lengths": [9, 2]}, {"lengths": 3}, {"new": 1}],
)
def test_a_damaged_calibration_is_refused(saved, change):
    save_calibration(Path("run"), CALIBRATION)
    config = json.loads(Path("run/config.json").read_text())
    config["calibration"] |= change
    Path("run/config.json").write_text(json.dumps(config))
    with pytest.raises(CheckpointError, match=next(iter(change))):
        open_checkpoint("run")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("calibrate corpus.jsonl", "add --output"),
        ("calibrate corpus.jsonl --model run --output berson", "not empty"),
        ("calibrate corpus.jsonl --model run --output corpus.jsonl/x", "cannot be written"),
        ("calibrate corpus.jsonl --model run --output x --check", "not allowed"),
        ("calibrate one.jsonl --model missing --check", "two different sentences"),
        ("score bad.jsonl --model missing", "bad.jsonl"),
        ("score one.jsonl --model run --against-shuffles", "nothing to shuffle"),
        ("score corpus.jsonl --shuffles 3", "needs --against-shuffles"),
    ],
)
def test_the_commands_refuse_in_one_line(saved, cli, command, message):
    Path("one.jsonl").write_text('{"sentences": ["a"]}\n')
    Path("bad.jsonl").write_text('{"sentences": ["a"]}\n{"sentences": 3}\n')
    code, out, err = cli(*command.split())
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err


def test_the_score_command(trained_model, write_corpus, tmp_path, cli):
    story = ["first rain", "second we", "third home", "fourth \x1b we"]
    path = write_corpus(tmp_path / "texts.jsonl", [story, [story[3], *story[:3]], story[::-1], ["alone"]])
    code, out, _ = cli("score", path, "--model", trained_model)
    lines = [line.split("\t") for line in out.splitlines()]
    assert code == 0 and float(lines[0][1]) > float(lines[1][1]) > float(lines[2][1])
    record = json.loads(cli("score", path, "--model", trained_model, "--json")[1].splitlines()[1])
    advice = f"sentence 1 fits better as number 4 (probability {record['move_probability']:.0%})"
    assert lines[1][::2] == ["p1", rf"{advice}: fourth \x1b we"]
    assert (record["most_out_of_place"], record["better_position"]) == (0, 3)
    for paragraphs, wins in (([story, ["alone"]], 1), ([story, story[::-1], ["alone"]], 0.5)):
        write_corpus(path, paragraphs)
        report = json.loads(cli("score", path, "--model", trained_model, "--against-shuffles", "--json")[1])
        assert (report["original_wins"], report["left_out"]) == (wins, 1)
