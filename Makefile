# Needs only Python 3.11 or newer. Another interpreter: make run PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test test-slow lint docs

# Evaluate the built-in example, or: make run ARGS="--configfile my.yaml"
run: .venv/.run
	$(BIN)/snakemake $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow

# After a change to a config key, an option, a column, a measure, a format's version or a rule.
docs: .venv/.dev
	$(BIN)/python workflow/schemas/generate.py
	$(BIN)/python scripts/write_reference.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev,slurm]"
	@touch .venv/.run $@
