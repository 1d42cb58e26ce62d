PYTHON ?= python3
BIN := .venv/bin

.PHONY: test test-all lint demo

test: .venv/installed
	$(BIN)/pytest -n auto --dist loadfile

test-all: .venv/installed
	$(BIN)/pytest -n auto --dist loadfile -m ""

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/installed
	mkdir -p demo
	$(BIN)/graftwood fit datasets/pendulum.csv --target period --seed 0 --out demo/pendulum.json
	$(BIN)/graftwood show demo/pendulum.json --out demo/pendulum.svg

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@
