"""What loading asks of the hub, against a mock of it; and backbones that are not quite BERT."""

import shutil

import huggingface_hub
import pytest
import torch
import transformers
from huggingface_hub.utils import _detect_agent, _http

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.backbones import loading
from pairwise_plugins.backbones.devices import choose_device
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.integrations.berson.drop_in import BersonBackbone

COMMIT = "a" * 40
STORY = ["rain fell", "we left home", "birds sang"]
# The hub's client changed its HTTP library in version 2.
http = getattr(_http, "httpx2", None) or _http.httpx


class Hub:
    """Records every request, and refuses it with `status` and the hub's error `code`."""

    def __init__(self, cache):
        self.cache, self.requests, self.status, self.code = cache, [], 401, None

    def answer(self, request):
        self.requests.append(str(request.url))
        return http.Response(self.status, headers={"X-Error-Code": self.code} if self.code else {})

    def put_in_cache(self, name, folder):
        repository = self.cache / f"models--{name.replace('/', '--')}"
        shutil.copytree(folder, repository / "snapshots" / COMMIT)
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text(COMMIT)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    mock = Hub(tmp_path / "cache")
    monkeypatch.setattr(_http, "_GLOBAL_CLIENT", http.Client(transport=http.MockTransport(mock.answer)))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(mock.cache))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    # As on a first run: the client has not yet fetched the list for its User-Agent header.
    monkeypatch.setattr(huggingface_hub.constants, "AGENT_HARNESSES_PATH", str(tmp_path / "agents.json"))
    monkeypatch.setattr(_detect_agent, "_registry", None)
    return mock


def test_local_files_only_makes_no_request(hub, tiny_bert, tmp_path):
    hub.put_in_cache("someone/bert", tiny_bert)
    host = create_host("pairwise", encoder=create_encoder("joint", backbone=f"someone/bert@{COMMIT}"))
    host.save(tmp_path / "light", light=True)
    hub.put_in_cache("someone/stories", tmp_path / "light")
    found = Orderer.from_pretrained("someone/stories", local_files_only=True).pair_probabilities(STORY)
    assert found == pytest.approx(Orderer(host).pair_probabilities(STORY), abs=1e-2)
    shutil.rmtree(hub.cache / "models--someone--bert")
    for name in ("someone/stories", "someone/absent"):
        with pytest.raises(CheckpointError, match="not in the hub's cache"):
            Orderer.from_pretrained(name, local_files_only=True)
    assert hub.requests == []


@pytest.mark.parametrize("load", [Backbone, Orderer.from_pretrained])
@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "GatedRepo", "is gated; accept its terms.*hf auth login"),
        (403, "GatedRepo", "is gated; accept its terms.*hf auth login"),
        (401, None, "no public model of that name.*hf auth login"),
        (404, "RepoNotFound", "no public model of that name"),
        (404, "RevisionNotFound", "no such revision"),
    ],
)
def test_a_refusal_by_the_hub_is_explained(load, status, code, message, hub):
    hub.status, hub.code = status, code
    with pytest.raises(CheckpointError, match=f"someone/model.*{message}"):
        load("someone/model")
    assert hub.requests


def test_no_kernel_is_looked_for(tiny_albert, monkeypatch):
    calls = []
    monkeypatch.setattr(
        transformers.modeling_utils, "kernelize", lambda *_, **__: calls.append(1), raising=False
    )
    assert not Backbone(tiny_albert).eval().train().model.use_kernels
    assert calls == []


@pytest.mark.parametrize("name", ["joint", "bert"])
def test_a_backbone_without_a_position_limit_reads_512_tokens(name, other_backbone):
    folder = other_backbone("xlnet", d_model=16, n_layer=1, n_head=2, d_inner=16)
    encoder = create_encoder(name, backbone=folder).eval()
    assert encoder.max_length == 512
    encoding = encoder([STORY])
    assert not encoding.truncated.any() and len(encoding.logits[encoding.pair_mask].unique()) == 6


def test_a_limit_that_holds_no_pair_is_refused(tiny_bert, tmp_path):
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    transformers.AutoTokenizer.from_pretrained(tiny_bert, model_max_length=3).save_pretrained(tmp_path)
    with pytest.raises(OptionError, match="at least 5, not 3"):
        create_encoder("joint", backbone=tmp_path)


@pytest.mark.parametrize(("kind", "options"), [("gpt2", {}), ("bert", {"is_decoder": True})])
def test_a_causal_backbone_is_read_at_its_last_token_even_with_a_cls(kind, options, other_backbone):
    folder = other_backbone(kind, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, **options)
    ids = transformers.AutoTokenizer.from_pretrained(folder)(*STORY[:2], return_tensors="pt")
    if kind == "gpt2":
        del ids["token_type_ids"]
    expected = transformers.AutoModel.from_pretrained(folder)(**ids).last_hidden_state[0, -1]
    encoder = create_encoder("bert", backbone=folder, outputs=["pairs"], pair_vector="cls").eval()
    torch.testing.assert_close(encoder([STORY]).pairs[0, 0, 1], expected, atol=1e-4, rtol=0)
    with pytest.raises(CheckpointError, match="is causal"):
        BersonBackbone.from_pretrained(folder)


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize("name", ["joint", "bert-global"])
def test_a_model_that_read_a_causal_backbone_like_bert_keeps_its_answers(
    name, light, other_backbone, tmp_path, monkeypatch
):
    folder = other_backbone("gpt2", hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(loading, "find_kind", lambda *_: "cls")
        host = create_host("pairwise", encoder=create_encoder(name, backbone=folder))
    host.save(tmp_path / "saved", light=light)
    loaded = Orderer.from_pretrained(tmp_path / "saved")
    assert loaded.host.encoder.backbone.kind == "cls"
    assert loaded.pair_probabilities(STORY) == pytest.approx(
        Orderer(host).pair_probabilities(STORY), abs=2e-3
    )


def test_a_sentencepiece_file_asks_for_the_right_packages(tiny_albert, tmp_path):
    shutil.copytree(tiny_albert, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tokenizer*"))
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "DebertaV2Tokenizer"}')
    (tmp_path / "spm.model").write_bytes(b"\n\x0e\n\x05<pad>")
    with pytest.raises(CheckpointError, match="pip install sentencepiece protobuf") as caught:
        Backbone(tmp_path)
    assert "tiktoken" not in str(caught.value)


def test_a_device_without_data_is_refused():
    with pytest.raises(OptionError, match=r"'meta' is not available.*try cpu"):
        choose_device("meta")


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_pretrained_models_download_is_announced_before_it_starts(monkeypatch, caplog, is_cached):
    said = []
    monkeypatch.setattr(loading.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(loading, "try_to_load_from_cache", lambda *_, **__: "file" if is_cached else None)
    monkeypatch.setattr(loading, "_load", lambda *_, **__: said.extend(caplog.messages))
    with caplog.at_level("INFO", "pairwise_plugins"):
        loading.load_pretrained("FacebookAI/xlm-roberta-large")
    assert ("downloading FacebookAI/xlm-roberta-large (2,254 MB)" in "".join(said)) != is_cached
