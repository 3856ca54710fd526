"""The cache stays where users already have it, on every platform."""

import os

import platformdirs
import pytest
from platformdirs import macos, unix, windows

from pairwise_plugins.support.files import cache_folder


@pytest.fixture
def home(monkeypatch, tmp_path):
    for name in ("PAIRWISE_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(windows, "get_win_folder", lambda _: str(tmp_path / "AppData/Local"))
    return tmp_path


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot stand in for the others")
@pytest.mark.parametrize(
    ("platform", "usual"),
    [(unix.Unix, ".cache"), (macos.MacOS, "Library/Caches"), (windows.Windows, "AppData/Local")],
)
def test_the_folder_on_each_platform(monkeypatch, home, platform, usual):
    monkeypatch.setattr(platformdirs, "PlatformDirs", platform)
    assert cache_folder() == home / usual / "pairwise-plugins"
    monkeypatch.setenv("XDG_CACHE_HOME", "~/elsewhere")
    assert cache_folder() == home / "elsewhere/pairwise-plugins"
    monkeypatch.setenv("PAIRWISE_CACHE", "~/mine")
    assert cache_folder() == home / "mine"
    assert not list(home.iterdir())
