# docs/contributing.md describes each command.

SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
NATIVE := $(shell find knnx -name '*.pyx' -o -name '*.px[di]' -o -name '*.h') knnx/core/targets.py

.PHONY: run test lint sanitize test-arm test-simde test-windows check-macos clean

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

# The commands below compile a copy of the package in build/<command>, and test it there.
COMPILE = "$(BIN)/python" setup.py -q build --build-base build/$@ --build-lib build/$@/lib
IN_COPY = cd build/$@/lib &&
PYTEST = -m pytest -q -p no:cacheprovider
KERNEL_TESTS = $(patsubst %,../../../tests/search/test_%.py,contract properties tree bounds bits \
	sparse widths growth filters self_join principal_axes) \
	$(addprefix ../../../tests/,estimators/test_density.py learning/test_kriging.py)
# These reach the modules that are compiled only once.
PLAIN_TESTS = $(addprefix ../../../tests/,predict learning dynamic text tables/test_files.py \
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

ZIG_CC = env PYTHON=$(BIN)/python $(abspath scripts/zig-cc.sh)
WINDOWS := $(abspath build/windows-python)
WINDOWS_TARGETS ?= baseline,avx2
WINDOWS_TESTS ?= tests
test-windows: export WINEPREFIX = $(abspath build/wine)
test-windows: export WINEDEBUG = -all
# Wine's own C library lacks functions that NumPy calls, so Python's comes first.
test-windows: export WINEDLLOVERRIDES = ucrtbase=n,b
test-windows: $(VENV)/with-build $(VENV)/with-cross build/windows-python/unpacked
	_PYTHON_HOST_PLATFORM=win-amd64 SETUPTOOLS_EXT_SUFFIX=.pyd KNNX_TARGETS=$(WINDOWS_TARGETS) \
		CC="$(ZIG_CC) x86_64-windows-gnu" CFLAGS="-I$(WINDOWS)/include" \
		LDSHARED="$(ZIG_CC) x86_64-windows-gnu -shared $(WINDOWS)/libs/python312.lib" $(COMPILE)
	echo ../../../$@/lib >"$(WINDOWS)/Lib/site-packages/knnx.pth"
	$(IN_COPY) env -u PYTHONPATH wine "$(WINDOWS)/python.exe" $(PYTEST) --numprocesses=logical \
		--dist=worksteal $(addprefix ../../../,$(WINDOWS_TESTS)) </dev/null 2>&1 | cat

build/windows-python/unpacked: scripts/windows-python.sh | $(VENV)/knnx
	PIP="$(BIN)/pip" $< $(@D)
	touch $@

check-macos: check-macos-arm64 check-macos-x86_64

# Nothing runs here, so Python's headers are all that is needed of a Mac.
check-macos-arm64: APPLE = aarch64-macos.11.0
check-macos-arm64: CONDA = osx-arm64
check-macos-x86_64: APPLE = x86_64-macos.11.0
check-macos-x86_64: CONDA = osx-64
check-macos-%: $(VENV)/with-build $(VENV)/with-cross
	test -d build/$@/python || micromamba create --quiet --yes --prefix "$(abspath build/$@/python)" \
		--platform $(CONDA) --channel conda-forge --no-deps python=3.12
	_PYTHON_HOST_PLATFORM=macosx-11.0-$* SETUPTOOLS_EXT_SUFFIX=.so KNNX_TARGETS=all \
		CC="$(ZIG_CC) $(APPLE)" CFLAGS="-Ibuild/$@/python/include/python3.12" \
		LDSHARED="$(ZIG_CC) $(APPLE) -shared -undefined dynamic_lookup" $(COMPILE)

clean:
	rm -rf "$(VENV)" build dist knnx.egg-info knnx/core/*.so

.PRECIOUS: $(VENV)/with-%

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
