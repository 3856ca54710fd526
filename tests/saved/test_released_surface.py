"""What a release exported or documented keeps working: import paths, arguments, options and flags.

Each `surface-COMMIT.json` holds one release, a name a line, and is never edited. To freeze another, bring
`DOCUMENTED` up to date with its manual and run this in its checkout:

    PYTHONPATH=. python tests/saved/test_released_surface.py tests/saved/surface-COMMIT.json

| Key | Names |
|---|---|
| `pairwise_plugins.data:Paragraph.id` | something imported, or a member of it |
| `encoder:bert`, `decoder:auto`, `host:crf.encoder` | what `create_*` builds, or a member of that |
| `instance:Orderer.host` | an attribute that only an instance has |
| `pairwise order`, `pairwise order --json`, `pairwise order <1>` | a command, a flag, a positional |

Parameters are written as in Python, with defaults in JSON, and `...` for one that is no plain value.
"""

import argparse
import contextlib
import dataclasses
import functools
import importlib
import inspect
import itertools
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import tomllib
import typing
from pathlib import Path
from unittest import mock

import pytest

import pairwise_plugins

ROOT = Path(__file__).parents[2]
RELEASES = sorted(Path(__file__).parent.glob("surface-*.json"))
KINDS = ("encoder", "decoder", "host")
DEFAULT_BACKBONES = {"google-bert/bert-base-uncased": "bert", "albert/albert-base-v2": "albert"}

# These four are read only when freezing. `DOCUMENTED` is what the manual has beyond every `__all__`.
DOCUMENTED = {
    "pairwise_plugins.decoders.scores": "OrderScores",
    "pairwise_plugins.errors": "CheckpointError InputError OptionError PairwiseError RetrainingWarning "
    "TrainingError TruncationWarning",
    "pairwise_plugins.evaluation.anova": "Anova Contrast repeated_measures_anova tukey",
    "pairwise_plugins.host": "Host Prediction Stepper",
}
DOCUMENTED_ON_INSTANCES = {
    "decoder:topological": "graph",
    "decoder:topological-weighted": "graph",
    "encoder:bert": "backbone backbone.model backbone.padding_free hidden_size",
    "encoder:joint": "backbone backbone.padding_free hidden_size",
    "host:crf": "encoder",
    "host:lapata": "check_decoder explain fit history load predict save",
    "instance:Orderer": "host",
    "instance:OrderScores": "adjacency first last precedence",
}
LAUNCHERS = {
    "-m pairwise_plugins": "pairwise",
    "scripts/reproduce.py": "pairwise reproduce",
    "scripts/train.py": "pairwise train",
}
SPECIAL_METHODS = ("__call__", "__getitem__", "__iter__", "__len__")

Parameter = inspect.Parameter
NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
OUTPUTS = ("pairs", "sentences")
# The parts of an entry that must stay exactly as they were.
FIXED = ("encoder_defaults", "follows_host", "on_class", "repeats", "takes_constraints", "value")


# Describing


def is_ours(cls):
    return cls.__module__.partition(".")[0] == "pairwise_plugins"


def as_json(value):
    try:
        return json.dumps(value, sort_keys=True).replace('"', "'")
    except (TypeError, ValueError):
        return "..."


def parameters_of(function):
    """Its parameters, with the keywords behind `**options` where a `TypedDict` or a base class names them."""
    found = dict(inspect.signature(function).parameters)
    rest = next((each for each in found.values() if each.kind is Parameter.VAR_KEYWORD), None)
    if rest is None:
        return list(found.values())
    del found[rest.name]
    if typing.get_origin(rest.annotation) is typing.Unpack:
        for name in typing.get_args(rest.annotation)[0].__annotations__:
            found.setdefault(name, Parameter(name, Parameter.KEYWORD_ONLY, default=...))
        return list(found.values())
    bases = function.__mro__ if inspect.isclass(function) else ()
    for base in [base for base in bases if is_ours(base) and "__init__" in vars(base)][1:2]:
        for each in parameters_of(base):
            if each.default is not Parameter.empty:
                found.setdefault(each.name, each.replace(kind=Parameter.KEYWORD_ONLY))
    return [*found.values(), rest]


