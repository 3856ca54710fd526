import shutil

import pytest
import torch
import transformers

from pairwise_plugins import create_encoder, create_host
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts import load_encoder
from pairwise_plugins.hosts.transformers_export import export_transformers
from pairwise_plugins.integrations.berson.drop_in import BersonBackbone, BersonTokenizer
from pairwise_plugins.training import TrainingConfig, train

PAIR = ["first rain", "second"]


def export(model, output, overwrite=False):
    export_transformers(model, output, overwrite=overwrite, local_files_only=True)


@pytest.mark.parametrize("backbone", ["tiny_bert", "tiny_albert"])
def test_lora_is_merged_and_stock_code_loads_the_result(request, backbone, make_corpus, tmp_path):
    source, model, output = tmp_path / "source", tmp_path / "model", tmp_path / "exported"
    shutil.copytree(request.getfixturevalue(backbone), source)
    options = {"encoder": "bert", "lora_rank": 2, "light": True, "max_steps": 2, "learning_rate": 0.05}
    train(TrainingConfig(train=make_corpus(4), output=model, backbone=source, cpu=True, **options))
    export(model, output)
    stock, report = transformers.AutoModel.from_pretrained(output, output_loading_info=True)
    assert not any(report.values())
    inputs = transformers.AutoTokenizer.from_pretrained(output)(*PAIR, return_tensors="pt")
    found = stock(**inputs)
    torch.testing.assert_close(
        found.pooler_output[0], load_encoder(model, outputs=["pairs"])([PAIR]).pairs[0, 0, 1]
    )
    assert not found[0].allclose(transformers.AutoModel.from_pretrained(source)(**inputs)[0], atol=1e-2)
    torch.testing.assert_close(BersonBackbone.from_pretrained(output)(**inputs)[0], found[0])
    assert (
        inputs["input_ids"][0].tolist()
        in BersonTokenizer.from_pretrained(output).encode_plus(["<eos>".join(PAIR)])["input_ids"]
    )

    with pytest.raises(OptionError, match="not empty"):
        export(model, output)
    (output / "added_tokens.json").write_text('{"stale": 3}')
    export(model, output, overwrite=True)
    assert not (output / "added_tokens.json").exists()
    for needed in (model, source):
        with pytest.raises(OptionError, match="would replace the input"):
            export(model, needed, overwrite=True)


def test_an_ensemble_gets_a_folder_a_member(cli, tiny_bert, tiny_albert, tmp_path):
    encoder = create_encoder("ensemble", backbone=[tiny_bert, tiny_albert])
    create_host("pairwise", encoder=encoder).save(tmp_path / "model")
    command = "export", tmp_path / "model", "--to", "transformers", "--output", tmp_path / "out"
    code, _, error = cli(*command, "--float32")
    assert code == 2 and "only with --to onnx" in error and not (tmp_path / "out").exists()
    assert cli(*command)[0] == 0
    kinds = [
        transformers.AutoModel.from_pretrained(tmp_path / "out" / name).config.model_type for name in "01"
    ]
    assert kinds == ["bert", "albert"]


def test_refusals_write_nothing(tiny_bert, trained_model, tmp_path):
    create_host("pairwise", encoder=create_encoder("lstm", backbone=tiny_bert, size=4)).save(
        tmp_path / "lstm"
    )
    create_host("random").save(tmp_path / "random")
    for name in ("lstm", "random"):
        with pytest.raises(OptionError, match="no transformer"):
            export(tmp_path / name, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(OptionError, match="holds a saved model"):
        export(trained_model, tmp_path / "lstm", overwrite=True)
