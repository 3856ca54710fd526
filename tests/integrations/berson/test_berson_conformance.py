"""The imported model against what the authors' code computed."""

import json
import math

import pytest
import torch

from pairwise_plugins import Orderer
from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.integrations.berson.drop_in import BersonTokenizer
from pairwise_plugins.integrations.berson.importer import import_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore::pairwise_plugins.errors.TruncationWarning")


@pytest.fixture(scope="module")
def source(shared):
    return shared / "conformance" / "berson"


@pytest.fixture(scope="module")
def settings(source):
    return json.loads((source / "settings.json").read_text())


@pytest.fixture(scope="module")
def cases(source):
    return json.loads((source / "expected.json").read_text())["paragraphs"]


@pytest.fixture(scope="module")
def imported(source, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    import_checkpoint(source, folder, heads=settings["heads"], max_seq_length=settings["max_seq_length"])
    return folder


@pytest.fixture
def orderer(imported):
    return Orderer.from_pretrained(imported, device="cpu", local_files_only=True)


def assert_close(found, expected):
    torch.testing.assert_close(torch.as_tensor(found).float(), torch.tensor(expected), atol=1e-4, rtol=0)


def filled(rows, filler):
    return [[filler if value is None else value for value in row] for row in rows]


def test_the_backbone_reads_the_same_tokens(orderer, cases):
    calls = []
    model = orderer.host.encoder.backbone.model
    model.register_forward_pre_hook(lambda _, __, inputs: calls.append(inputs), with_kwargs=True)
    for case in cases:
        orderer.host.encoder.selected_logits([case["sentences"][:2]], torch.tensor([[[0, 1], [0, 0]]]).bool())
        assert calls[-1]["input_ids"].tolist() == [case["first_pair_input_ids"]]
        assert calls[-1]["token_type_ids"].tolist() == [case["first_pair_token_type_ids"]]


def test_the_drop_in_tokenizer_gives_the_same_tokens(imported, settings, cases):
    tokenizer = BersonTokenizer.from_pretrained(imported / "backbones" / "0", seed=0)
    for case in cases:
        encoded = tokenizer.encode_plus(
            [" <eos> ".join(case["sentences"])], None, True, settings["max_seq_length"]
        )
        row = encoded["pairs_list"].index(encoded["ground_truth"][:2])
        assert encoded["input_ids"][row] == case["first_pair_input_ids"]
        assert encoded["token_type_ids"][row] == case["first_pair_token_type_ids"]


def test_pair_probabilities(orderer, cases):
    for case in cases:
        assert_close(orderer.pair_probabilities(case["sentences"]), filled(case["pair_probs"], 0.5))


def test_pointer_log_probabilities(orderer, cases):
    host = orderer.host
    for case in cases:
        memory = host.remember(host.encoder([case["sentences"]]))
        found = host.pointer(memory, torch.tensor([case["gold_order"]]))[0]
        assert_close(found, filled(case["pointer_log_probs"], -math.inf))


def test_losses_in_one_batch(orderer, settings, cases):
    host = orderer.host
    examples = [
        TrainingExample(tuple(case["sentences"]), torch.tensor(case["gold_order"]).argsort().tolist(), 0)
        for case in cases
    ]
    assert host.pair_loss_weight == settings["lambda"]
    total = host(examples).losses
    host.pair_loss_weight = 0
    pointer = host(examples).losses
    assert_close(total, [case["total_loss"] for case in cases])
    assert_close(pointer, [case["pointer_loss"] for case in cases])
    assert_close((total - pointer) / settings["lambda"], [case["pair_loss"] for case in cases])


@pytest.mark.parametrize("batch_size", [1, 8])
@pytest.mark.parametrize("width", [16, 1])
def test_beam_orders(orderer, cases, width, batch_size):
    assert orderer.host.beam_width == 16
    orderer.host.beam_width = width
    orderings = orderer.order_many([case["sentences"] for case in cases], batch_size=batch_size)
    assert [ordering.indices for ordering in orderings] == [case[f"order_beam_{width}"] for case in cases]
