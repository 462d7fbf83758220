PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint benchmark wheel peers

# IMAGE reaches the shell through the environment, so that any file name stays whole.
demo: export DEMO_IMAGE := $(value IMAGE)
demo: $(VENV)/installed
	@$(BIN)/dicomnode demo $${DEMO_IMAGE:+"$$DEMO_IMAGE"}

test: lint peers
	$(BIN)/pytest

lint: $(VENV)/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: $(VENV)/installed-test
	$(BIN)/python -m benchmarks.speed $(OPTIONS)

wheel: $(VENV)/installed
	rm -rf build
	$(BIN)/python -m pip wheel --no-deps --wheel-dir dist .

peers:
	@sh tests/install-peers.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/installed-test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	@touch $@ $(VENV)/installed
