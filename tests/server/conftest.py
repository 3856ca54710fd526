"""Real servers on loopback, around a host that needs no model."""

import json
import re
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.host import Scores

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
        content = json.loads(text) if "json" in response.getheader("Content-Type", "") else text
        return SimpleNamespace(status=response.status, headers=response.headers, content=content)


@pytest.fixture
def connect():
    return Client


@pytest.fixture
def host():
    return NumberHost()


@pytest.fixture
def serve(host):
    """Starts a server, and gives its client. The catalogue's models are hosts that prefer falling numbers."""
    pytest.importorskip("fastapi")
    from pairwise_plugins.server.app import create_app
    from pairwise_plugins.server.listening import create_server, listen
    from pairwise_plugins.server.models import Models

    def start(orderer=None, load=None, **options):
        loaded = []

        def load_fake(name):
            loaded.append(name)
            return Orderer(NumberHost(-3.0))

        listener = stack.enter_context(listen("127.0.0.1", 0))
        client = Client(listener.getsockname()[1])
        client.loaded = loaded
        server = create_server(create_app(Models(orderer or Orderer(host), load or load_fake), **options))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        stack.callback(thread.join, PATIENCE)
        stack.callback(setattr, server, "should_exit", True)
        return client

    with ExitStack() as stack:
        yield start
        host.go.set()
