import pytest
import torch

from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import CheckpointError, PairwiseError
from pairwise_plugins.lapata.host import LapataHost
from pairwise_plugins.training import TrainingConfig, train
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
