import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pairwise_plugins.cli.program import build_parser

# Each pass of the model waits for a line on standard input.
HELD_SERVER = """
import sys
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.cli import main

def held(self, paragraphs, score=OnnxModel.score_paragraphs):
    print("torch" in sys.modules, flush=True)
    input()
    return score(self, paragraphs)

OnnxModel.score_paragraphs = held
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_sigterm_lets_a_running_request_finish(root, connect):
    pytest.importorskip("fastapi")
    command = [sys.executable, "-c", HELD_SERVER, "serve", "--port=0", "--model=tests/saved/onnx-v1"]
    command += ["--allow-host=box.test", "--allow-origin=https://site.test/"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=root, text=True, **pipes) as server, ThreadPoolExecutor(1) as pool:
        try:
            ask = connect(int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stderr.readline())[1]))
            assert (
                ask("/health", Host="box.test", Origin="https://site.test").content["models"][0] == "onnx-v1"
            )
            assert "--allow-origin" in ask("/health", Origin="https://other.test").content["detail"]
            running = pool.submit(ask, "/order", {"sentences": ["first", "second"]})
            assert server.stdout.readline() == "False\n"
            server.terminate()
            with pytest.raises(ConnectionError):
                for _ in range(1000):
                    ask("/health")
                    time.sleep(0.05)
            assert not running.done()
            assert server.communicate("\n", timeout=60) == ("", "")
            assert (running.result().status, server.returncode) == (200, -signal.SIGTERM)
        finally:
            server.kill()


def test_the_defaults_are_loopback_and_nothing_else():
    found = build_parser(["serve"]).parse_args(["serve"])
    assert (found.host, found.port, found.allow_host, found.allow_origin) == ("127.0.0.1", 8000, [], [])


def test_mistakes_are_reported_before_a_model_loads(cli):
    pytest.importorskip("fastapi")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, cause in [
            (["--port", taken.getsockname()[1]], "cannot listen on 127.0.0.1"),
            (["--port", 70000], "cannot listen"),
            (["--allow-host", "box.test:80"], "no port"),
            (["--allow-origin", "site.test"], "https://"),
        ]:
            code, _, message = cli("serve", "--model", "missing", *flags)
            assert code == 2 and cause in message


def test_without_the_extra_help_works_and_serve_says_what_to_install(root):
    program = "import sys; sys.modules['fastapi'] = None; from pairwise_plugins.cli import main, program\n"
    program += "print(program.build_parser().format_help()); sys.exit(main(['serve']))"
    done = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert done.returncode == 2 and "serve a web UI" in done.stdout
    assert "pip install '.[serve]'" in done.stderr and done.stderr.count("\n") == 1
