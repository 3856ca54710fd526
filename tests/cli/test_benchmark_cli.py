import json
import statistics
import sys

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from pairwise_plugins.backbones import int8
from pairwise_plugins.benchmark import lora_step, measures, peers, startup
from pairwise_plugins.benchmark.run import _sample
from pairwise_plugins.benchmark.settings import PARTS, report_lines
from pairwise_plugins.data import Paragraph
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.errors import InputError
from pairwise_plugins.experiments.hardware import hardware

CPU = torch.device("cpu")


@pytest.fixture
def benchmark(cli, tmp_path, write_corpus, tiny_albert, monkeypatch):
    pytest.importorskip("sentence_transformers")
    # Otherwise the machine and its clock would choose CrossEncoder's setting.
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    monkeypatch.setitem(sys.modules, "optimum", None)
    paragraphs = [["alone"], ["first a", "second b c", "third"], ["first", "second d"], ["not", "read"]]
    corpus = write_corpus(tmp_path / "corpus.jsonl", paragraphs)
    small = ["--backbone", tiny_albert, "--encoders", "albert", "--devices", "cpu", "--paragraphs", 2]
    return lambda *arguments: cli("benchmark", corpus, *small, *arguments)


def test_every_part_is_measured_on_the_same_paragraphs_and_weights(benchmark, trained_model):
    code, output, _ = benchmark("--parts", *PARTS[:6], "--model", trained_model, "--repeats", 3, "--json")
    report = json.loads(output)
    (run,) = report["runs"]
    assert (code, run["paragraphs"], run["pairs"]) == (0, 2, 6 + 2)
    tables = {table["part"]: table for table in run["tables"]}
    assert tables.pop("peers")["rows"][0]["way"] == "CrossEncoder, float32"
    # The tiny model reads 128 tokens, so it cannot be padded to 250.
    assert {part: [row["way"] for row in table["rows"]] for part, table in tables.items()} == {
        "inference": ["ours", "CrossEncoder", "padded to 105", "matrix-multiply limit"],
        "training": ["ours", "padded to the longest", "padded to 105", "matrix-multiply limit"],
        "ordering": ["ours", "CrossEncoder"],
        "berson": ["ours", "CrossEncoder"],
        "exported": ["ours", "CrossEncoder", "ours, BERSON"],
    }
    assert tables["inference"]["largest_logit_difference"] < 1e-4
    assert 0.95 < tables["exported"]["correlation"] < 1
    assert [row["share_of_sample"] for row in tables["inference"]["rows"][:3]] == [1, 1, 4 / 8]
    assert 0 < tables["ordering"]["outside_encoder_share"] < 1
    for table in tables.values():
        rates = [2 * row["share_of_sample"] / statistics.median(row["seconds"]) for row in table["rows"]]
        assert [row["paragraphs_per_second"] for row in table["rows"]] == pytest.approx(rates)
        assert [row["ratio"] for row in table["rows"]] == pytest.approx([rate / rates[1] for rate in rates])
        assert len(table["rows"][0]["seconds"]) == 3
    assert sum(line.startswith("| ours") for line in report_lines(report)) == 6
    assert report["lora"]["paragraphs"] == 2


