PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

# Most of the time goes on starting Ray's processes, which leaves a core idle.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: quickstart test test-cluster test-fast lint

quickstart: .venv/installed
	$(BIN)/evtcefr quickstart

# Without a network, the tests of the real ready models are skipped. Where CI is set, they fail instead.
test: lint
	-$(BIN)/evtcefr models --download > /dev/null
	$(PYTEST) -m "not cluster"

test-cluster: .venv/installed-dev
	$(PYTEST) -m cluster

test-fast: .venv/installed-dev
	$(PYTEST) -m "not ray"

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing evtcefr into .venv. The first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing evtcefr and its test tools into .venv. The first time takes a few minutes."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
