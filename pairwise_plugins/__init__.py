"""Put sentences in order. Importing this package does not import torch."""

import importlib.util

from pairwise_plugins.support.telemetry import switch_off_telemetry

# Here, because every way into the package passes this line before it imports another library.
switch_off_telemetry()

# The names load at their first use, so that the command is ready for Ctrl-C before anything slow is imported.
TYPE_CHECKING = False  # type checkers take this for true; importing it from typing would take time
if TYPE_CHECKING:
    from pairwise_plugins.checkpoints.catalog import list_models
    from pairwise_plugins.errors import InputError, OptionError, PairwiseError
    from pairwise_plugins.orderer import Orderer, Ordering
    from pairwise_plugins.reading.units import read_document, split_sentences
    from pairwise_plugins.registry import (
        create_decoder,
        create_encoder,
        create_host,
        list_decoders,
        list_encoders,
        list_hosts,
        register_decoder,
        register_encoder,
        register_host,
    )
    from pairwise_plugins.version import __version__
else:
    # Each name of `__all__` is looked for in these, in turn.
    _EXPORTING_MODULES = ("version", "errors", "registry", "checkpoints.catalog", "reading.units", "orderer")

    def __getattr__(name: str) -> object:
        for module in _EXPORTING_MODULES if name in __all__ else ():
            if name in (found := vars(importlib.import_module(f"{__name__}.{module}"))):
                return found[name]
        # `pairwise_plugins.errors` and the like need no import of their own.
        if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"{__name__}.{name}"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "InputError",
    "OptionError",
    "Orderer",
    "Ordering",
    "PairwiseError",
    "__version__",
    "create_decoder",
    "create_encoder",
    "create_host",
    "list_decoders",
    "list_encoders",
    "list_hosts",
    "list_models",
    "read_document",
    "register_decoder",
    "register_encoder",
    "register_host",
    "split_sentences",
]
