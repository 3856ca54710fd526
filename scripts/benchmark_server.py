"""Load `pairwise serve` with 16 clients on loopback, and set it against the library. See docs/server.md."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import islice
from queue import SimpleQueue
from typing import Any

import psutil

from pairwise_plugins import Orderer
from pairwise_plugins.cli.arguments import positive
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.views.terminal import table

CLIENTS = 16
Record = dict[str, Any]


def distinct_records(corpus: str) -> Iterator[Record]:
    """No text comes twice, or the server would answer from its cache."""
    seen = set()
    for paragraph in read_paragraphs(corpus):
        if len(paragraph) > 1 and (key := frozenset(paragraph.sentences)) not in seen:
            seen.add(key)
            yield {"id": len(seen), "sentences": list(paragraph.sentences)}


@contextmanager
def serving(model: str) -> Iterator[tuple[psutil.Process, int]]:
    """A server in a process of its own, and its port."""
    flags = ["--port=0", "--device=cpu", f"--model={model}"]
    command = [sys.executable, "-m", "pairwise_plugins", "serve", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                if found := re.search(r"serving at \S+:(\d+)/", line):
                    break
                sys.stderr.write(line)
            else:
                sys.exit("the server did not start")
            yield psutil.Process(server.pid), int(found[1])
        finally:
            server.terminate()
            sys.stderr.write(server.communicate()[1])


def from_library(orderer: Orderer, records: list[Record]) -> list[Record]:
    """In batches, which is the library's fastest way."""
    return [ordering.to_dict() for ordering in orderer.order_many(records)]


def from_server(port: int, records: list[Record]) -> list[Record | None]:
    """Each client keeps its connection, and asks again as soon as it has an answer. None is an error."""
    waiting: SimpleQueue[Record | None] = SimpleQueue()
    for record in [*records, *[None] * CLIENTS]:
        waiting.put(record)
    answers = {}

    def client(_: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
            for record in iter(waiting.get, None):
                try:
                    body = json.dumps(record).encode()
                    connection.request("POST", "/order", body, {"Content-Type": "application/json"})
                    response = connection.getresponse()
                    answer = response.read()
                    answers[record["id"]] = json.loads(answer) if response.status == 200 else None
                except (OSError, HTTPException):
                    connection.close()

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    return [answers.get(record["id"]) for record in records]


def timed(work: Callable[[], Any], process: psutil.Process) -> tuple[Any, float, float]:
    """The result, and its seconds on the wall clock and on the CPU of `process`."""
    wall, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    return work(), time.perf_counter() - wall, sum(process.cpu_times()[:2]) - cpu


def main(argv: list[str] | None = None) -> int:
    """Print a table of the rounds. The exit code is 1 if any request failed or any answer differed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default="default")
    parser.add_argument("--rounds", type=positive, default=10, help="after one to warm up (default: 10)")
    parser.add_argument("--paragraphs", type=positive, default=256, help="in a round (default: 256)")
    arguments = parser.parse_args(argv)
    size, needed = arguments.paragraphs, arguments.paragraphs * (arguments.rounds + 1)
    records = list(islice(distinct_records(arguments.corpus), needed))
    if len(records) < needed:
        parser.error(f"the rounds need {needed} different paragraphs, and the corpus has {len(records)}")

    orderer = Orderer.from_pretrained(arguments.model, device="cpu")
    rows = [["Round", "Library a second", "Server a second", "Share", "Share by CPU time", "Server's MB"]]
    shares, errors, different = [], 0, 0
    with serving(arguments.model) as (server, port):
        for number in range(arguments.rounds + 1):
            part = records[number * size :][:size]
            expected, own_wall, own_cpu = timed(partial(from_library, orderer, part), psutil.Process())
            found, wall, cpu = timed(partial(from_server, port, part), server)
            errors += found.count(None)
            different += sum(one not in (None, other) for one, other in zip(found, expected, strict=True))
            if number:
                shares.append(own_wall / wall)
                rates = [f"{size / own_wall:.1f}", f"{size / wall:.1f}", f"{shares[-1]:.0%}"]
                by_cpu = f"{own_cpu / cpu:.0%}" if cpu else ""
                rows.append([str(number), *rates, by_cpu, f"{server.memory_info().rss / 1e6:.0f}"])
    print(table(rows, ">>>>>>", markdown=True))
    print(
        f"\n{needed} requests from {CLIENTS} clients: {errors} errors, {different} answers unlike the "
        f"library's in series; the median share of its rate is {statistics.median(shares):.0%}."
    )
    return int(bool(errors or different))


if __name__ == "__main__":
    # Held to one thread, the library would leave a core idle that the server uses.
    os.environ.pop("OMP_NUM_THREADS", None)
    sys.exit(main())
