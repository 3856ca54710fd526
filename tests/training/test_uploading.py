"""Pushing to the hub, with its real client and a stand-in for it on the loopback interface."""

import base64
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import ModelCard, constants

from pairwise_plugins import Orderer
from pairwise_plugins.errors import CheckpointError, TrainingError
from pairwise_plugins.training import loop, push_to_hub

TOKEN = "hf_for_the_stand_in"


class Handler(BaseHTTPRequestHandler):
    """The token may write under `me/`, and read `other/model`."""

    def do_GET(self):
        parts = self.path.partition("?")[0].strip("/").split("/")
        repo, action = "/".join(parts[2:4]), parts[4:5]
        if repo not in self.server.repos:
            self.reply(404)
        elif action == ["auth-check"]:
            self.reply(200 if self.may_write(repo) else 403)
        elif action == ["tree"]:
            files = self.server.repos[repo]
            self.reply(200, [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files])
        else:
            self.reply(200, {"id": repo})

    def do_POST(self):
        body, parts = self.rfile.read(int(self.headers["Content-Length"])), self.path.strip("/").split("/")
        if self.path == "/api/validate-yaml":
            is_known = ModelCard(json.loads(body)["content"]).data.license in (
                "mit",
                "apache-2.0",
                "other",
                "unknown",
            )
            self.reply(*(200, {}) if is_known else (400, {"errors": [{"message": "no such license"}]}))
        elif self.path == "/api/repos/create":
            self.create(json.loads(body))
        elif parts[4] == "preupload":
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            self.reply(200, {"files": [{"path": one["path"], **modes} for one in json.loads(body)["files"]]})
        else:
            self.commit("/".join(parts[2:4]), body)

    def create(self, request):
        repo = f"{request['organization'] or 'me'}/{request['name']}"
        if not self.may_write(repo):
            return self.reply(403)
        code = 409 if repo in self.server.repos else 200
        self.server.repos.setdefault(repo, {})
        self.server.visibility.setdefault(repo, request["visibility"])
        self.reply(code, {"url": f"{constants.ENDPOINT}/{repo}"})

    def commit(self, repo, body):
        if self.server.is_full or not self.may_write(repo):
            return self.reply(400, {"error": "no room"})
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.server.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del self.server.repos[repo][line["value"]["path"]]
        self.reply(200, {"commitUrl": f"{constants.ENDPOINT}/{repo}/commit/1", "commitOid": "1"})

    def may_write(self, repo):
        return repo.startswith("me/") and self.headers["Authorization"] == f"Bearer {TOKEN}"

    def reply(self, code, content=None):
        body = json.dumps({} if content is None else content).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.repos, server.visibility, server.is_full = {"other/model": {}}, {}, False
    monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    resolve = socket.getaddrinfo

    def only_the_stand_in(host, port, *arguments, **options):
        assert (host, port) == server.server_address
        return resolve(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_stand_in)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def downloaded(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_the_model_arrives_without_state_data_or_paths_and_orders_alike(
    hub, cli, tmp_path, monkeypatch, tiny_bert, tiny_albert, make_corpus, write_corpus
):
    monkeypatch.chdir(tmp_path)
    home = tmp_path / "José's  secret"
    # Two backbones whose folders have one name must stay apart.
    backbones = [
        shutil.copytree(one, home / str(at) / "base") for at, one in enumerate((tiny_bert, tiny_albert))
    ]
    train = write_corpus(home / "train.jsonl", make_corpus(6))
    validation = write_corpus(f"{home.name}/dev.jsonl", make_corpus(3, seed=1))
    common = ["train", "--train", train, "--validation", validation, "--max-steps", 1, "--cpu"]
    assert cli(*common, "--encoder", "ensemble", "--backbone", *backbones, "--output", home / "first")[0] == 0
    output = home / "second"
    output.mkdir()
    shutil.copy(train, output / "mine.jsonl")
    options = ["--init", home / "first", "--output", output, "--overwrite", "--license", "mit"]
    code, out, err = cli(*common, *options, "--push-to-hub", "orderer")
    assert code == 0, err
    assert f"pushed to {constants.ENDPOINT}/me/orderer" in out and hub.visibility == {"me/orderer": "private"}

    files = hub.repos["me/orderer"]
    assert {name.split("/")[0] for name in files} == {
        "config.json",
        "model.safetensors",
        "README.md",
        "backbones",
    }
    assert b"secret" in (output / "config.json").read_bytes()
    for name, content in files.items():
        assert b"secret" not in content and tmp_path.parent.name.encode() not in content, name
    card = ModelCard(files["README.md"].decode())
    assert card.data.license == "mit" and 'from_pretrained("me/orderer")' in card.text
    assert {one.dataset_name for one in card.data.eval_results} == {"dev.jsonl"}
    [text] = make_corpus(1, seed=2)
    expected = Orderer.from_pretrained(output).order(text, confidence=True)
    shutil.rmtree(home)
    copy = Orderer.from_pretrained(downloaded(files, tmp_path / "copy"))
    assert copy.order(text, confidence=True).to_dict() == expected.to_dict()


def test_an_orderer_pushes_itself(hub, run, tmp_path, make_corpus):
    orderer = Orderer.from_pretrained(run(max_steps=1).folder)
    assert orderer.push_to_hub("m", private=False, license="mit") == f"{constants.ENDPOINT}/me/m"
    files = hub.repos["me/m"]
    assert (
        hub.visibility == {"me/m": "public"} and ModelCard(files["README.md"].decode()).data.license == "mit"
    )
    copy = Orderer.from_pretrained(downloaded(files, tmp_path / "copy"))
    [text] = make_corpus(1, seed=2)
    assert copy.order(text, confidence=True).to_dict() == orderer.order(text, confidence=True).to_dict()


def test_a_push_replaces_the_earlier_model_and_keeps_an_edited_card(hub, run, tiny_bert):
    hub.repos["me/m"] = {"backbones/1/config.json": b"", "onnx-form/model.onnx": b"", "paper.pdf": b""}
    folder = run(max_steps=1).folder
    with (folder / "README.md").open("a") as card:
        card.write("\nMy own words.\n")
    push_to_hub(folder, "me/m", license="apache-2.0")
    files = hub.repos["me/m"]
    assert "paper.pdf" in files and not {"backbones/1/config.json", "onnx-form/model.onnx"} & set(files)
    card = files["README.md"].decode()
    assert "My own words." in card and "license: apache-2.0" in card
    assert tiny_bert in (folder / "README.md").read_text() and tiny_bert not in card


def test_a_light_model_keeps_its_hub_backbone_and_its_onnx_form(hub):
    push_to_hub("default", "me/m", private=False)
    config = json.loads(hub.repos["me/m"]["config.json"])
    assert config["backbones"][0]["source"].startswith("albert/albert-base-v2@")
    assert "onnx-form/model.onnx" in hub.repos["me/m"] and hub.visibility["me/m"] == "public"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"push_to_hub": "other/model"}, "write token"),
        ({"push_to_hub": "other/new"}, "write token"),
        ({"push_to_hub": "a/b/c"}, "Repo id must be"),
        ({"license": "mine"}, "no such license"),
        ({"lora_rank": 2, "light": True}, "needs its backbone's folder"),
    ],
)
def test_what_cannot_be_pushed_is_refused_before_training(hub, run, tmp_path, monkeypatch, options, cause):
    monkeypatch.setattr(loop.Trainer, "run", None)
    with pytest.raises(CheckpointError, match=cause):
        run(**{"push_to_hub": "me/m"} | options)
    assert list(hub.repos) == ["other/model"] and not (tmp_path / "run").exists()


def test_a_failed_upload_keeps_the_model_and_resuming_repeats_it(hub, run):
    hub.is_full = True
    with pytest.raises(TrainingError, match=r"holds the trained model, but cannot push to me/m: .*no room"):
        run(max_steps=2, push_to_hub="me/m")
    hub.is_full = False
    done = run(max_steps=2, push_to_hub="me/m", resume=True)
    assert done.column("train", "step") == [1, 2]
    assert hub.repos["me/m"]["model.safetensors"] == (done.folder / "model.safetensors").read_bytes()


def test_a_host_that_fits_itself_is_checked_and_pushed_too(hub, cli, tmp_path, make_corpus, write_corpus):
    corpus = write_corpus(tmp_path / "train.jsonl", make_corpus(3))
    command = ["train", "--host", "random", "--train", corpus, "--output", tmp_path / "run", "--push-to-hub"]
    assert cli(*command, "other/model")[0] == 2 and not (tmp_path / "run").exists()
    assert cli(*command, "me/m")[0] == 0
    assert set(hub.repos["me/m"]) == {"config.json", "README.md"}
