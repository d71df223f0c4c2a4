# docs/contributing.md describes each command.

SHELL := bash
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
NATIVE := $(shell find knnx -name '*.pyx' -o -name '*.px[di]' -o -name '*.h') knnx/core/targets.py

.PHONY: run test lint sanitize test-arm test-simde clean

run: $(VENV)/knnx
	@"$(BIN)/knnx" evaluate

test: $(VENV)/with-test-all
	"$(BIN)/pytest" -q --numprocesses=logical --dist=worksteal

lint: $(VENV)/with-test-all $(VENV)/with-lint
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	PATH="$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd %.pxi,$(NATIVE))
	"$(BIN)/python" scripts/check_kernel_uses.py
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

# The next three compile a copy of the package in build/<command>, and test the kernels there.
COMPILE = "$(BIN)/python" setup.py -q build --build-base build/$@ --build-lib build/$@/lib
IN_COPY = cd build/$@/lib &&
PYTEST = -m pytest -q -p no:cacheprovider
KERNEL_TESTS = $(patsubst %,../../../tests/search/test_%.py,contract properties tree bounds bits sparse widths growth)
# These reach the modules that are compiled only once.
PLAIN_TESTS = $(addprefix ../../../tests/,predict learning dynamic tables/test_files.py \
	estimators/test_scaling.py estimators/test_targets.py)

# Python was built without the sanitizers, so their runtime must load first. -s lets a report out.
sanitize: export UBSAN_OPTIONS ?= halt_on_error=1:print_stacktrace=1
sanitize: $(VENV)/with-test $(VENV)/with-build
	CC=gcc KNNX_SANITIZE=1 $(COMPILE)
	$(IN_COPY) LD_PRELOAD=$$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 \
		"$(BIN)/python" $(PYTEST) -s $(KERNEL_TESTS) $(PLAIN_TESTS)

test-simde: $(VENV)/with-test $(VENV)/with-build
	KNNX_SIMDE=1 KNNX_TARGETS=avx512bw,avx512 $(COMPILE)
	$(IN_COPY) "$(BIN)/python" $(PYTEST) $(KERNEL_TESTS)

ARM := $(abspath build/arm-python)
test-arm: $(VENV)/with-build build/arm-python/unpacked
	_PYTHON_HOST_PLATFORM=linux-aarch64 SETUPTOOLS_EXT_SUFFIX=.so CC=aarch64-linux-gnu-gcc \
		LDSHARED="aarch64-linux-gnu-gcc -shared" \
		CFLAGS="-I$(ARM)/usr/include/python -idirafter $(ARM)/usr/include" $(COMPILE)
	$(IN_COPY) qemu-aarch64 -cpu neoverse-n1 -L "$(ARM)" "$(ARM)/usr/bin/python3" $(PYTEST) $(KERNEL_TESTS)

build/arm-python/unpacked: scripts/arm-python.sh | $(VENV)/knnx
	PIP="$(BIN)/pip" $< $(@D)
	touch $@

clean:
	rm -rf "$(VENV)" build dist knnx.egg-info knnx/core/*.so

# Python compiles a module when it is first imported. pip would compile them all.
INSTALL = "$(BIN)/pip" install --no-compile

$(VENV)/knnx: pyproject.toml setup.py $(NATIVE)
	@$(PYTHON) -m venv "$(VENV)"
	@scripts/quietly.sh "Compiling knnx, which takes a minute or two..." $(INSTALL) --editable .
	@touch "$@"

# knnx is installed by now, so this only adds an extra's packages and compiles nothing.
$(VENV)/with-%: $(VENV)/knnx
	@scripts/quietly.sh "Installing knnx[$*]..." $(INSTALL) "knnx[$*]"
	@touch "$@"
