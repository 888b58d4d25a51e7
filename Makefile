# Every target does its own set-up; see scripts/setup.py.

CANDIDATES := python3 python3.14 python3.13 python3.12 python3.11 python
PYTHON ?= $(shell for python in $(CANDIDATES); do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
SETUP = $(or $(PYTHON),$(error gdsim needs Python 3.11 or later; install it, or name it with PYTHON=...)) -m scripts.setup
BIN := .venv/bin

.PHONY: run test lint bench pictures

run:
	@$(SETUP)
	$(BIN)/gdsim $(ARGS)

test:
	@$(SETUP) dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal $(ARGS)

lint:
	@$(SETUP) dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(SETUP) peers
	$(BIN)/python -m benchmarks $(ARGS)

pictures:
	@$(SETUP)
	$(BIN)/python -m scripts.pictures $(ARGS)
