"""`pairwise train`"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoints.format import CHECKPOINT_ENTRIES
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.inputs import files_read, pretrained_files
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.launch import current_launch
from pairwise_plugins.support.outputs import check_inputs_kept, keeping_modes
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import read_config_file
from pairwise_plugins.training.folder import LOG_FILE, STATE_FILE
from pairwise_plugins.training.mixture import corpus_entry
from pairwise_plugins.views.scores import format_report
from pairwise_plugins.views.terminal import printable, show


def add_parser(commands: shared.Commands) -> None:
    """Declare the command, with a flag for each field of `TrainingConfig`."""
    summary = "train a model on paragraphs that are in their true order"
    parser = shared.add_command(commands, "train", run, summary)
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument("--config", metavar="FILE", help="options in TOML, YAML or JSON; flags override them")
    for option in fields(TrainingConfig):
        _add_flag(parser, option)


def _add_flag(parser: argparse.ArgumentParser, option: Field[Any]) -> None:
    rules = option.metadata
    flag = "--" + option.name.replace("_", "-")
    settings: dict[str, Any] = {"dest": option.name, "help": rules["help"]}
    if rules["kind"] is bool:
        settings["action"] = argparse.BooleanOptionalAction
    elif rules["kind"] is dict:
        flag = flag.removesuffix("s")
        settings |= {"action": "append", "type": shared.key_value, "metavar": "KEY=VALUE"}
    else:
        settings["choices"] = rules.get("choices")
        settings["metavar"] = {int: "N", float: "X"}.get(rules["kind"])
        if rules.get("many"):
            settings |= {"action": "extend", "nargs": "+"}
        elif option.default is not None:
            settings["help"] += f" (default: {option.default})"
    parser.add_argument(flag, **settings)


def run(arguments: argparse.Namespace) -> None:
    """Train, and say what was kept."""
    options = read_config_file(arguments.config) if "config" in arguments else {}
    if "init_encoder" in arguments:
        # The flag overrides the file's choice of encoder, unless that is to wrap it.
        options.pop("backbone", None)
        if options.get("encoder") != "global":
            options.pop("encoder", None)
    for option in fields(TrainingConfig):
        if option.name in arguments:
            value, earlier = getattr(arguments, option.name), options.get(option.name)
            if option.metadata["kind"] is dict:
                value = (earlier if isinstance(earlier, dict) else {}) | dict(value)
            options[option.name] = value
    config = TrainingConfig(**options)
    replaced = (*CHECKPOINT_ENTRIES, STATE_FILE, LOG_FILE) if config.overwrite else ()
    check_inputs_kept(config.folder, replaced, _inputs(config, vars(arguments).get("config")))
    with keeping_modes(config.folder, replaced):
        result = train(config)

    if "torch" in sys.modules:  # otherwise the host fitted itself, and there is no group to leave
        from pairwise_plugins.training.processes import leave_process_group

        leave_process_group()
    if current_launch().rank == 0:
        step = f" of step {result.kept_step} of {result.steps}" if result.steps else ""
        show(f"{printable(str(result.output))} holds the model{step}")
        if result.validation is not None:
            show(format_report(result.validation))


def _inputs(config: TrainingConfig, config_file: str | None) -> Iterator[StrPath]:
    sources = (corpus_entry(given).corpus for given in (*config.train, *config.validation))
    corpora = [Path(config.data_dir or "", Path(one).expanduser()) for one in sources if isinstance(one, str)]
    yield from files_read(corpora, filter(None, (config.init, config.init_encoder)))
    yield from pretrained_files(*config.backbone)
    yield from filter(None, [config_file])
