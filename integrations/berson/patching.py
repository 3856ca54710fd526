"""The changes that a copy of the authors' code needs to run on today's torch, and to take any encoder."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from pairwise_plugins.errors import InputError
from pairwise_plugins.support.files import StrPath, publish, staging_folder

_SUBFOLDER = "examples_original"
_SCRIPT = "run_glue.py"


class Insert(NamedTuple):
    """Put the line `new` above the one line that starts with `anchor`, with the same indentation."""

    anchor: str
    new: str

    def applied(self, lines: list[str]) -> list[str]:
        """The lines with this change. A `LookupError` says why it cannot be made."""
        if any(line.strip() == self.new for line in lines):
            return lines
        found = [at for at, line in enumerate(lines) if line.lstrip().startswith(self.anchor)]
        if len(found) != 1:
            raise LookupError(f"{len(found) or 'no'} lines that start with `{self.anchor}`")
        line = lines[found[0]]
        indentation, ending = line[: line.index(self.anchor)], "\r\n" if line.endswith("\r\n") else "\n"
        return [*lines[: found[0]], indentation + self.new + ending, *lines[found[0] :]]


class Replace(NamedTuple):
    """Replace `anchor` by `new` in every line that is not a comment."""

    anchor: str
    new: str
    #: False if a copy without the anchor is fine as it is.
    required: bool = True

    def applied(self, lines: list[str]) -> list[str]:
        """The lines with this change. A `LookupError` says why it cannot be made."""
        changed = [line if _is_comment(line) else line.replace(self.anchor, self.new) for line in lines]
        if self.required and not any(self.new in line for line in changed if not _is_comment(line)):
            raise LookupError(f"no line with `{self.anchor}`")
        return changed


# Each file works with or without the changes to those after it, so even a crash leaves nothing broken.
CHANGES: dict[str, list[Insert | Replace]] = {
    "transformers_step/generator.py": [
        # Dividing integer tensors no longer rounds down.
        Replace("nbest_ix / prob", "nbest_ix // prob"),
    ],
    "transformers_step/modeling_bert.py": [
        # A mask must now be boolean.
        Replace("masked_fill_(mask, ", "masked_fill_(mask.bool(), "),
        # These read a GPU's number from the last character of the device's name.
        Replace(".to(int(cuda[-1]))", ".to(cuda)", required=False),
        Replace(".cuda(int(cuda[-1]))", ".to(cuda)", required=False),
        # A paragraph of one sentence made the loss 0/0, and with it every weight.
        Replace("(num_sen.float() + 1e-20 - 1)", "(num_sen.float() - 1).clamp(min=1)"),
    ],
    "transformers_step/tokenization_utils.py": [
        # torch no longer loads a cache with NumPy's integers in it. A new suffix below passes over old ones.
        Replace("list(np.argsort(shuffled_index))", "np.argsort(shuffled_index).tolist()"),
    ],
    _SCRIPT: [
        Insert("logger = logging.getLogger(", "import json"),
        Insert(
            "logger = logging.getLogger(",
            "from pairwise_plugins.integrations.berson.any_encoder import choose_classes",
        ),
        Insert(
            "args = parser.parse_args(",
            'parser.add_argument("--encoder", help="An encoder of pairwise-plugins, in place of BERT.")',
        ),
        Insert(
            "args = parser.parse_args(",
            'parser.add_argument("--encoder_options", type=json.loads, default={}, help="A JSON object.")',
        ),
        Insert("args.device = device", "args.cuda_ip = str(device)"),
        Insert(
            "config = config_class.from_pretrained(",
            "model_class, tokenizer_class = choose_classes(model_class, tokenizer_class, args)",
        ),
        Insert(
            "if os.path.exists(cached_features_file)",
            'cached_features_file += getattr(tokenizer, "cache_suffix", "_ids")',
        ),
        # As released, reloading a model and evaluating it each lack an argument.
        Replace(
            "model_class.from_pretrained(args.output_dir)",
            "model_class.from_pretrained(args.output_dir, args=args)",
        ),
        Replace(
            "model_class.from_pretrained(checkpoint)", "model_class.from_pretrained(checkpoint, args=args)"
        ),
        Replace(
            "evaluate(args, model, ",
            "evaluate(args, load_and_cache_examples(args, args.task_name, tokenizer, evaluate=True), model, ",
        ),
    ],
}


def patch_code(folder: StrPath) -> list[Path]:
    """Change a copy of the authors' code in place, and give the files that changed: none on a second call.

    Args:
        folder: Their repository, or the folder in it that holds `run_glue.py`.

    Raises:
        InputError: A file or a line was not found. The message names them all, and no file is changed.
    """
    root = Path(folder).expanduser()
    code = next((place for place in (root, root / _SUBFOLDER) if (place / _SCRIPT).is_file()), None)
    if code is None:
        raise InputError(
            f"{root} has no {_SCRIPT} or {_SUBFOLDER}/{_SCRIPT}; name a copy of the authors' code"
        )
    contents: dict[Path, bytes] = {}
    faults = []
    for name, changes in CHANGES.items():
        path = code / name
        if not path.is_file():
            faults.append(f"{name} is missing")
            continue
        # Latin-1 gives back every byte as it was, whatever the file's encoding.
        lines = before = [line.decode("latin-1") for line in path.read_bytes().splitlines(keepends=True)]
        for change in changes:
            try:
                lines = change.applied(lines)
            except LookupError as fault:
                faults.append(f"{name} has {fault}")
        if lines != before:
            contents[path] = "".join(lines).encode("latin-1")
    if faults:
        raise InputError(f"nothing in {code} was changed: {'; '.join(dict.fromkeys(faults))}")
    _write_all(contents)
    return list(contents)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _write_all(contents: dict[Path, bytes]) -> None:
    """No file is replaced until all the new ones are on disk."""
    with ExitStack() as stack:
        moves = []
        for path, content in contents.items():
            target = path.resolve()
            staged = stack.enter_context(staging_folder(target.parent)) / target.name
            staged.write_bytes(content)
            moves.append((staged, target))
        publish(moves)
