import subprocess
import sys

import pytest

import pairwise_plugins as pp
from pairwise_plugins.errors import OptionError

KINDS = [
    (pp.register_encoder, pp.create_encoder, pp.list_encoders, "joint"),
    (pp.register_decoder, pp.create_decoder, pp.list_decoders, "auto"),
    (pp.register_host, pp.create_host, pp.list_hosts, "pairwise"),
]


@pytest.mark.parametrize(("register", "create", "names", "built_in"), KINDS)
def test_register_create_and_list(register, create, names, built_in, scratch_registry):
    @register("mine")
    def mine(size=2):
        return ["made", size]

    assert {"mine", built_in} <= set(names())
    assert create("mine", size=3) == ["made", 3]
    for taken in ("mine", built_in):
        with pytest.raises(OptionError, match="already registered"):
            register(taken, dict)
    with pytest.raises(OptionError, match=rf"unknown \w+ 'absent'; choose from .*{built_in}"):
        create("absent")
    with pytest.raises(OptionError, match="no option 'colour'; its options are size"):
        create("mine", colour=1)


@pytest.fixture
def install(tmp_path, monkeypatch, scratch_registry):
    def install(package, entry):
        info = tmp_path / f"{package}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[pairwise_plugins.encoders]\n{entry}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install


def test_an_entry_point_is_imported_only_when_used(install, root, monkeypatch, tiny_bert):
    install("plugin", "layer-mix = layer_mix:LayerMix")
    monkeypatch.syspath_prepend(root / "examples" / "plugin")
    assert "layer-mix" in pp.list_encoders()
    assert "layer_mix" not in sys.modules
    try:
        encoder = pp.create_encoder("layer-mix", backbone=tiny_bert)
    finally:
        sys.modules.pop("layer_mix", None)
    assert encoder.spec["options"]["sharpness"] == 1.0


def test_a_plugin_may_fix_options_of_its_base(scratch_registry, tiny_bert, tmp_path):
    from pairwise_plugins.encoders import LocalPair

    @pp.register_encoder("fixed")
    class Fixed(LocalPair):
        def __init__(self, activation=abs, **options):
            super().__init__(tiny_bert, pair_vector="cls", **options)

    pp.create_host("pairwise", encoder=pp.create_encoder("fixed", max_length=30)).save(tmp_path)
    loaded = pp.Orderer.from_pretrained(tmp_path).host.encoder
    assert (loaded.backbone.pooler, loaded.max_length) == (None, 30)


def test_a_broken_or_clashing_plugin_fails_alone(install, tiny_bert):
    install("broken", "broken = no_such_module:Encoder")
    install("rival", "bert = rival:Bert")
    with pytest.raises(OptionError, match=r"cannot be imported.*no_such_module"):
        pp.create_encoder("broken")
    with pytest.raises(OptionError, match=r"claimed by .* and rival:Bert"):
        pp.create_encoder("bert")
    assert pp.create_encoder("albert", backbone=tiny_bert).hidden_size == 16


def test_decoders_metrics_and_help_need_no_torch():
    program = """
import contextlib, sys
import pairwise_plugins as pp
from pairwise_plugins.cli import main
from pairwise_plugins.evaluation import evaluate_orders
for name in pp.list_decoders():
    assert pp.create_decoder(name)([[0, 0.1], [0.9, 0]]) == [1, 0]
assert evaluate_orders([[1, 0]], [[0, 1]])["tau"] == -1
for command in ([], ["order"], ["train"], ["evaluate"], ["berson"], ["btsort"]):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert main(["list"]) == 0
assert not {"torch", "transformers", "datasets", "evaluate", "accelerate"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
