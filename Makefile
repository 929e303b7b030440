PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
ENGINES_DIR ?= $(HOME)/.cache/besom-engines
VERSIONS ?= pg13 pg18 my84 my9
TESTS ?= -n 2

.PHONY: demo test test-versions lint install lock

demo: $(READY)
	$(BIN)/besom demo

test: $(READY)
	$(BIN)/pytest -n 2

# Needs micromamba, unless ENGINES_DIR holds the versions already.
test-versions: $(READY)
	tests/versions.sh "$(ENGINES_DIR)" "$(VERSIONS)" $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

install: $(READY)

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	$(BIN)/python -m compileall -q cli core themes tui
	touch $@

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -o requirements.txt
