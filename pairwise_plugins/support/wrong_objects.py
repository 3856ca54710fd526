"""The error for an object of the wrong kind. Classes are told by name, so that none is imported."""

from pathlib import PurePath

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.options import is_json

_MODEL_LIBRARIES = ("transformers", "sentence_transformers", "peft")
_AS_BACKBONE = (
    "to train on it, give its hub id or saved folder as the backbone: "
    "create_host('pairwise', encoder=create_encoder('bert', backbone=...))"
)


def wrong_object(wanted: str, given: object, *, if_name: str = "") -> OptionError:
    """Says what is `wanted`, what was `given` instead, and how to get from the one to the other.

    Args:
        wanted: The start of the sentence, such as "Orderer takes a host".
        given: What came instead.
        if_name: The advice if that is a string or a path.
    """
    bases = type(given).__mro__
    names = {base.__name__ for base in bases}
    # A model's repr is hundreds of lines long.
    what, advice = f"an object of type {type(given).__name__}", ""
    if isinstance(given, str | PurePath):
        what, advice = repr(str(given)), if_name
    elif is_json(given):
        what = repr(given)
    elif isinstance(given, type):
        what = f"the class {given.__name__}"
    elif "PairEncoder" in names:
        what = f"an encoder ({type(given).__name__})"
        advice = "a model around it comes from create_host('pairwise', encoder=...), and then needs training"
    elif "NeuralHost" in names:
        what, advice = f"a host ({type(given).__name__})", "its encoder is host.encoder"
    elif "Orderer" in names:
        advice = "its model is orderer.host"
    elif any(base.__module__.partition(".")[0] in _MODEL_LIBRARIES for base in bases):
        advice = _AS_BACKBONE
    message = f"{wanted}, not {what}"
    return OptionError(f"{message}; {advice}" if advice else message)
