PYTHON ?= python3
BIN := .venv/bin
LOWEST_TESTS := $(addprefix tests/workflow/test_,commands.py survival.py remote.py upgrades.py)

.PHONY: demo test test-lowest lint wheel benchmark

demo: .venv/installed
	$(BIN)/finedeme demo

test: .venv/installed-dev
	$(BIN)/pytest

# Painting, a kill, resuming, the report and Dask, on the oldest libraries that we claim to run on.
test-lowest:
	$(PYTHON) -m venv --clear .cache/lowest
	$(PYTHON) .ci/lowest.py > .cache/lowest/pins.txt
	.cache/lowest/bin/python -m pip install --quiet --disable-pip-version-check \
		--requirement .cache/lowest/pins.txt . pytest hypothesis dendropy
	.cache/lowest/bin/pytest -p no:cacheprovider $(LOWEST_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes --package typescript@5.9 tsc --project src/finedeme/reporting/scripts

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
