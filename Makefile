PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
COMPILE := $(BIN)/python -m compileall -q audits governance
# Extra arguments for `execmap serve`, pytest or the benchmark, such as ARGS="--port 8080".
ARGS ?=
# Many tests wait for a server, so even two cores keep three workers busy.
IN_PARALLEL := --numprocesses=3 --dist=loadgroup

.PHONY: setup run demo test test-slow test-all lint bench conformance tools openapi promises constraints

setup: .venv/.runtime

run: setup
	@$(BIN)/execmap serve $(ARGS)

demo: setup
	@$(BIN)/execmap serve --demo $(ARGS)

# It needs only Python. tests/conftest.py explains the markers.
test: .venv/.test
	$(BIN)/pytest $(IN_PARALLEL) -m "not slow" $(ARGS)

# What `test` leaves out, and the tests that depend on the database again on PostgreSQL, less those that would send it
# nothing new: see tests/support/statements.py. .ci/run installs what it needs.
test-slow: .venv/.test
	$(BIN)/python -m tests.support.on_postgresql $(IN_PARALLEL) -m "slow or database" $(ARGS)

test-all: test test-slow

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run

# See docs/performance.md. Both run, and a goal that either misses fails it.
bench: .venv/.test
	@$(BIN)/python -m benchmarks.fleet $(ARGS); missed=$$?; $(BIN)/python -m benchmarks.sources || missed=1; \
		$(BIN)/python -m benchmarks.probes && exit $$missed

# See docs/reference/conformance.md. It needs `make tools`.
conformance: .venv/.test
	@$(BIN)/python -m benchmarks.conformance $(ARGS)

# The real agents and sandboxes that some tests drive, which need npm, and Gitea, which needs micromamba.
tools:
	mkdir -p .tools && cp tools/package.json .tools/
	npm install --prefix .tools --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error
	test -x .tools/gitea/bin/gitea || ! command -v micromamba || micromamba create --yes --quiet --no-deps \
		--prefix "$(CURDIR)/.tools/gitea" --override-channels --channel conda-forge gitea=1.25

openapi: setup
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py spectacular --format openapi-json --file docs/openapi.json

# Adds to the recorded public interface, and keeps a database of this version if it has none.
promises: .venv/.test
	$(BIN)/pytest --quiet tests/promises/record.py

# Pins what is installed now.
constraints: .venv/.lint
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "execmap needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# Each holds the one before it, and is one run of pip.
.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	$(COMPILE)
	@touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	$(COMPILE)
	@touch .venv/.runtime $@

.venv/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test,lint]'
	$(COMPILE)
	@touch .venv/.runtime .venv/.test $@
