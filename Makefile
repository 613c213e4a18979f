# `conform`, `test` and `verify` need only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: conform test verify integration docs torture bench

conform: $(VENV)/.base
	$(BIN)/samethread-spec test

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --ignore tests/integration

# The exhaustive check, a tour of two scopes, and the catalogue of faulty schedulers.
verify: $(VENV)/.base
	$(BIN)/samethread-spec check
	$(BIN)/samethread-spec test --tour --scopes late-calls,slots --no-machine
	$(BIN)/python -m conformance.faults check

# Needs Linux, Node 20 with npm, and Chromium.
integration: $(VENV)/.integration
	npm install --prefix tests/integration/browser --no-audit --no-fund --ignore-scripts
	$(BIN)/pytest -q -n auto tests/integration

# Writes the generated pages. `make test` fails while one is stale.
docs: $(VENV)/.base
	$(BIN)/python -m samethread_conformance.specification docs
	$(BIN)/python -m samethread_conformance.stdio.pages docs

# The long runs, which are no part of CI.
torture: $(VENV)/.dev
	$(BIN)/python -m tests.torture

bench: build/bench/.installed
	build/bench/bin/python -m benchmarks $(ARGS)

build/bench/.installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv build/bench
	build/bench/bin/pip install -q -e . -r benchmarks/requirements.txt
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
