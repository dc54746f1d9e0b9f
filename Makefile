PYTHON ?= python3
# Each is a version, which uv finds or downloads, or the path of an interpreter.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.14
TESTS ?=
BIN := .venv/bin

.PHONY: reproduce test check docs

reproduce: .venv/.installed
	$(BIN)/tutee reproduce --out results/reproduce

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 $(TESTS)

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed-dev
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# The tests at both ends of the supported versions, each time in a fresh environment.
.PHONY: test-oldest test-newest

test-oldest: .venv/.installed-dev
	$(BIN)/uv venv --clear --python "$(OLDEST_PYTHON)" .venv-oldest
	$(BIN)/uv pip install --python .venv-oldest --resolution lowest-direct --editable ".[test]"
	.venv-oldest/bin/pytest -n 2 $(TESTS)

test-newest: .venv/.installed-dev
	$(BIN)/uv venv --clear --python "$(NEWEST_PYTHON)" .venv-newest
	$(BIN)/uv pip install --python .venv-newest --upgrade --editable ".[test]"
	.venv-newest/bin/pytest -n 2 $(TESTS)

# Long jobs, outside the tests.
.PHONY: replication benchmark

replication: .venv/.installed
	$(BIN)/python studies/replicate.py

benchmark: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[baselines]"
	$(BIN)/python benchmarks/speed.py