def test_an_exported_model_is_set_against_torch_and_float32(
    benchmark, cli, trained_model, tmp_path, monkeypatch
):
    cli("export", trained_model, "--to", "onnx", "--output", tmp_path / "fast")
    read, predict = [], peers.Peer.predict
    monkeypatch.setattr(peers.Peer, "predict", lambda *given: read.extend(given[1]) or predict(*given))
    # The real baseline takes seconds to start.
    run = startup._run
    monkeypatch.setattr(startup, "_run", lambda command: run(["-c", ""] if "-c" in command else command))
    parts = "--parts", "ordering", "startup", "accuracy", "--batch-sizes", 3, "--repeats", 2, "--threads", 2
    code, output, errors = benchmark(*parts, "--model", tmp_path / "fast", "--json")
    assert code == 0, errors
    report = json.loads(output)
    [run], [started], [accuracy] = report["runs"], report["startup"], report["accuracy"]
    _, table = run["tables"]
    assert (run["threads"], torch.get_num_threads(), table["backend"]) == (2, 1, "onnx")
    assert [row["way"] for row in table["rows"]] == ["ours", "CrossEncoder", "ours, in torch"]
    assert len(set(read[-8:])) == 8 and len(read) == 2 + 2 * 8 + 2 + 8  # after the trial, every pair once
    assert 0 < table["rows"][0]["share_of_int8_rate"] < 1
    ours, bare = started["rows"]
    assert bare["ratio"] == 1 and bare["peak_bytes"] < ours["peak_bytes"] < 200e6
    assert [row["method"] for row in accuracy["rows"]] == ["onnx", "float32"] and accuracy["paragraphs"] == 2
    assert accuracy["tau_difference"] == pytest.approx(
        accuracy["rows"][0]["tau"] - accuracy["rows"][1]["tau"]
    )
    text = "\n".join(report_lines(report))
    assert all(words in text for words in ("| ours, in torch", "| pairwise order", "| float32", "stubbed"))


@pytest.mark.parametrize(("noise", "fastest"), [(0, "bfloat16"), (100, "float32")])
def test_ratios_are_to_the_fastest_setting_that_keeps_the_scores(benchmark, monkeypatch, noise, fastest):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    clock, predict = [0.0], peers.Peer.predict

    def timed(peer, pairs):
        is_halved = peer.model.model.dtype == torch.bfloat16
        clock[0] += (1 if is_halved else 3) * len(pairs) * (1 if peer.batch_size == 4 else 2)
        return predict(peer, pairs) + is_halved * noise * (-1) ** torch.arange(len(pairs))

    def now(device):
        clock[0] += 1e-6
        return clock[0]

    monkeypatch.setattr(peers.Peer, "predict", timed)
    monkeypatch.setattr(measures, "now", now)
    code, output, errors = benchmark("--parts", "berson", "--batch-sizes", 2, 4, "--repeats", 1, "--json")
    assert code == 0, errors
    report = json.loads(output)
    trial, berson = report["runs"][0]["tables"]
    assert [(row["counts"], row["batch_size"]) for row in trial["rows"]] == [(True, 4), (not noise, 4)]
    assert [row["ratio"] for row in trial["rows"]] == pytest.approx([1, 3] if noise else [1 / 3, 1])
    assert berson["cross_encoder_setting"] == fastest
    assert berson["rows"][1]["median"] == pytest.approx(24 if noise else 8)
    assert "Not timed in OpenVINO: Using the OpenVINO backend requires" in "".join(report_lines(report))


def test_the_lora_step_alone_runs_each_precision(benchmark, monkeypatch, tiny_albert):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True})
    seen, times = {}, int8._Matrix.times

    def seconds(work, device):
        if isinstance(work, lora_step._Step):
            used, before = set(), [parameter.clone() for parameter in work.host.parameters()]
            monkeypatch.setattr(int8._Matrix, "times", lambda *given: used.add("int8") or times(*given))
            with work.host.as_next.register_forward_hook(lambda *given: used.add(given[2].dtype)):
                work()
            seen[work] = used
            assert not all(map(torch.equal, before, work.host.parameters()))
        return 2.0

    monkeypatch.setattr(measures, "seconds", seconds)
    code, output, errors = benchmark("--parts", "lora", "--repeats", 1, "--json")
    assert code == 0, errors
    report = json.loads(output)
    expected = {"float32": {torch.float32}, "int8": {"int8", torch.float32}, "bfloat16": {torch.bfloat16}}
    expected["int8+bfloat16"] = {"int8", torch.bfloat16}
    if not int8.int8_applies("cpu"):
        del expected["int8"], expected["int8+bfloat16"]
    rows = {row["method"]: row for row in report["lora"]["rows"]}
    assert dict(zip(rows, seen.values(), strict=True)) == expected and report["runs"] == []

    backbone = Backbone(tiny_albert)
    words = backbone.tokenizer.tokenize("first a second b c third first second d")
    tokens = len(words) + 2 + 5  # CLS for each paragraph, and SEP for each sentence
    operations = measures.matrix_products(backbone.model.config, CPU, torch.float32)[1]
    share = 2 * tokens * measures.operations_per_token(backbone.model.config) / operations
    for row in rows.values():
        assert (row["tokens_per_second"], row["ratio"]) == (tokens / 2, 1)
        assert (row["matrix_rate"], row["share_of_matrix_rate"]) == pytest.approx((operations / 2, share))
    assert any(line.startswith("| bfloat16") for line in report_lines(report))
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": False})
    assert "bfloat16" not in lora_step._methods()


