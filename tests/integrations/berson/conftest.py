import json

import pytest
import torch
import transformers
from safetensors.torch import save_file

from pairwise_plugins import create_host
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.integrations.berson.host import BersonHost

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "rain", "fell", "birds", "sang", "we", "left"]


@pytest.fixture(scope="session")
def make_host(tiny_bert):
    """A BERSON in evaluation mode, with weights large enough for every term to matter."""

    def make(encoder="bert", backbone=tiny_bert, **options):
        torch.manual_seed(0)
        built = create_with_defaults(encoder, {"backbone": backbone}, BersonHost.encoder_defaults)
        host = create_host("berson", encoder=built, **options)
        with torch.no_grad():
            for name, parameter in host.named_parameters():
                if ".backbone." not in name:
                    parameter.add_(0.3 * torch.randn_like(parameter))
        return host.eval()

    return make


@pytest.fixture(scope="session")
def authors_weights():
    """Random weights under the authors' names, and the config.json that goes with them."""

    def make(size=16, backbone_layers=1, layers=2, feed_forward=40, pieces=PIECES):
        torch.manual_seed(0)
        config = {
            "vocab_size": len(pieces),
            "hidden_size": size,
            "num_hidden_layers": backbone_layers,
            "num_attention_heads": 2,
            "intermediate_size": 20,
            "max_position_embeddings": 80,
            "type_vocab_size": 2,
        }
        bert = transformers.BertModel(transformers.BertConfig(**config), add_pooling_layer=False)
        shapes = {f"bert.{name}": tensor.shape for name, tensor in bert.state_dict().items()}
        shapes |= {f"decoder.{name}": t.shape for name, t in torch.nn.LSTM(size, size).state_dict().items()}
        shapes |= {"pw_k.weight": (size, 4 * size + 8), "two_level_encoder.linear_in_2.weight": (1, size)}
        with_bias = {
            "classifier": (1, size),
            "key_linear": (size, 2 * size),
            "query_linear": (size, size),
            "tanh_linear": (1, size),
            "encoder.layer_norm": (size,),
            "two_level_encoder.sentence_tran": (size, size),
            "two_level_encoder.sentence_tran_2": (1, size),
            **{f"two_level_encoder.{head}_relationship": (2, size) for head in ("pairwise", "h1", "h2")},
        }
        for number in range(layers):
            layer = f"encoder.transformer_inter.{number}"
            for part in ("linear_query", "linear_keys", "linear_values", "final_linear"):
                with_bias[f"{layer}.self_attn.{part}"] = (size, size)
            with_bias[f"{layer}.layer_norm"] = with_bias[f"{layer}.feed_forward.layer_norm"] = (size,)
            with_bias[f"{layer}.feed_forward.w_1"] = (feed_forward, size)
            with_bias[f"{layer}.feed_forward.w_2"] = (size, feed_forward)
        for name, shape in with_bias.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return {name: 0.5 * torch.randn(shape) for name, shape in shapes.items()}, config

    return make


@pytest.fixture
def authors_folder(tmp_path):
    """Saves what `authors_weights` made as the authors' code would."""

    def write(weights, config, pieces=PIECES, file="pytorch_model.bin"):
        folder = tmp_path / "theirs"
        folder.mkdir(exist_ok=True)
        (torch.save if file.endswith(".bin") else save_file)(weights, folder / file)
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "vocab.txt").write_text("\n".join(pieces) + "\n", encoding="utf-8")
        (folder / "training_args.bin").write_text("not readable as a pickle")
        return folder

    return write
