PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-browser picture lint benchmark gpu-check wheel peers

# IMAGE reaches the shell through the environment, so that any file name stays whole.
demo: export DEMO_IMAGE := $(value IMAGE)
demo: $(VENV)/installed
	@$(BIN)/dicomnode demo $${DEMO_IMAGE:+"$$DEMO_IMAGE"}

test: lint peers
	$(BIN)/pytest

test-browser: $(VENV)/installed-browser $(VENV)/ohif/package peers
	OHIF_DIST=$(VENV)/ohif/package/dist $(BIN)/pytest tests/browser/viewing.py

picture: $(VENV)/installed
	$(BIN)/python docs/make_picture.py

lint: $(VENV)/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: $(VENV)/installed-test
	$(BIN)/python -m benchmarks.speed $(OPTIONS)

gpu-check: $(VENV)/installed-test
	$(BIN)/python -m benchmarks.gpu $(OPTIONS)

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

$(VENV)/installed-browser: $(VENV)/installed-test
	$(INSTALL) --editable '.[browser]'
	@touch $@

$(VENV)/ohif/package: | $(BIN)/python
	mkdir -p $(@D)
	cd $(@D) && npm pack --silent @ohif/app@3.13.2 && tar -xzf ohif-app-3.13.2.tgz && rm ohif-app-3.13.2.tgz
