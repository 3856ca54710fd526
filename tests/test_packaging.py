import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pytest


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_package_is_listed(root):
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        path.parent for top in ("pairwise_plugins", "integrations") for path in (root / top).rglob("*.py")
    }
    names = {".".join(folder.relative_to(root).parts) for folder in folders}
    assert set(listed) == {
        f"pairwise_plugins.{name}" if name.startswith("integrations") else name for name in names
    }


def test_a_windows_checkout_leaves_models_and_saved_examples_as_they_are(root, tmp_path):
    exact = ["pairwise_plugins/checkpoints/pretrained/default/config.json", "tests/saved/v1/corpus.jsonl"]
    for name in (*exact, "other.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"a\nb\n")
    shutil.copy(root / ".gitattributes", tmp_path)
    for command in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=out/"]):
        run("git", "-c", "core.autocrlf=true", "-c", "core.safecrlf=false", *command, cwd=tmp_path)
    assert (tmp_path / "out/other.txt").read_bytes() == b"a\r\nb\r\n"
    assert {(tmp_path / "out" / name).read_bytes() for name in exact} == {b"a\nb\n"}


@pytest.mark.hub
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_outside_the_checkout(root, tmp_path, route):
    source, environment = tmp_path / "source", tmp_path / "environment"
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "runs", "tests")
    shutil.copytree(root, source, symlinks=True, ignore=leftovers)
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
        [package] = (tmp_path / "dist").glob("*.whl")
    else:
        author = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
            run("git", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    shutil.rmtree(source)
    # The dependencies are borrowed. A folder named in a .pth file does not bring its editable installs along.
    [site] = environment.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    program = "import pairwise_plugins.integrations.btsort as module; print(module.__file__)"
    assert run(python, "-c", program, cwd=tmp_path).startswith(str(site))
    ordered = run(
        *(environment / "bin" / "pairwise", "order", "--decoder", "topological"),
        input="He ate it.\nTom baked a cake.\n",
        cwd=tmp_path,
    )
    assert ordered == "Tom baked a cake.\nHe ate it.\n"
    assert len(list(site.glob("pairwise_plugins/checkpoints/pretrained/default/onnx-form/*"))) == 3
