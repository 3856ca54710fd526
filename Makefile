PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt

.PHONY: demo test lint default-model

demo: .venv/.installed
	@echo "Shuffled:" && cat examples/story.txt && echo && echo "In order:"
	@$(BIN)/pairwise order examples/story.txt

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

# CORPORA holds the files that the recipe names. An interrupted run resumes.
default-model: .venv/.installed
	$(if $(CORPORA),,$(error name the corpora's folder: make default-model CORPORA=folder))
	$(BIN)/pairwise train --config recipes/default/1.toml --data-dir "$(CORPORA)" --output runs/default --resume
	$(BIN)/pairwise calibrate --model runs/default --limit 500 \
		$(foreach corpus,rocstories acl-recent sind bbc,"$(CORPORA)/$(corpus)/validation.jsonl.gz")
	$(BIN)/python scripts/score_default_model.py "$(CORPORA)" runs/default
	cp $(addprefix runs/default/,config.json model.safetensors README.md) pairwise_plugins/checkpoints/pretrained/default/

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.installed: pyproject.toml constraints.txt | .venv/.created
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/.created
	$(INSTALL) --quiet --editable '.[dev]'
	@touch .venv/.installed $@
