PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: install demo test test-slow lint bench

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml conf/constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint conf/constraints.txt --editable '.[dev]'
	touch $@

demo: install
	python -m evallib.demo lake/predictions
	evallib run conf/demo.yaml --date 2026-02-01..2026-04-26 --every 28

test: install
	pytest -m 'not slow'

test-slow: install
	pytest -m slow

lint: install
	ruff check .
	ruff format --check .
	mypy

bench: install
	python -m benchmarks.standard