def write_parameters(parameters):
    words = []
    for each, following in itertools.zip_longest(parameters, parameters[1:]):
        if each.kind is Parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = "" if each.default is Parameter.empty else f"={as_json(each.default)}"
        words.append(stars + each.name + default)
        if each.kind is Parameter.POSITIONAL_ONLY and getattr(following, "kind", None) is not each.kind:
            words.append("/")
    return words


def field_names(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return getattr(cls, "_fields", ())


def describe_class(cls):
    bases = [base.__name__ for base in cls.__mro__[1:-1] if base.__module__ not in ("abc", "typing")]
    entry = {"bases": bases, "abstract": sorted(getattr(cls, "__abstractmethods__", ()))}
    if field_names(cls):
        entry["fields"] = write_parameters(parameters_of(cls))
    elif typing.Protocol not in cls.__bases__ and inspect.isfunction(cls.__init__):
        entry["parameters"] = write_parameters(parameters_of(cls))
    return entry


def describe_object(thing):
    if inspect.isclass(thing):
        return describe_class(thing)
    if inspect.isroutine(thing):
        return {"parameters": write_parameters(parameters_of(thing))}
    return {"keys": list(thing)} if isinstance(thing, dict) else {}


def describe_member(cls, name):
    if not hasattr(cls, name) and any(name in inspect.get_annotations(base) for base in cls.__mro__):
        return {}
    member = getattr(cls, name)
    if inspect.isfunction(member) and not isinstance(inspect.getattr_static(cls, name), staticmethod):
        return {"parameters": write_parameters(parameters_of(member)[1:])}
    if inspect.ismethod(member) or inspect.isfunction(member):
        return {"on_class": True, **describe_object(member)}
    return {} if as_json(member) == "..." else {"value": as_json(member)}


def describe_product(product):
    """The options of a registered name: its class's, with the defaults that the name gives them."""
    defaults = {each.name: each.default for each in parameters_of(type(product)) if each.kind in NAMED}
    defaults |= product.spec["options"]
    options = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    options = [each.replace(default=Parameter.empty) if each.name == "encoder" else each for each in options]
    entry = {"parameters": write_parameters(options)}
    for name in ("follows_host", "takes_constraints", "encoder_defaults"):
        if getattr(product, name, None):
            entry[name] = as_json(getattr(product, name))
    return entry


def describe_argument(action):
    counts = {None: [1, 1], "?": [0, 1], "*": [0, None], "+": [1, None], argparse.REMAINDER: [0, None]}
    entry = {"values": counts.get(action.nargs, [action.nargs, action.nargs])}
    if action.choices is not None:
        entry["choices"] = list(action.choices)
    if action.default not in (None, argparse.SUPPRESS):
        entry["default"] = json.loads(json.dumps(action.default, default=str))
    if isinstance(action, argparse._AppendAction):
        entry["repeats"] = True
    return entry


def describe_commands(parser, command="pairwise"):
    positionals, required, found = [], [], {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            required += [["COMMAND"]] * action.required
            for name, inner in action.choices.items():
                found |= describe_commands(inner, f"{command} {name}")
        elif not isinstance(action, argparse._HelpAction):
            if not action.option_strings:
                positionals.append(action.dest)
            names = action.option_strings or [f"<{len(positionals)}>"]
            found |= {f"{command} {name}": describe_argument(action) for name in names}
            if action.required and (action.option_strings or action.nargs != "*"):
                required.append(names)
    exclusive = []
    for group in parser._mutually_exclusive_groups:
        flags = sorted(name for action in group._group_actions for name in action.option_strings[:1])
        exclusive += map(list, itertools.combinations(flags, 2))
        required += [flags] * group.required
    # Each item of `required` lists arguments of which one must be given.
    return {command: {"positionals": positionals, "required": required, "exclusive": exclusive}} | found


class Tree:
    """The installed library, reached only through the paths that a release froze."""

    def __init__(self, folder):
        from pairwise_plugins.cli.program import build_parser
        from pairwise_plugins.testing import tiny_backbone

        self.folder, self.built = Path(folder), {}
        self.commands = describe_commands(build_parser())
        for name, architecture in DEFAULT_BACKBONES.items():
            tiny_backbone(self.folder / name, architecture)

    def build(self, kind, name):
        if kind == "instance":
            if name == "Orderer":
                return pairwise_plugins.Orderer(self.build("host", "crf"))
            return pkgutil.resolve_name("pairwise_plugins.decoders.scores:OrderScores")(first=[0, 1])
        create = getattr(pairwise_plugins, f"create_{kind}")
        # Tiny folders with the default backbones' names stand in for them, and no other is downloaded.
        with contextlib.chdir(self.folder), mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", True):
            if kind != "host" or name == "lapata":
                return create(name)
            return create(name, encoder=pairwise_plugins.create_encoder("bert", outputs=OUTPUTS))

    def describe(self, key):
        """The entry for `key` as things stand. It raises if there is no such thing."""
        if ":" not in key:
            return self.commands[key]
        place, path = key.split(":")
        name, *members = path.split(".")
        if place in (*KINDS, "instance"):
            if (place, name) not in self.built:
                self.built[place, name] = self.build(place, name)
            if not members:
                return describe_product(self.built[place, name])
            return describe_object(functools.reduce(getattr, members, self.built[place, name]))
        thing = getattr(importlib.import_module(place), name)
        return describe_member(thing, *members) if members else describe_object(thing)


def public_names():
    names = {module: listed.split() for module, listed in DOCUMENTED.items()}
    package = Path(pairwise_plugins.__file__).parent
    for folder, _, files in os.walk(package, followlinks=True):
        for file in (Path(folder, name) for name in files if name.endswith(".py")):
            if "__all__" in file.read_text(encoding="utf-8"):
                parts = file.relative_to(package.parent).with_suffix("").parts
                module = ".".join(parts).removesuffix(".__init__")
                names.setdefault(module, []).extend(getattr(importlib.import_module(module), "__all__", ()))
    return [f"{module}:{name}" for module in sorted(names) for name in sorted(set(names[module]))]


def public_members(cls, frozen):
    """Its own, and those of its bases that are not frozen under their own names."""
    owners = [base for base in cls.__mro__ if base is cls or (is_ours(base) and base not in frozen)]
    names = {name for owner in owners for name in (*vars(owner), *inspect.get_annotations(owner))}
    names -= set(field_names(cls))
    return sorted(name for name in names if name in SPECIAL_METHODS or not name.startswith(("_", "test_")))


def describe_release(tree):
    """Everything to freeze."""
    things = {key: pkgutil.resolve_name(key) for key in public_names()}
    frozen = [thing for thing in things.values() if inspect.isclass(thing)]
    surface, seen = {}, []
    for key, thing in things.items():
        surface[key] = tree.describe(key)
        if inspect.isclass(thing):
            private = {base.__name__ for base in thing.__mro__ if is_ours(base) and base not in frozen}
            surface[key]["bases"] = [name for name in surface[key]["bases"] if name not in private]
            members = [] if thing in seen else [f"{key}.{name}" for name in public_members(thing, frozen)]
            surface |= {member: tree.describe(member) for member in members}
            seen.append(thing)
    keys = [f"{kind}:{name}" for kind in KINDS for name in getattr(pairwise_plugins, f"list_{kind}s")()]
    keys += [f"{owner}.{name}" for owner, names in DOCUMENTED_ON_INSTANCES.items() for name in names.split()]
    surface |= {key: tree.describe(key) for key in sorted(keys)} | tree.commands
    optional = ("abstract", "bases", "exclusive", "positionals", "required")
    return {
        "entry point groups": {f"pairwise_plugins.{kind}s": kind for kind in KINDS},
        "launchers": LAUNCHERS,
        "names": {
            key: {part: value for part, value in entry.items() if value or part not in optional}
            for key, entry in surface.items()
        },
    }


def write_release(release):
    sections = []
    for title, entries in release.items():
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(entry)}" for key, entry in entries.items())
        sections.append(f" {json.dumps(title)}: {{\n{lines}\n }}")
    return "{\n" + ",\n".join(sections) + "\n}\n"


# Comparing


class Slot(typing.NamedTuple):
    position: int | None
    by_keyword: bool
    default: str


def read_parameters(words):
    slots, position = {}, 0
    for index, word in enumerate(words):
        if word.startswith("*"):
            position = None
        elif word != "/":
            name, _, default = word.partition("=")
            slots[name] = Slot(position, "/" not in words[index:], default)
            position = None if position is None else position + 1
    return slots, {word[: word.count("*")] for word in words if word.startswith("*") and word != "*"}


def parameter_breaks(old_words, new_words):
    (old, old_stars), (new, new_stars) = read_parameters(old_words), read_parameters(new_words)
    yield from (f"no longer takes {stars}arguments" for stars in old_stars - new_stars)
    for name, was in old.items():
        now = new.get(name)
        if now is None:
            yield f"{name} is gone"
        elif was.position is not None and now.position != was.position:
            yield f"{name} has left position {was.position}"
        elif was.by_keyword and not now.by_keyword:
            yield f"{name} is no longer a keyword"
        elif was.default and not now.default:
            yield f"{name} has become required"
        elif was.default not in ("", "...", now.default):
            yield f"{name} defaults to {now.default}, not {was.default}"
    yield from (f"{name} is new and required" for name in new if name not in old and not new[name].default)


def argument_breaks(key, old, new):
    (old_least, old_most), (least, most) = old["values"], new["values"]
    is_positional = key.endswith(">")
    is_wider = least <= old_least and (most is None or (old_most is not None and most >= old_most))
    # A flag that took more values would swallow the positional after it.
    if not is_wider or (not is_positional and most != old_most):
        yield f"takes {new['values']} values, not {old['values']}"
    was, now = old.get("default"), new.get("default")
    if now != was and not (is_positional and now == ([] if was is None else [was])):
        yield f"defaults to {now!r}, not {was!r}"
    if "choices" in new and "choices" not in old:
        yield "takes only some values now"
    elif "choices" in new:
        yield from (f"the choice {each} is gone" for each in old["choices"] if each not in new["choices"])


def command_breaks(key, old, new, frozen):
    # A positional's name is never typed, so it may change, but not move.
    for index, name in enumerate(old.get("positionals", ())):
        if name in new["positionals"] and new["positionals"].index(name) != index:
            yield f"{name} has left position {index}"
    for names in new["required"]:
        if not any(set(was) <= set(names) for was in old.get("required", ())):
            yield f"{' or '.join(names)} has become required"
    for pair in new["exclusive"]:
        if pair not in old.get("exclusive", ()) and all(f"{key} {flag}" in frozen for flag in pair):
            yield f"{' and '.join(pair)} no longer go together"


def entry_breaks(key, old, new, frozen):
    for part, was in old.items():
        if part in ("parameters", "fields"):
            yield from parameter_breaks(was, new[part]) if part in new else [f"has no {part}"]
        elif part in ("bases", "keys"):
            yield from (f"{each} is not among its {part}" for each in was if each not in new.get(part, ()))
        elif part in FIXED and new.get(part) != was:
            yield f"{part} is {new.get(part)}, not {was}"
    for name in set(new.get("abstract", ())) - set(old.get("abstract", ())):
        yield f"subclasses must now write {name}"
    if "values" in old:
        yield from argument_breaks(key, old, new)
    if "required" in new:
        yield from command_breaks(key, old, new, frozen)


def breaks(frozen, describe):
    """A line for each way in which something that worked with `frozen` no longer would."""
    found = []
    for key, old in frozen.items():
        try:
            new = describe(key)
        except (ImportError, AttributeError, KeyError, pairwise_plugins.PairwiseError) as error:
            found.append(f"{key}: is gone ({error!r})")
        else:
            found += [f"{key}: {fault}" for fault in entry_breaks(key, old, new, frozen)]
    return found


# The releases


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Tree(tmp_path_factory.mktemp("surface"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def launch(*arguments, plugins=None):
    folders = [ROOT, plugins, os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, folders)))}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_first_release_is_frozen():
    assert "surface-17906cf.json" in [path.name for path in RELEASES]


