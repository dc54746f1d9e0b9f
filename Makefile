PYTHON ?= python3
BIN := .venv/bin

.PHONY: reproduce test check

reproduce: .venv/.installed
	$(BIN)/tutee reproduce --out results/reproduce

test: .venv/.installed-dev
	$(BIN)/pytest -n 2

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# Long jobs, outside the tests.
.PHONY: replication benchmark

replication: .venv/.installed
	$(BIN)/python studies/replicate.py

benchmark: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[baselines]"
	$(BIN)/python benchmarks/speed.py
