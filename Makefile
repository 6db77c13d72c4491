PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest
# The tests start many Pythons, and each would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/node_modules/.bin:$(PATH):$(CURDIR)/.cache/tools/bin:/usr/sbin

.PHONY: setup demo test test-spark test-pages test-runtime test-server test-fast test-install
.PHONY: lint format generate lock bench dist tools programs

setup: .venv/installed node_modules/.installed
	$(BIN)/node scripts/build-assets.mjs --release

demo: setup
	$(BIN)/dashlake demo

# Three parts at a time, so that no core waits while a test does. The tests that need Spark share one JVM and
# are the longest part, so the others yield to them. Those come longest first.
test:
	$(MAKE) --jobs 3 --output-sync setup tools
	$(MAKE) --jobs 3 --keep-going --output-sync PYTEST="nice -n 4 $(PYTEST)" \
		test-spark test-install test-fast test-pages test-runtime test-server lint

test-spark:
	$(BIN)/pytest -m "spark and not install"

test-pages:
	$(PYTEST) -m "not spark" tests/browser --ignore tests/browser/runtime

test-runtime:
	$(PYTEST) -m "not spark" tests/browser/runtime

test-server:
	$(PYTEST) -m "not spark and not install" --ignore tests/core --ignore tests/browser

test-fast: .venv/installed
	$(PYTEST) -m "not spark" tests/core

test-install:
	$(PYTEST) -m install tests/install

lint: .venv/installed node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=wasm/py $(BIN)/lint-imports --cache-dir .cache/import-linter
	$(BIN)/python scripts/generate_types.py --check
	$(BIN)/node scripts/supported-functions.mjs --check
	$(BIN)/npx biome ci
	$(BIN)/npx tsc

format: .venv/installed node_modules/.installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/npx biome check --write

generate: .venv/installed node_modules/.installed
	$(BIN)/python scripts/generate_types.py
	$(BIN)/node scripts/supported-functions.mjs

lock: .venv/installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--no-header --no-annotate --output-file requirements.lock pyproject.toml

bench: setup tools tests/benchmarks/node_modules/.installed
	$(BIN)/python -m tests.benchmarks $(ONLY)

dist: setup
	$(BIN)/uv build

tools: programs .cache/azurite/node_modules/azurite

programs:
	@scripts/install-test-tools.sh

.cache/azurite/node_modules/azurite: | .venv/installed
	$(BIN)/npm install --silent --ignore-scripts --no-audit --no-fund --prefix .cache/azurite azurite@3.37.0

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("dashlake needs Python 3.11 or later: make PYTHON=...")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-build-isolation --no-deps --editable .
	touch $@

node_modules/.installed: package-lock.json | .venv/installed
	$(BIN)/npm ci --ignore-scripts
	touch $@

tests/benchmarks/node_modules/.installed: tests/benchmarks/package-lock.json | .venv/installed
	$(BIN)/npm ci --ignore-scripts --prefix tests/benchmarks
	touch $@
