"""What the benchmark is asked to measure, and how its report reads. Nothing here needs torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pairwise_plugins.views import terminal

#: These need no CrossEncoder.
CPU_PARTS = ("lora", "startup", "accuracy")
PARTS = ("inference", "training", "ordering", "berson", "exported", *CPU_PARTS)
OURS, CROSS_ENCODER, LIMIT = "ours", "CrossEncoder", "matrix-multiply limit"
#: A setting keeps the model's accuracy if its logits correlate this well with those in float32.
LEAST_CORRELATION = 0.99
_LORA_CAPTION = (
    "A LoRA step (rank {rank}) of joint in crf on {backbone}, on {hardware} (CPU threads: {threads}): "
    "{paragraphs} paragraphs, {tokens:,} tokens."
)
_ACCURACY_CAPTION = (
    "The accuracy of {name} on {paragraphs:,} paragraphs: {same_orders:.1%} of the orders are the same, "
    "and tau differs by {tau_difference:+.4f} (standard error {standard_error:.4f})."
)


@dataclass(frozen=True)
class Settings:
    """The options of `pairwise benchmark`. An empty or absent one is chosen to suit the device."""

    encoders: Sequence[str] = ("albert", "bert")
    backbone: str | None = None
    model: Sequence[str] = ()
    threads: Sequence[int] = ()
    devices: Sequence[str] = ()
    # `accuracy` needs paragraphs in their true order and a model with an ONNX form.
    parts: Sequence[str] = PARTS[:-1]
    paragraphs: int | None = None
    batch_sizes: Sequence[int] = ()
    repeats: int = 5

    @property
    def models(self) -> list[str | None]:
        """None is the default model."""
        return [*self.model] or [None]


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
            yield from _speed_table(table)
    if step := report.get("lora"):
        yield from ("", _LORA_CAPTION.format(**step), "")
        rows = [["Method", "Tokens a second", "Ratio", "Matrix rate, GFLOP/s", "Share of it"]]
        for row in step["rows"]:
            speed, ratio = f"{row['tokens_per_second']:,.0f}", f"{row['ratio']:.2f}"
            limit, share = f"{row['matrix_rate'] / 1e9:,.0f}", f"{row['share_of_matrix_rate']:.0%}"
            rows.append([row["method"], speed, ratio, limit, share])
        yield from terminal.table(rows, "<>>>>", markdown=True).splitlines()
    for found in report.get("startup", ()):
        yield from ("", f"Starting, and ordering {found['sentences']} sentences with {_name(found)}:", "")
        rows = [["Command", "Seconds", "Ratio", "Peak MB"]]
        for row in found["rows"]:
            rows.append([row["command"], f"{row['median']:.2f}", f"{row['ratio']:.2f}", _megabytes(row)])
        yield from terminal.table(rows, "<>>>", markdown=True).splitlines()
    for found in report.get("accuracy", ()):
        yield from ("", _ACCURACY_CAPTION.format(name=_name(found), **found), "")
        rows = [["Method", "tau", "Calibration error, orders", "Calibration error, sentences"]]
        for row in found["rows"]:
            rows.append([row["method"], *(f"{row[key]:.4f}" for key in ("tau", "ece", "sentence_ece"))])
        yield from terminal.table(rows, "<>>>", markdown=True).splitlines()


def _speed_table(table: dict[str, Any]) -> Iterator[str]:
    rows = [["Method", "Paragraphs a second", "Ratio", *_details(table["part"], table["rows"][0])]]
    for row in table["rows"]:
        rate = row["paragraphs_per_second"]
        speed = f"{rate:,.0f}" if rate >= 100 else f"{rate:#.3g}"
        rows.append([row["way"], speed, f"{row['ratio']:.2f}", *_details(table["part"], row).values()])
    yield from terminal.table(rows, "<".ljust(len(rows[0]), ">"), markdown=True).splitlines()
    for setting, cause in table.get("not_timed", {}).items():
        yield from ("", f"Not timed in {setting}: {cause.rstrip('.')}.")


def _details(part: str, row: dict[str, Any]) -> dict[str, str]:
    """A row's further cells, by heading."""
    if part == "peers":
        counts = "yes" if row["counts"] else "no"
        return {"Batch": str(row["batch_size"]), "Correlation": f"{row['correlation']:.4f}", "Counts": counts}
    if part == "ordering":
        share = row.get("share_of_int8_rate")
        return {"Of the int8 rate": f"{share:.0%}" if share else ""}
    return {} if part == "exported" else {"Peak MB": _megabytes(row)}


def _megabytes(row: dict[str, Any]) -> str:
    return "" if row["peak_bytes"] is None else f"{row['peak_bytes'] / 1e6:,.0f}"


def _name(found: dict[str, Any]) -> str:
    return found["model"] or "the default model"


def _caption(table: dict[str, Any]) -> str:
    encoder = table["encoder"]
    if table["part"] == "training":
        return f"A training step of {encoder}, on {table['pairs_in_a_step']} pairs:"
    if table["part"] == "peers":
        rule = f"one counts if its logits correlate at least {LEAST_CORRELATION} with those in float32"
        return f"CrossEncoder's settings, with {encoder}; {rule}; all ratios are to the fastest that counts:"
    setting, batch_size = table["cross_encoder_setting"], table["cross_encoder_batch_size"]
    other = f"CrossEncoder in {setting}, in batches of {batch_size}"
    if table["part"] == "exported":
        agreement = f"our logits correlate {table['correlation']:.4f} with those in float32"
        return f"The same work: ordering with {encoder} exported in int8; {agreement}; {other}:"
    if table["part"] == "inference":
        agreement = f"logits differ by at most {table['largest_logit_difference']:.1e}"
        return f"The same work: scoring all pairs with {encoder}; {other}; {agreement}:"
    outside = f"{table['outside_encoder_share']:.1%} of torch's time is outside the encoder"
    if table["part"] == "berson":
        return f"Ordering with BERSON's beam 16; {outside}; {encoder} {other}:"
    rate = f"; the int8 rate is {table['int8_rate'] / 1e9:,.0f} GOP/s" if table["int8_rate"] else ""
    stubbed = f"{table['outside_encoder_seconds'] * 1e6:,.0f} microseconds a paragraph with it stubbed"
    model = f"{table['paragraphs']} paragraphs with {_name(table)} in {table['backend']}"
    return f"Ordering {model}, against all pairs by {encoder} {other}; {outside} ({stubbed}){rate}:"
