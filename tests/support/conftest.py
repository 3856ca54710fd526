import pytest

from pairwise_plugins.support import control_groups


@pytest.fixture
def control_files(tmp_path, monkeypatch):
    """Writes the files of control groups. `own` names the groups of this process."""
    monkeypatch.setattr(control_groups, "_CGROUPS", tmp_path)
    monkeypatch.setattr(control_groups, "_OWN_CGROUPS", tmp_path / "own")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}")

    return write
