"""A whole `pairwise order` process, against one that only imports torch."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pairwise_plugins.data import Paragraph
from pairwise_plugins.errors import PairwiseError

# A child inherits its parent's peak memory, so a small process starts the measured one. Windows reports none.
_TIMER = """
import json, subprocess, sys, time
started = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
seconds, peak = time.perf_counter() - started, None
if sys.platform != "win32":
    import resource
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak]))
sys.exit(code)
"""


def measure_startup(paragraph: Paragraph, model: str | None, repeats: int) -> dict[str, Any]:
    """The two commands take turns, after a warm-up that fills the disk cache and converts the model."""
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "paragraph.txt")
        text.write_text(
            "".join(f"{' '.join(one.split())}\n" for one in paragraph.sentences), encoding="utf-8"
        )
        order = ["-m", "pairwise_plugins", "order", str(text), *(["--model", model] if model else [])]
        commands = {"pairwise order": order, "import torch": ["-c", "import torch"]}
        turns = [{name: _run(command) for name, command in commands.items()} for _ in range(1 + repeats)][1:]
    times = {name: [turn[name][0] for turn in turns] for name in commands}
    rows = [
        {
            "command": name,
            "seconds": seconds,
            "median": statistics.median(seconds),
            "ratio": statistics.median(seconds) / statistics.median(times["import torch"]),
            "peak_bytes": turns[-1][name][1],
        }
        for name, seconds in times.items()
    ]
    return {"model": model, "sentences": len(paragraph), "rows": rows}


def _run(arguments: list[str]) -> Any:
    python = sys.executable
    result = subprocess.run([python, "-c", _TIMER, python, *arguments], capture_output=True, text=True)
    if result.returncode:
        raise PairwiseError(f"the timed command failed: {result.stderr.strip().rpartition(chr(10))[2]}")
    return json.loads(result.stdout)
