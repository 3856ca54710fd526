"""Rebuild a pretrained model: train its stages, calibrate it, score it, and put it into the package."""

import argparse
import json
import shutil
import tomllib
from pathlib import Path

from model_merging import merge
from model_rows import Record
from model_scores import kept_scores, markdown, measure_card, summarize
from model_skills import skills_markdown

from pairwise_plugins import Orderer, list_models
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import DEFAULT, PretrainedModel
from pairwise_plugins.checkpoints.format import (
    CARD_FILE,
    CONFIG_FILE,
    FORMAT_VERSION,
    ONNX_FOLDER,
    WEIGHTS_FILE,
    file_sha256,
)
from pairwise_plugins.checkpoints.model_card import render_model_card
from pairwise_plugins.checkpoints.writing import save_calibration
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.support.files import atomic_path, atomic_text
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import read_config_file
from pairwise_plugins.training.folder import STATE_FILE

RECIPES = Path(__file__).parent.parent / "recipes"


def stages(name: str) -> list[Path]:
    """The model's recipes, in the order in which they train."""
    return sorted((RECIPES / name).glob("[0-9]*.toml"), key=lambda path: int(path.stem))


def train_stages(name: str, corpora: Path, merges: Record) -> Path:
    """Train or resume each stage, merge it if `merges` has its number, and give the last one's folder."""
    for recipe in stages(name):
        folder = Path("runs", name, recipe.stem)
        # A model with no training state is a finished stage, such as a copy of the shipped one.
        if (folder / STATE_FILE).exists() or not (folder / CONFIG_FILE).exists():
            train(TrainingConfig(**read_config_file(recipe), data_dir=corpora, output=folder, resume=True))
        if recipe.stem in merges:
            folder = merge(folder, **merges[recipe.stem])
    return folder


def package(model: PretrainedModel, folder: Path, card: Record, split: str, results: Record) -> None:
    """Copy the weights into the package, with their calibration and their card."""
    save_calibration(folder, Calibration(**results["calibration"]))
    config = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
    config |= {"format_version": FORMAT_VERSION, "weights_sha256": file_sha256(folder / WEIGHTS_FILE)}
    # Credits can be corrected without training again.
    for run, recipe in zip(config["history"], stages(model.name), strict=True):
        run["notes"] = read_config_file(recipe)["notes"]
    fit = results["reliability"]
    scores = (
        f"## Scores\n\nThe first passages of each **{split}** split, with the decoder `auto` and the "
        f"backend `onnx` on {results['hardware']}, by `make {model.name}-model SPLIT={split}`. "
        "Intervals resample documents.\n\n"
        f"Pooled over {fit['paragraphs']:,} passages of the corpora that it was trained on, the expected "
        "calibration error, with the temperatures that ship in the library, "
        f"is {fit['ece']:.3f} for whole orders and {fit['sentence_ece']:.3f} for sentences."
    )
    if split == "validation":
        scores += " The calibration's two temperatures were fitted on these same passages."
    generated = render_model_card(config, language=list(model.languages), license="other")
    before, heading, after = generated.partition("\n## Training")
    tables = f"{markdown(results['tables'])}\n{skills_markdown(results['skills'])}".rstrip()
    sections = [before, card["description"].strip(), "", scores, tables, heading + after]
    model.folder.mkdir(exist_ok=True)
    with atomic_path(model.folder / WEIGHTS_FILE) as staged:
        shutil.copyfile(folder / WEIGHTS_FILE, staged)
    texts = {CARD_FILE: "\n".join(sections), CONFIG_FILE: json.dumps(config, indent=2) + "\n"}
    for name, text in texts.items():
        with atomic_text(model.folder / name) as stream:
            stream.write(text.replace('"this/folder"', f'"{model.name}"'))
    shutil.rmtree(model.folder / ONNX_FOLDER, ignore_errors=True)
    # At 15 MB, the graph ships only with finished weights. The other models' are too large to ship at all.
    if model.name == DEFAULT and split == "test":
        converted = Orderer.from_pretrained(folder, backend="onnx").scorer
        assert isinstance(converted, OnnxModel)
        converted.save_into(open_checkpoint(model.folder))


def main() -> None:
    """Rebuild the named model, or only score a candidate for it."""
    models = {model.name: model for model in list_models()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=list(models))
    parser.add_argument("corpora", type=Path, help="the folder that the recipes' paths start from")
    parser.add_argument(
        "--split", choices=("validation", "test"), default="validation", help="for the scores"
    )
    parser.add_argument("--score", type=Path, metavar="FOLDER", help="only print this model's tables")
    arguments = parser.parse_args()
    corpora, split = arguments.corpora, arguments.split
    card = tomllib.loads((RECIPES / arguments.name / "card.toml").read_text(encoding="utf-8"))
    if arguments.score:
        print(markdown(summarize(card, measure_card(arguments.score, card, corpora, split, None))))
        return
    folder = train_stages(arguments.name, corpora, card.get("merge", {}))
    package(models[arguments.name], folder, card, split, kept_scores(folder, card, corpora, split))


if __name__ == "__main__":
    main()
