PYTHON ?= python3
TESTS ?=
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: reproduce test check docs

reproduce: $(VENV)/.installed
	$(BIN)/tutee reproduce --out results/reproduce

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal $(TESTS)

check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# Long jobs, outside the tests.
.PHONY: replication benchmark

replication: $(VENV)/.installed
	$(BIN)/python studies/replicate.py

benchmark: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[baselines]"
	$(BIN)/python benchmarks/speed.py
