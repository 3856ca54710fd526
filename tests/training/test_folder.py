import pytest
import torch

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import CheckpointError, PairwiseError
from pairwise_plugins.hosts.neural import NeuralHost
from pairwise_plugins.lapata.host import LapataHost
from pairwise_plugins.training import TrainingConfig, loop, train
from pairwise_plugins.training import run as run_module


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def before_first_call(monkeypatch, owner, name, action):
    original, calls = getattr(owner, name), []

    def wrapper(*arguments, **options):
        if not calls:
            calls.append(name)
            action()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, wrapper)
    return calls


@pytest.fixture
def fit(root, tmp_path):
    corpus = list(read_paragraphs(root / "tests" / "saved" / "lapata-v1" / "corpus.conllu"))
    return lambda **flags: train(
        TrainingConfig(host="lapata", train=corpus, output=tmp_path / "run", **flags)
    )


@pytest.mark.parametrize("first", ["neural", "lapata"])
def test_a_second_run_is_refused_and_changes_nothing(run, fit, tmp_path, monkeypatch, first):
    def start_others():
        before = contents(tmp_path / "run")
        for start, flag in ((run, "resume"), (run, "overwrite"), (fit, "overwrite")):
            with pytest.raises(CheckpointError, match="another run is training into"):
                start(**{flag: True})
        for start in (run, fit):
            with pytest.raises(CheckpointError, match=r"another run|not empty"):
                start()
        assert contents(tmp_path / "run") == before

    place = (torch.optim.AdamW, "step") if first == "neural" else (LapataHost, "fit")
    calls = before_first_call(monkeypatch, *place, start_others)
    run(max_steps=1) if first == "neural" else fit()
    assert calls and not list((tmp_path / "run").glob(".*"))
    assert run(max_steps=2, overwrite=True).result.steps == 2


def test_a_model_that_arrives_while_the_corpora_are_read_is_kept(run, fit, tmp_path, monkeypatch):
    before_first_call(monkeypatch, run_module, "load_split", fit)
    with pytest.raises(CheckpointError, match="not empty"):
        run(max_steps=1)
    assert '"lapata"' in (tmp_path / "run" / "config.json").read_text()


def test_a_refused_run_leaves_no_folder(run, tmp_path):
    with pytest.raises(PairwiseError, match="no option 'colour'"):
        run("new/run", encoder_options={"colour": 1})
    assert list(tmp_path.iterdir()) == []


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("place", [(torch.optim.AdamW, "step"), (NeuralHost, "save"), (LapataHost, "save")])
def test_an_overwriting_run_that_saves_nothing_changes_nothing(run, fit, monkeypatch, place):
    folder = run(max_steps=1).folder
    before = contents(folder)
    before_first_call(monkeypatch, *place, interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(overwrite=True) if place[0] is LapataHost else run(max_steps=2, seed=1, overwrite=True)
    assert contents(folder) == before


def test_the_earlier_model_stays_until_a_resumed_run_has_a_new_one(run, make_corpus, monkeypatch):
    options = {"max_steps": 2, "save_every": 1, "seed": 1, "validation": make_corpus(2)}
    whole, earlier = run("whole", **options), run(max_steps=1)
    weights = (earlier.folder / "model.safetensors").read_bytes()
    stale = [earlier.folder / "onnx-form" / "model.onnx", earlier.folder / "backbones" / "1" / "config.json"]
    for path in stale:
        path.parent.mkdir()
        path.touch()
    before_first_call(monkeypatch, loop, "validate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(**options, overwrite=True)
    assert (earlier.folder / "model.safetensors").read_bytes() == weights
    resumed = run(**options, resume=True)
    torch.testing.assert_close(resumed.weights(), whole.weights(), atol=0, rtol=0)
    assert resumed.column("train", "step") == [1, 2] and not any(path.parent.exists() for path in stale)


def test_a_fitted_model_leaves_nothing_of_the_run_that_it_overwrites(run, fit):
    folder = run(max_steps=1).folder
    fit(overwrite=True)
    assert sorted(path.name for path in folder.iterdir()) == ["README.md", "config.json", "model.safetensors"]