def test_released_names_arguments_options_and_flags_still_work(release, tree):
    found = breaks(release["names"], tree.describe)
    assert not found, "\n".join(found)


def test_released_launchers_still_start(release):
    for launcher, command in release["launchers"].items():
        assert f"usage: {command} " in launch(*launcher.split(), "--help")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    main = pkgutil.resolve_name("pairwise_plugins.cli:main")
    assert pkgutil.resolve_name(project["scripts"]["pairwise"]) is main


def test_released_entry_point_groups_are_still_read(release, tmp_path):
    groups = release["entry point groups"]
    package = tmp_path / "outsider-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: outsider\nVersion: 1.0\n")
    points = [f"[{group}]\noutside-{kind} = outsider:Plugin\n" for group, kind in groups.items()]
    (package / "entry_points.txt").write_text("".join(points))
    program = "import sys, pairwise_plugins as p\nfor k in sys.argv[1:]: print(*getattr(p, f'list_{k}s')())"
    lines = launch("-c", program, *groups.values(), plugins=tmp_path).splitlines()
    for kind, line in zip(groups.values(), lines, strict=True):
        assert f"outside-{kind}" in line.split()


# The comparison itself


def changes(old, new):
    return "\n".join(breaks({"name": describe_object(old)}, lambda key: describe_object(new)))


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        (lambda a, b=1, d=0, *, e=0, c="x": None, None),
        (lambda a=0, b=1, c="x": None, None),
        (lambda a, b=1: None, "c is gone"),
        (lambda z, b=1, *, c="x": None, "a is gone"),
        (lambda a, d=0, b=1, *, c="x": None, "b has left position 1"),
        (lambda a, *, b=1, c="x": None, "b has left position 1"),
        (lambda a, /, b=1, *, c="x": None, "a is no longer a keyword"),
        (lambda a, b, *, c="x": None, "b has become required"),
        (lambda a, b=2, *, c="x": None, "b defaults to 2, not 1"),
        (lambda a, b=1, *, c="x", d: None, "d is new and required"),
        (3, "has no parameters"),
    ],
)
def test_a_function_may_only_gain_optional_parameters(new, fault):
    found = changes(lambda a, b=1, *, c="x": None, new)
    assert fault in found if fault else not found


