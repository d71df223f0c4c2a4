# docs/contributing.md describes each command.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
NATIVE := $(shell find knnx -name '*.pyx' -o -name '*.px[di]' -o -name '*.h') knnx/core/targets.py

.PHONY: run test lint clean

run: $(VENV)/knnx
	"$(BIN)/knnx" evaluate

test: $(VENV)/with-test-all
	"$(BIN)/pytest" -q

lint: $(VENV)/with-test-all $(VENV)/with-lint
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/cython-lint" $(filter %.pyx %.pxd %.pxi,$(NATIVE))
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

clean:
	rm -rf "$(VENV)" build dist knnx.egg-info knnx/core/*.so

$(VENV)/knnx: pyproject.toml setup.py $(NATIVE)
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install --editable .
	touch "$@"

# knnx is installed by now, so this only adds an extra's packages and compiles nothing.
$(VENV)/with-%: $(VENV)/knnx
	"$(BIN)/pip" install --quiet "knnx[$*]"
	touch "$@"
