"""`pairwise btsort`"""

import argparse
import math
import re

from pairwise_plugins.checkpoints.format import CHECKPOINT_ENTRIES
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.inputs import files_read, pretrained_files
from pairwise_plugins.integrations.btsort.pairs import Document, Row, as_documents
from pairwise_plugins.integrations.btsort.predict import predict
from pairwise_plugins.integrations.btsort.prepare import SPLITS, prepare
from pairwise_plugins.integrations.btsort.sort import score_results
from pairwise_plugins.integrations.btsort.tsv import holds_pairs, read_documents, write_rows
from pairwise_plugins.support.outputs import check_inputs_kept, open_output, output_file
from pairwise_plugins.views.scores import format_report
from pairwise_plugins.views.terminal import json_line, printable, progress, show, tell, warn

_PREDICTIONS = "test_results.tsv"


def add_parser(commands: shared.Commands) -> None:
    """Declare the command and its four subcommands."""
    summary = "read and write B-TSort's files and checkpoints"
    parser = commands.add_parser("btsort", help=summary, description=summary)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (_add_prepare, _add_predict, _add_import, _add_sort):
        add(subcommands)


def _add_prepare(commands: shared.Commands) -> None:
    summary = "write train.tsv, dev.tsv and test.tsv from corpora"
    parser = shared.add_command(commands, "prepare", _run_prepare, summary)
    for split, name in SPLITS.items():
        parser.add_argument(f"--{split}", metavar="FILE", help=f"the corpus or hub data set for {name}.tsv")
    shared.add_output_folder_arguments(parser)
    shared.add_format_argument(parser)
    shared.add_limit_argument(parser)
    _add_seed(parser, "the directions of the test pairs")


def _run_prepare(arguments: argparse.Namespace) -> None:
    corpora = {split: source for split in SPLITS if (source := getattr(arguments, split)) is not None}
    if not corpora:
        raise OptionError("there is nothing to prepare; pass --train, --validation or --test")
    names = [f"{SPLITS[split]}.tsv" for split in corpora]
    check_inputs_kept(arguments.output, names, files_read(corpora.values()))
    loaded = {split: _corpus(source, split, arguments) for split, source in corpora.items()}
    paths = prepare(loaded, arguments.output, seed=arguments.seed, overwrite=arguments.overwrite)
    tell(f"wrote {', '.join(map(str, paths))}")


def _corpus(source: str, split: str, arguments: argparse.Namespace) -> list[Paragraph]:
    """Paragraphs to make pairs of. A file that already holds pairs is read only with `--format`."""
    options = shared.reading_options(arguments)
    corpus = load_corpus(source, split=split, limit=arguments.limit, **options)
    # A stream shows what it holds only once it has been read.
    if arguments.format is None and (holds_pairs(source) or any(map(_was_pairs, corpus[:1]))):
        raise InputError(f"{source} holds B-TSort's pairs, not paragraphs; to read it, pass --format btsort")
    short = sum(len(paragraph) < 2 for paragraph in corpus)
    if short == len(corpus):
        raise InputError(f"{source} has no paragraph of two sentences; in plain text, give each its own line")
    if short:
        warn(f"{source}: paragraphs left out for having no pair: {short} of {len(corpus)}")
    return corpus


def _add_predict(commands: shared.Commands) -> None:
    parser = shared.add_command(commands, "predict", _run_predict, "write a test_results.tsv with any model")
    parser.add_argument("file", metavar="FILE", help="a test.tsv, a corpus file or a hub data set")
    shared.add_output_file_arguments(parser, _PREDICTIONS)
    shared.add_format_argument(parser)
    shared.add_model_arguments(parser)
    parser.add_argument(
        "--one-way", action="store_true", help="judge a row by P(A,B) alone, as the authors' classifier does"
    )
    shared.add_limit_argument(parser)
    _add_seed(parser, "the directions of a corpus's pairs, and the shuffles")