def test_one_part_of_bert_as_a_table(benchmark, tiny_bert):
    code, output, _ = benchmark("--parts", "inference", "--backbone", tiny_bert, "--batch-sizes", 3)
    assert (code, output.count("| ours")) == (0, 1)
    assert f"backbone is {tiny_bert}, in place" in output
    assert "Medians of 5" in output and "CrossEncoder in float32, in batches of 3" in output
    assert float(output.split("at most ")[1].split(":")[0]) < 1e-4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--parts", "training", "--encoders", "joint"], "compares pair encoders"),
        (["--devices", "abacus"], "is not available"),
        (["--repeats", "0"], "above 0"),
    ],
)
def test_mistakes(benchmark, arguments, message):
    code, output, errors = benchmark(*arguments)
    assert (code, output) == (2, "")
    assert message in errors


def test_a_default_sample_is_typical_on_a_cpu_and_larger_on_a_gpu():
    corpus = [Paragraph(("word " * 20,) * size) for size in [2, 9, 4, 3, 4, 4, 5]]
    assert [len(paragraph) for paragraph in _sample(iter(corpus), CPU, None)] == [4, 4, 4]
    assert _sample(iter(corpus), CPU, 2) == corpus[:2]
    assert _sample(iter(corpus), torch.device("cuda"), None) == corpus
    with pytest.raises(InputError, match="at least two sentences"):
        _sample(iter([]), CPU, None)


def test_hardware_names_the_device_that_was_used(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: f"card {device.index}")
    assert [hardware("cuda:1"), hardware(torch.device("mps"))] == ["card 1", "Apple GPU"]
    assert hardware(CPU) not in ("", "card None", "Apple GPU")


def test_the_ways_take_turns():
    calls = []
    measures.measure({name: lambda name=name: calls.append(name) for name in "ab"}, CPU, 2)
    assert "".join(calls) == "ababab"


def test_peak_memory_counts_live_tensors_and_no_views_or_old_ones():
    old = torch.zeros(1000)

    def work():
        for _ in range(3):
            first = old + 1
            second = first.view(10, 100).add_(1) * 2
            del first, second

    assert measures.peak_bytes(work, CPU) == 2 * 4000


@pytest.mark.parametrize("folder", ["tiny_bert", "tiny_albert"])
def test_the_limit_counts_operations_as_torch_does(folder, request):
    model = Backbone(request.getfixturevalue(folder)).model.eval()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model(torch.ones(1, 7, dtype=torch.long))
    embedding = 2 * getattr(model.config, "embedding_size", 0) * model.config.hidden_size
    counted = counter.get_flop_counts()["Global"][torch.ops.aten.addmm]
    assert counted == 7 * (measures.operations_per_token(model.config) + embedding)
    work, operations = measures.matrix_products(model.config, CPU, torch.float32)
    with FlopCounterMode(display=False) as counter:
        work()
    assert counter.get_total_flops() == operations
