"""Switching off the usage reports that our dependencies send by default."""

import os
import sys


def switch_off_telemetry() -> None:
    """Set each library's opt-out, for this process and its children. A value that the user set is kept."""
    # ONNX Runtime reads this only while it is imported, which other libraries may do before we need it.
    _set_default("ORT_DISABLE_TELEMETRY", "1")
    # These two copy the variable into a constant on import, so one that is already imported is told directly.
    if _set_default("HF_HUB_DISABLE_TELEMETRY", "1"):
        _set_if_imported("huggingface_hub.constants", "HF_HUB_DISABLE_TELEMETRY", True)
    if _set_default("HF_UPDATE_DOWNLOAD_COUNTS", "0"):
        _set_if_imported("datasets.config", "HF_UPDATE_DOWNLOAD_COUNTS", False)


def _set_default(variable: str, value: str) -> bool:
    """Set an environment variable that is missing or empty, and say whether it was."""
    if os.environ.get(variable):
        return False
    os.environ[variable] = value
    return True


def _set_if_imported(module: str, name: str, value: bool) -> None:
    if module in sys.modules:
        setattr(sys.modules[module], name, value)
