PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: proofs test bench lint

proofs: $(VENV)/.installed
	@$(BIN)/exactnets prove

# It lists what it skipped for want of PyTorch, Lean or the data sets. .ci/run skips none of those.
test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 -rfEsx

bench: $(VENV)/.installed-dev
	@$(BIN)/python benchmarks

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("exactnets needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
