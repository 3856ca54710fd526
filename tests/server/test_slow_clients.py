"""A client that stops halfway holds neither a connection nor the server's exit."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from pairwise_plugins.server import limits

HEAD = b"POST /order HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
UNFINISHED = {
    "nothing": b"",
    "headers": HEAD,
    "body": HEAD + b'Content-Length: 99\r\n\r\n{"text": ',
    "chunks": HEAD + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
    "second request": HEALTH + HEAD + b"Content-Length: 99\r\n\r\n{",
}


@pytest.fixture
def impatient(serve, monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_SECONDS", 1.0)
    return serve()


def opened(port, start):
    client = socket.create_connection(("127.0.0.1", port), timeout=60)
    client.sendall(start)
    return client


def answers(client):
    """How many answers come before the server closes the connection."""
    with client, client.makefile("rb") as stream:
        return stream.read().count(b"HTTP/1.1 ")


def test_an_unfinished_request_is_dropped(impatient, caplog):
    clients = [opened(impatient.port, start) for start in UNFINISHED.values()]
    assert list(map(answers, clients)) == [0, 0, 0, 0, 1]
    assert impatient("/health").status == 200 and not caplog.messages


def test_a_trickle_does_not_extend_the_time(impatient):
    with opened(impatient.port, HEAD + b"X-Slow: ") as client, pytest.raises(ConnectionError):
        for _ in range(600):
            client.sendall(b"x")
            time.sleep(0.1)


def test_a_client_that_takes_no_answers_is_dropped(impatient):
    request = b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with opened(impatient.port, b"") as client, pytest.raises(ConnectionError):
        for _ in range(10_000):
            client.sendall(request * 100)


def test_the_model_may_take_longer_than_a_client(impatient, host):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(impatient, "/order", {"sentences": ["wait 2", "go 1"]})
        assert host.held.acquire(timeout=60)
        assert answers(opened(impatient.port, HEAD)) == 0  # so the time has passed
        host.go.set()
        assert running.result().content["indices"] == [1, 0]


def test_costly_markdown_is_refused(serve):
    found = serve()("/order", body=json.dumps({"text": "# Title\n\nLook " + "[x](" * 40_000}))
    assert found.status == 422 and "the limit is 100,000 steps" in found.content["detail"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_sigterm_does_not_wait_for_unfinished_requests(root, connect):
    pytest.importorskip("fastapi")
    program = "import sys; from pairwise_plugins.server import limits; limits.CLIENT_SECONDS = 3600\n"
    program += "from pairwise_plugins.cli import main; sys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", program, "serve", "--port=0", "--model=tests/saved/onnx-v1"]
    with (
        subprocess.Popen(command, cwd=root, text=True, stderr=subprocess.PIPE) as server,
        ExitStack() as stack,
    ):
        stack.callback(server.kill)
        port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stderr.readline())[1])
        for start in UNFINISHED.values():
            stack.enter_context(opened(port, start))
        assert connect(port)("/health").status == 200
        server.terminate()
        assert (server.communicate(timeout=60)[1], server.returncode) == ("", -signal.SIGTERM)
