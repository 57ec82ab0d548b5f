PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel benchmark

demo: .venv/installed
	$(BIN)/finedeme demo

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel: .venv/installed-dev
	rm -rf dist
	$(BIN)/python -m build --wheel

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.everything

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch .venv/installed $@
