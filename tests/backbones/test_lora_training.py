"""The cheaper ways to train LoRA, against plain float32 autograd."""

import pytest
import torch

from pairwise_plugins import Orderer, create_encoder
from pairwise_plugins.backbones.int8 import FrozenLinear, int8_applies
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import training_example
from pairwise_plugins.errors import OptionError
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.model import build_host

needs_int8 = pytest.mark.skipif(not int8_applies("cpu"), reason="torch has no int8 product for this CPU")


def error(found, expected):
    return float((found - expected).norm() / expected.norm())


@needs_int8
@pytest.mark.parametrize("signs", [False, True], ids=["outliers", "largest-products"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_product_and_its_gradients_are_within_rounding(signs, dtype):
    torch.manual_seed(0)
    linears = [torch.nn.Linear(256, size).requires_grad_(False) for size in (96, 160)]
    inputs = torch.randn(50, 256) * torch.logspace(-2, 2, 50)[:, None]
    if signs:  # every integer is at its limit, where a CPU without VNNI would saturate with 8-bit weights
        inputs = inputs.sign()
        for linear in linears:
            linear.weight.copy_(linear.weight.sign())
    else:
        inputs[:, :4] *= 100
    leaves = [leaf.requires_grad_() for leaf in (inputs, torch.randn(4, 256) / 99, torch.randn(256, 4) / 99)]
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        found = FrozenLinear(linears).adapted(*leaves)
    assert found.dtype == dtype
    expected = torch.cat([linear(inputs) for linear in linears], 1) + inputs @ leaves[1].T @ leaves[2].T
    assert max(map(error, found.detach(), expected.detach())) < 0.02
    upstream = torch.randn_like(found)
    gradients = (torch.autograd.grad(outputs, leaves, upstream) for outputs in (found, expected))
    assert max(map(error, *gradients)) < 0.02


@needs_int8
@pytest.mark.parametrize(
    ("backbone", "layers"),
    [("tiny_bert", None), ("tiny_bert", 1), ("tiny_albert", None), ("tiny_roberta", None)],
)
@pytest.mark.parametrize("mixed", [False, True], ids=["float32", "bfloat16"])
def test_a_steps_gradient_is_close_and_inference_stays_exact(backbone, layers, mixed, request, make_corpus):
    options = {"backbone": request.getfixturevalue(backbone), "lora_rank": 2, "lora_layers": layers}
    host = build_host(TrainingConfig(train="unused", output="unused", dropout=0, int8=True, **options))
    examples = [
        training_example(Paragraph(tuple(text)), max_sentences=9, seed=0, epoch=0, index=0)
        for text in make_corpus(4)
    ]
    factors = [weight for name, weight in host.named_parameters() if "lora_" in name]
    for weight in factors:
        torch.nn.init.normal_(weight, std=0.05)

    def measure(mixed):
        with torch.autocast("cpu", enabled=mixed):
            loss = host(examples).losses.sum()
        gradients = torch.autograd.grad(loss, factors)
        with torch.no_grad():
            return torch.cat([gradient.flatten() for gradient in gradients]), host(examples).losses

    rounded, inferred = measure(mixed)
    assert host.encoder.backbone.int8_weights.cache_info().currsize > 0
    host.encoder.backbone.int8_weights = None
    exact, losses = measure(False)
    assert 0 < error(rounded, exact) < 0.1 and torch.equal(inferred, losses)


def test_top_layers_leave_the_rest_as_it_was_through_two_light_stages(tiny_bert, make_corpus, tmp_path):
    options = {"train": make_corpus(8), "lora_rank": 2, "lora_layers": 1, "light": True, "max_steps": 2}
    train(TrainingConfig(output=tmp_path / "1", backbone=tiny_bert, int8=True, cpu=True, **options))
    train(TrainingConfig(output=tmp_path / "2", init=tmp_path / "1", cpu=True, **options))
    before = create_encoder("joint", backbone=tiny_bert).backbone.model
    after = Orderer.from_pretrained(tmp_path / "2", device="cpu").host.encoder.backbone.model.state_dict()
    changed = [name for name, weight in before.state_dict().items() if not torch.equal(weight, after[name])]
    assert len(changed) == 6
    assert all(name.startswith(f"encoder.layer.{before.config.num_hidden_layers - 1}.") for name in changed)


def test_top_layers_need_layers_with_their_own_weights(tiny_albert):
    with pytest.raises(OptionError, match="drop `lora_layers`"):
        build_host(TrainingConfig(train="x", output="x", backbone=tiny_albert, lora_rank=2, lora_layers=1))


def test_a_long_unit_keeps_its_start_or_both_ends(tiny_bert):
    long = "first second rain rain rain rain fifth sixth"
    for options, kept in (({}, "first second rain rain"), ({"keep": "ends"}, "first second fifth sixth")):
        encoder = create_encoder("joint", backbone=tiny_bert, max_sentence_length=4, **options).eval()
        cut, whole = encoder([[long, "home"]]), encoder([[kept, "home"]])
        assert torch.equal(cut.logits, whole.logits) and cut.truncated.tolist() == [[True, False]]
        assert encoder.saved_spec()["options"]["keep"] == options.get("keep", "start")


def test_a_later_light_stage_may_adapt_more_layers(tiny_bert, make_corpus, tmp_path):
    options = {"train": make_corpus(8), "lora_rank": 2, "max_steps": 2, "cpu": True, "learning_rate": 0.01}
    train(TrainingConfig(output=tmp_path / "1", backbone=tiny_bert, lora_layers=1, light=True, **options))
    weights = []
    for name, light in (("light", True), ("whole", False)):
        train(TrainingConfig(output=tmp_path / name, init=tmp_path / "1", light=light, **options))
        weights.append(Orderer.from_pretrained(tmp_path / name, device="cpu").host.state_dict())
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-3)
