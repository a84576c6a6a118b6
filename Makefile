PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(BIN)/python -m pip install
TOOLS = dev
BENCHES ?= $(patsubst tests/perf/bench_%.py,%,$(sort $(wildcard tests/perf/bench_*.py)))

.PHONY: run setup test check bench docs

run: .venv/installed
	$(BIN)/arena serve $(ARGS)

setup: .venv/tools

test: setup
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/deptry arena benchmarks judges ui
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m docs.reference.generate --check

docs: setup
	$(BIN)/python -m docs.reference.generate

# One at a time, so that none disturbs another's timing. `make bench BENCHES=math` runs just one.
bench: setup .venv-peers/installed
	@status=0; for name in $(BENCHES); do \
		echo "== $$name"; $(BIN)/python -m tests.perf.bench_$$name || status=1; \
	done; exit $$status

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Arena needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing Arena and its libraries. This takes a few minutes, once."
	$(INSTALL) --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q arena benchmarks judges ui
	touch $@

.venv/tools: .venv/installed
	$(INSTALL) --quiet --constraint constraints.txt --editable ".[$(TOOLS)]"
	touch $@

.venv-peers/installed: tests/perf/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement tests/perf/peers.txt
	touch $@