def _run_predict(arguments: argparse.Namespace) -> None:
    inputs = files_read([arguments.file], [arguments.model])
    target = output_file(arguments.output, _PREDICTIONS, inputs=inputs, overwrite=arguments.overwrite)
    documents = _documents(arguments)
    orderer = shared.chosen_orderer(arguments, "auto")
    judged = predict(orderer, documents, one_way=arguments.one_way, seed=arguments.seed)
    with open_output(target) as stream:
        for document in progress(judged, len(documents)):
            write_rows(stream, map(_for_terminal, document.rows()) if stream.isatty() else document.rows())
    if target != "-":
        tell(f"wrote {target}")


def _documents(arguments: argparse.Namespace) -> list[Document]:
    """A test.tsv keeps its own rows; of any other file, rows are made."""
    if arguments.format == "btsort" or (arguments.format is None and holds_pairs(arguments.file)):
        options = shared.reading_options(arguments)
        options.pop("format", None)
        if others := sorted(options.keys() - {"encoding", "on_error"}):
            flag = "--" + others[0].replace("_", "-")
            raise OptionError(f"{flag} does not apply to a test.tsv, whose rows are all kept as they are")
        return read_documents(arguments.file, verdicts=False, **options)[: arguments.limit]
    return list(as_documents(_corpus(arguments.file, "test", arguments), arguments.seed))


def _was_pairs(paragraph: Paragraph) -> bool:
    """Whether the paragraph has the id that a test.tsv would give it."""
    pattern = rf"\w+-{len(paragraph)}-{math.comb(len(paragraph), 2)}"
    return re.fullmatch(pattern, str(paragraph.id)) is not None


def _for_terminal(row: Row) -> Row:
    return tuple(printable(str(cell)) for cell in row)


def _add_import(commands: shared.Commands) -> None:
    summary = "convert a checkpoint of the authors' classifier"
    parser = shared.add_command(commands, "import", _run_import, summary)
    parser.add_argument(
        "folder", type=shared.path, metavar="DIR", help="a folder with config.json and the weights"
    )
    shared.add_output_folder_arguments(parser)
    parser.add_argument(
        "--tokenizer",
        help="a folder or hub id (default: the one in DIR, or else google-bert/bert-base-uncased)",
    )
    parser.add_argument(
        "--max-seq-length", type=shared.positive, metavar="N", help="the most tokens in a pair (default: 105)"
    )
    parser.add_argument("--local-files-only", action="store_true", help="never use the network")


def _run_import(arguments: argparse.Namespace) -> None:
    from pairwise_plugins.integrations.btsort.classifier import import_classifier  # needs torch

    inputs = pretrained_files(arguments.folder, arguments.tokenizer)
    check_inputs_kept(arguments.output, CHECKPOINT_ENTRIES, inputs)
    import_classifier(
        arguments.folder,
        arguments.output,
        tokenizer=arguments.tokenizer,
        max_length=arguments.max_seq_length,
        overwrite=arguments.overwrite,
        local_files_only=arguments.local_files_only,
    )
    tell(f"wrote {arguments.output}")


def _add_sort(commands: shared.Commands) -> None:
    parser = shared.add_command(commands, "sort", _run_sort, "score a test_results.tsv with any decoder")
    parser.add_argument("file", metavar="FILE", help="a test_results.tsv, or - for standard input")
    shared.add_text_arguments(parser)
    shared.add_decoder_arguments(parser, default="topological")
    _add_seed(parser, "the numbering of the sentences")
    parser.add_argument(
        "--gold-numbering",
        action="store_true",
        help="number the sentences by gold position, as the authors' script does; this inflates the figures",
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")


def _run_sort(arguments: argparse.Namespace) -> None:
    decoder = shared.chosen_decoder(arguments)
    report = score_results(
        arguments.file,
        decoder,
        seed=arguments.seed,
        gold_numbering=arguments.gold_numbering,
        **shared.reading_options(arguments),
    )
    show(json_line(report) if arguments.json else format_report(report))


def _add_seed(parser: argparse.ArgumentParser, purpose: str) -> None:
    usage = f"for {purpose} (default: 0)"
    parser.add_argument("--seed", type=shared.non_negative, default=0, metavar="N", help=usage)
