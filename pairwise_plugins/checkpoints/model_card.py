"""The README.md that is generated into every checkpoint."""

import json
import re
from typing import Any


def render_model_card(config: dict[str, Any]) -> str:
    """Markdown for a checkpoint's config: what the model is, how to load it and how it was trained."""
    lines = [
        "---",
        "library_name: pairwise-plugins",
        "tags: [sentence-ordering]",
        "---",
        "",
        "# A sentence-ordering model",
        "",
        f"- Host: {_code(config['host']['name'])}",
    ]
    if config["encoder"]:
        lines.append(f"- Encoder: {_code(config['encoder']['name'])}")
    lines += [f"- Backbone: {_code(backbone['source'])}" for backbone in config["backbones"]]
    lines += [
        "- Form: light; the backbone is fetched on first use" if config["light"] else "- Form: complete",
        "",
        "```python",
        "from pairwise_plugins import Orderer",
        "",
        'orderer = Orderer.from_pretrained("this/folder")',
        'orderer.order(["He ate it.", "Tom baked a cake."]).sentences',
        "```",
    ]
    for number, run in enumerate(config["history"], 1):
        lines += ["", "## Training" if len(config["history"]) == 1 else f"## Training, stage {number}", ""]
        if run.get("notes"):
            # The trainer's author wrote these as Markdown, for this page.
            lines += [str(run["notes"]).strip(), ""]
        facts = {key: value for key, value in run.items() if key != "notes"}
        lines += ["```json", json.dumps(facts, indent=2), "```"]
    if config.get("calibration"):
        lines += ["", "## Calibration", "", "```json", json.dumps(config["calibration"], indent=2), "```"]
    return "\n".join(lines) + "\n"


def _code(text: str) -> str:
    """A code span that no backtick or line break in `text` can end early."""
    text = " ".join(text.split())
    longest = max(map(len, re.findall("`+", text)), default=0)
    return f"{'`' * (longest + 1)} {text} {'`' * (longest + 1)}" if longest else f"`{text}`"
