"""Nothing is reported to anyone. Each test starts from an empty environment, as libraries go quiet in CI."""

import shutil
import subprocess
import sys

import pytest

ORDER = """
from pairwise_plugins import Orderer
assert Orderer.from_pretrained().order(["He ate it.", "Tom baked a cake."]).indices == [1, 0]
"""
COMMAND = """
from pairwise_plugins.cli import main
assert main(["order", "../story.txt"]) == 0
"""
# As sentence-transformers or torch's exporter may, before any module of ours has asked for it.
IMPORTED_BY_ANOTHER_LIBRARY = """
import pairwise_plugins.errors
import onnxruntime
"""
HUB_HEADER = """
from huggingface_hub.utils import build_hf_headers
import pairwise_plugins
assert "torch" not in build_hf_headers()["user-agent"]
"""
NO_NETWORK = ["unshare", "--map-root-user", "--net"]


def works(*command):
    return bool(shutil.which(command[0])) and subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture
def run(root, tmp_path):
    """Runs a program in an empty home folder, without a network where possible, and lists what it left."""
    home = tmp_path / "home"
    home.mkdir()
    (tmp_path / "story.txt").write_text("He ate it. Tom baked a cake.\n")
    places = dict.fromkeys(["HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR"], str(home))
    isolated = NO_NETWORK if works(*NO_NETWORK, "true") else []

    def run(program, under=(), **variables):
        environment = places | {"PYTHONPATH": str(root), "OMP_NUM_THREADS": "1"} | variables
        command = [*isolated, *under, sys.executable, "-c", program]
        result = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return sorted(str(path.relative_to(home)) for path in home.rglob("*"))

    return run


@pytest.mark.parametrize(
    "program", [ORDER, COMMAND, IMPORTED_BY_ANOTHER_LIBRARY], ids=["python", "command", "indirect"]
)
def test_no_device_id_or_other_file_is_written(run, program):
    assert run(program) == []


def test_a_process_that_stays_opens_no_connection(run, tmp_path):
    # The reports come from native code, which Python's audit hooks do not see, after about ten seconds.
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket,connect", "-o", str(tmp_path / "calls")]
    if not works(*NO_NETWORK, *trace, "true"):
        pytest.skip("needs strace and a network namespace")
    run(ORDER + "import time; time.sleep(15)", under=trace)
    calls = (tmp_path / "calls").read_text()
    assert "exited with 0" in calls and "AF_INET" not in calls


def test_the_hub_client_is_quiet_even_if_it_was_imported_first(run):
    assert run(HUB_HEADER) == []


def test_a_users_own_setting_is_kept_and_an_empty_one_is_not(run):
    program = """
import os, pairwise_plugins
assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "0" and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
assert os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] == "0"
"""
    assert run(program, HF_HUB_DISABLE_TELEMETRY="0", ORT_DISABLE_TELEMETRY="") == []
