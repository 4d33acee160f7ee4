# `make` trains and evaluates a detector on the built-in data set; `make test` runs the tests.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test lint setup

train: setup data/sample
	$(BIN)/rcnn train

# Two workers share the cores, so an idle torch thread must not spin.
test: setup
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck

setup: .venv/installed

# pip would compile on one core, and the libraries' tests too. A few files need a later Python.
.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/site-packages/.*/tests/' .venv/lib || true
	touch $@

data/sample: | setup
	$(BIN)/rcnn sample $@
