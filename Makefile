# Each target sets up what it needs, at the versions pinned in requirements/dev.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PINS := requirements/dev.txt
INSTALL := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check
DEV := --requirement $(PINS) --editable .
# Left to itself, pytest loads every library that has a plugin, and compiles all of it again in each worker.
PLUGINS := --disable-plugin-autoload -p anyio -p hypothesispytest -p pytest_cov -p timeout -p xdist
PEERS := $(VENV)-peers
SERVERS := tests/proxy/servers tests/verify/node/tools

.PHONY: demo test lint bench reference pins

demo: $(VENV)/.demo
	"$(BIN)/stayhand" demo $(ARGS)

test: $(VENV)/.dev servers
	"$(BIN)/pytest" $(PLUGINS) --numprocesses logical --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: $(VENV)/.dev $(PEERS)/.installed
	"$(BIN)/python" -m bench --peers $(PEERS) $(ARGS)

reference: $(VENV)/.dev
	"$(BIN)/python" -m tests.docs.reference

pins: $(VENV)/.dev
	"$(BIN)/uv" pip compile pyproject.toml --all-extras --group dev --python-version 3.11 --universal \
		--no-annotate --no-header --output-file $(PINS)

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Stayhand needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: $(VENV)/pyvenv.cfg $(PINS) pyproject.toml
	$(INSTALL) --constraint $(PINS) --editable . mcp-server-git pytest
	touch $@

$(VENV)/.dev: $(VENV)/pyvenv.cfg $(PINS) pyproject.toml
	$(INSTALL) --constraint $(PINS) uv
	@# uv is several times quicker, but knows nothing of an index that is named in pip's settings.
	"$(BIN)/uv" pip install --quiet --python "$(BIN)/python" $(DEV) || $(INSTALL) --no-compile $(DEV)
	@# On every core, where pip would use one. Some packages hold templates that are not valid Python.
	-"$(BIN)/python" -m compileall -qq -j 0 src $(VENV)/lib
	touch $@ $(VENV)/.demo

# The tools that the benchmarks compare with, apart from ours.
$(PEERS)/.installed: requirements/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# The real MCP servers that the tests put behind the proxy, and Vitest and Jest. Without npm, those tests skip.
.PHONY: servers
servers: $(if $(shell command -v npm),$(SERVERS:%=%/node_modules/.package-lock.json))

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