def test_a_class_keeps_its_fields_and_bases():
    record = functools.partial(dataclasses.make_dataclass, "Record")
    assert not changes(record(["a", "b"]), record(["a", "b", ("c", int, 0)]))
    assert "a has left position 0" in changes(record(["a", "b"]), record(["b", "a"]))
    assert "ValueError is not among" in changes(type("E", (ValueError,), {}), type("E", (Exception,), {}))


@pytest.mark.parametrize(
    "key",
    [
        "pairwise_plugins.gone:Orderer",
        "pairwise_plugins:Orderer.gone",
        "decoder:gone",
        "pairwise order --gone",
    ],
)
def test_a_missing_name_is_a_break(tree, key):
    [fault] = breaks({key: {}}, tree.describe)
    assert fault.startswith(f"{key}: is gone")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"file": {"nargs": "+"}, "--new": {}, "--kind": {"choices": "abc", "default": "a"}}, None),
        ({"--kind": {"choices": "a", "default": "a"}}, "the choice b is gone"),
        ({"--kind": {"choices": "ab", "default": "b"}}, "defaults to 'b', not 'a'"),
        ({"--limit": {"required": True}}, "--limit has become required"),
        ({"--limit": {"nargs": "+"}}, "--limit: takes [1, None] values"),
        ({"--limit": {"action": "store_true"}}, "--limit: takes [0, 0] values"),
        ({"other": {}}, "<2> has become required"),
    ],
)
def test_a_command_may_only_accept_more(change, fault):
    def commands(arguments):
        parser = argparse.ArgumentParser()
        command = parser.add_subparsers().add_parser("run")
        for name, settings in arguments.items():
            command.add_argument(name, **settings)
        return describe_commands(parser)

    old = {"file": {}, "--limit": {}, "--kind": {"choices": "ab", "default": "a"}}
    found = "\n".join(breaks(commands(old), commands(old | change).__getitem__))
    assert fault in found if fault else not found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        text = write_release(describe_release(Tree(scratch)))
    with Path(sys.argv[1]).open("x", encoding="utf-8") as output:
        output.write(text)
