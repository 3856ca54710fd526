"""Real servers on loopback, around a host that needs no model."""

import hashlib
import json
import re
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.host import Scores
from pairwise_plugins.onnx_backend.first_use import FirstUse

PATIENCE = 60


class NumberHost:
    """Prefers the sentences' numbers to rise. A text with the word "wait" is held until `go` is set."""

    def __init__(self, strength=3.0):
        self.strength, self.read = strength, []
        self.held, self.go = threading.Semaphore(0), threading.Event()

    def score_paragraphs(self, paragraphs):
        return [self.score(paragraph.sentences) for paragraph in paragraphs]

    def score(self, sentences):
        self.read.append(sentences)
        if any("wait" in sentence for sentence in sentences):
            self.held.release()
            assert self.go.wait(PATIENCE)
        numbers = np.array([int(re.search(r"\d+", f"{sentence} 0")[0]) for sentence in sentences])
        margins = self.strength * np.sign(numbers - numbers[:, None])
        truncated = sum(len(sentence) > 1000 for sentence in sentences)
        return Scores(1 / (1 + np.exp(-margins)), OrderScores(precedence=margins / 2), truncated=truncated)


class SkilledHost(NumberHost):
    """Also finds any zebra unrelated, and prefers falling numbers if the context says "down"."""

    reads_context = True

    def score_paragraphs(self, paragraphs):
        found = []
        for text in paragraphs:
            scores = NumberHost(-3.0 if "down" in (text.context or "") else 3.0).score(text.sentences)
            chances = [0.9 if "zebra" in sentence else 0.02 for sentence in text.sentences]
            found.append(replace(scores, unrelated=np.array(chances)))
        return found


@pytest.fixture
def skilled(monkeypatch):
    """An orderer on `SkilledHost`, which the commands load too."""
    orderer = Orderer(SkilledHost())
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    return orderer


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def __call__(self, path, record=None, *, body=None, method=None, **headers):
        body = body if record is None else json.dumps(record)
        headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        content = json.loads(text) if text and "json" in response.getheader("Content-Type", "") else text
        return SimpleNamespace(status=response.status, headers=response.headers, content=content)


@pytest.fixture
def connect():
    return Client


@pytest.fixture
def host():
    return NumberHost()


class FakeLoader:
    """The catalogue's models as hosts that prefer falling numbers. Only `default` is on the machine."""

    def __init__(self):
        self.loaded, self.missing = [], {"large", "multilingual"}
        #: Called with each model and its `on_progress`, before that model is loaded.
        self.prepare = lambda model, on_progress: None

    def first_use(self, model):
        return FirstUse(model.download_megabytes, True) if model.name in self.missing else FirstUse()

    def load(self, model, on_progress):
        self.prepare(model, on_progress)
        self.loaded.append(model.name)
        return as_catalogue_model(NumberHost(-3.0), model)


def as_catalogue_model(host, model):
    return SimpleNamespace(
        scorer=host,
        decoder=Orderer(host).decoder,
        calibration=None,
        signature_name=f"{model.name}#0",
        catalog_entry=model,
    )


@pytest.fixture
def loader():
    return FakeLoader()


@pytest.fixture
def default_model(host):
    """`host`, under the name of the catalogue's default. Keywords change its entry."""
    return lambda **changes: as_catalogue_model(host, replace(pretrained_model("default"), **changes))


@pytest.fixture
def serve(host, loader):
    """Starts a server, and gives its client, which can also `stop` it."""
    pytest.importorskip("fastapi")
    from pairwise_plugins.server.app import create_app
    from pairwise_plugins.server.listening import create_server, listen
    from pairwise_plugins.server.models import Models

    def start(orderer=None, *, loader=loader, is_chosen=False, port=0, **options):
        listener = stack.enter_context(listen("127.0.0.1", port))
        client = Client(listener.getsockname()[1])
        models = Models(orderer or Orderer(host), loader, is_chosen=is_chosen)
        server = create_server(create_app(models, **options))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()

        def stop():
            server.should_exit = True
            thread.join(PATIENCE)

        client.stop = stop
        stack.callback(stop)
        return client

    with ExitStack() as stack:
        yield start
        host.go.set()


class StandInHub(BaseHTTPRequestHandler):
    """Serves the server's `files` for any model. It holds back half of the weights until `go` is set."""

    def do_HEAD(self):
        content = self.server.files.get(self.path.rpartition("/")[2])
        status = self.server.refusal or (404 if content is None else 200)
        self.send_response(status)
        self.send_header("X-Repo-Commit", self.server.commit)
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        content = content if status == 200 else b""
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(content[: len(content) // 2])
            if self.path.endswith(".safetensors"):
                self.server.go.wait(PATIENCE)
                if self.server.refusal:
                    return
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A machine with empty caches, whose hub is a stand-in on loopback. Set `refusal` to break it."""
    from huggingface_hub import constants

    server = ThreadingHTTPServer(("127.0.0.1", 0), StandInHub)
    server.files, server.refusal, server.go = {}, None, threading.Event()
    server.commit = open_checkpoint("large").backbones[0]["source"].partition("@")[2]
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("PAIRWISE_CACHE", str(tmp_path / "converted"))
    for name, value in {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "DOWNLOAD_CHUNK_SIZE": 10**6,
    }.items():
        monkeypatch.setattr(constants, name, value)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.go.set()
    server.shutdown()
    server.server_close()
