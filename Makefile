# `conform`, `test` and `verify` need only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: conform test verify integration

conform: $(VENV)/.base
	$(BIN)/samethread-spec test

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --ignore tests/integration

# Needs Linux, Node 20 with npm, and Chromium.
integration: $(VENV)/.integration
	$(BIN)/pytest -q -n auto tests/integration

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
