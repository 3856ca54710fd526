"""A report says when the model has met its test data."""

import json

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.evaluation import evaluate, evaluate_rows
from pairwise_plugins.training import TrainingConfig, train


def test_every_report_names_the_corpora_that_the_model_was_trained_on(cli, root, tmp_path):
    seen, model = root / "tests" / "saved" / "lapata-v1" / "corpus.conllu", tmp_path / "model"
    paragraphs = list(read_paragraphs(seen))
    train(TrainingConfig(host="lapata", train=seen, output=model))
    met = {"use": "trained", "paragraphs": len(paragraphs), "name": "corpus.conllu"}

    def overlap(report):
        return [one | {"name": one["name"].rpartition("/")[2]} for one in report["overlap"]]

    for options in ([], ["--limit", 1], ["--by", "id"]):
        _, out, err = cli("evaluate", seen, "--model", model, "--json", *options)
        assert overlap(json.loads(out)) == [{"corpus": str(seen), **met}] and "overstate" in err
    orderer = Orderer.from_pretrained(model)
    assert overlap(evaluate(orderer, iter(paragraphs))) == [{"corpus": "paragraphs", **met}]
    assert evaluate(orderer, paragraphs[1:])["overlap"] == []
    assert overlap(evaluate_rows(orderer, {"new": paragraphs[1:], "old": paragraphs})) == [
        {"corpus": "old", **met}
    ]
