"""What the benchmark is asked to measure, and how its report reads. Nothing here needs torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pairwise_plugins.views import terminal

PARTS = ("inference", "training", "ordering", "berson", "lora")
OURS, CROSS_ENCODER, LIMIT = "ours", "CrossEncoder", "matrix-multiply limit"
_LORA_CAPTION = (
    "A LoRA step (rank {rank}) of joint in crf on {backbone}, on {hardware} (CPU threads: {threads}): "
    "{paragraphs} paragraphs, {tokens:,} tokens."
)


@dataclass(frozen=True)
class Settings:
    """The options of `pairwise benchmark`. An empty or absent one is chosen to suit the device."""

    encoders: Sequence[str] = ("albert", "bert")
    backbone: str | None = None
    model: str | None = None
    devices: Sequence[str] = ()
    parts: Sequence[str] = PARTS
    paragraphs: int | None = None
    batch_sizes: Sequence[int] = ()
    repeats: int = 5


def report_lines(report: dict[str, Any]) -> Iterator[str]:
    """The report as Markdown."""
    versions = ", ".join(f"{library} {number}" for library, number in report["versions"].items())
    yield f"Medians of {report['repeats']}; {versions}."
    if (backbone := report.get("backbone")) and report["runs"]:
        yield f"The pair encoders' backbone is {backbone}, in place of their own."
    for run in report["runs"]:
        machine = "{hardware} ({device}, {dtype}, CPU threads: {threads})".format(**run)
        yield from ("", f"{machine}: {run['paragraphs']} paragraphs, {run['pairs']} pairs.")
        for table in run["tables"]:
            yield from ("", _caption(table), "")
            rows = [["Method", "Paragraphs a second", "Ratio", "Peak MB"]]
            for row in table["rows"]:
                rate = row["paragraphs_per_second"]
                speed = f"{rate:,.0f}" if rate >= 100 else f"{rate:#.3g}"
                peak = "" if row["peak_bytes"] is None else f"{row['peak_bytes'] / 1e6:,.0f}"
                rows.append([row["way"], speed, f"{row['ratio']:.2f}", peak])
            yield from terminal.table(rows, "<>>>", markdown=True).splitlines()
    if step := report.get("lora"):
        yield from ("", _LORA_CAPTION.format(**step), "")
        rows = [["Method", "Tokens a second", "Ratio", "Matrix rate, GFLOP/s", "Share of it"]]
        for row in step["rows"]:
            speed, ratio = f"{row['tokens_per_second']:,.0f}", f"{row['ratio']:.2f}"
            limit, share = f"{row['matrix_rate'] / 1e9:,.0f}", f"{row['share_of_matrix_rate']:.0%}"
            rows.append([row["method"], speed, ratio, limit, share])
        yield from terminal.table(rows, "<>>>>", markdown=True).splitlines()


def _caption(table: dict[str, Any]) -> str:
    encoder = table["encoder"]
    if table["part"] == "training":
        return f"A training step of {encoder}, on {table['pairs_in_a_step']} pairs:"
    other = f"CrossEncoder in batches of {table['cross_encoder_batch_size']}"
    if table["part"] == "inference":
        difference = table["largest_logit_difference"]
        return f"Scoring all pairs with {encoder}; {other}; logits differ by at most {difference:.1e}:"
    model = "BERSON's beam 16" if table["part"] == "berson" else table["model"] or "the default model"
    return f"Ordering with {model} (decoding: {table['decoding_share']:.1%} of the time); {encoder} {other}:"
