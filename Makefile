PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
# pip compiles on one core, and the libraries' own tests too.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x '/tests/'

.PHONY: demo test lint pytest default-model large-model multilingual-model

demo: .venv/.installed
	@echo "Shuffled:" && cat examples/story.txt && echo && echo "In order:"
	@$(BIN)/pairwise order examples/story.txt

test: lint pytest

pytest: .venv/.installed-dev
	$(COMPILE) pairwise_plugins integrations
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

# CORPORA holds the files that the recipes name. An interrupted run resumes. See docs/pretrained.md.
SPLIT ?= validation
# Keeps glibc from handing each step's memory back, which a virtual machine is slow to provide again.
KEEP_MEMORY := MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000
default-model large-model multilingual-model: %-model: .venv/.installed
	$(if $(CORPORA),,$(error name the corpora's folder: make $@ CORPORA=folder))
	$(KEEP_MEMORY) $(BIN)/python scripts/build_model.py $* "$(CORPORA)" --split $(SPLIT)

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.installed: pyproject.toml constraints.txt | .venv/.created
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/.created
	$(INSTALL) --quiet --no-compile --editable '.[dev]'
	@$(COMPILE) .venv/lib || true  # a few files there are for other versions of Python
	@touch .venv/.installed $@
