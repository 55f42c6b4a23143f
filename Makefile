PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile

.PHONY: demo test lint test-lowest bench reference

demo: $(VENV)/base
	$(BIN)/bakeoff run examples/demo/eval.py

test: $(VENV)/test
	$(BIN)/pytest -n auto

lint: $(VENV)/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The quick tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) .ci/lowest.py > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --no-compile -c .venv-lowest/lowest.txt -e '.[test]'
	.venv-lowest/bin/pytest -n auto -m 'not slow'

bench: $(VENV)/test
	$(BIN)/python -m benchmarks $(ARGS)

reference: $(VENV)/base
	$(BIN)/python .ci/reference.py > docs/reference.md

$(VENV)/base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/test $(VENV)/lint: $(VENV)/base
	$(INSTALL) -e '.[$(@F)]'
	touch $@
