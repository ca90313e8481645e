PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: quickstart test lint

quickstart: .venv/installed
	$(BIN)/evtcefr quickstart

# Most of the time goes on starting Ray's processes, which leaves a core idle.
# Without a network, the tests of the real ready models are skipped.
test: lint
	-$(BIN)/evtcefr models --download > /dev/null
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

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
