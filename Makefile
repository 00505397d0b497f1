# Every target sets up what it needs in .venv. It takes Python 3.11+ and GCC or Clang.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
PIP := $(BIN)/pip install --quiet
# Builds against the tools in .venv, so that a second build compiles only what changed.
BUILD := $(PIP) --no-build-isolation -Ccmake.define.RANDNET_WERROR=$(if $(CI),ON,OFF)
CPP := $(shell find cpp benchmarks/micro tests -name '*.?pp')
SOURCES := CMakeLists.txt $(wildcard cmake/*) $(filter cpp/%,$(CPP)) $(shell find python -name '*.py' -o -name '*.pyi' -o -name '*.in')
# Each list reaches every folder of the core. The quick one is for .ci/run.
QUICK_CORE_TESTS := tests/kernels/test_integer_product.py tests/layer/test_features.py \
	tests/convolutions/test_twins.py tests/table_layer/test_cells.py tests/table_layer/test_decimals.py \
	tests/streams/test_forget.py tests/solver/test_dual.py tests/solver/test_nuclear.py \
	tests/cases/test_selection.py tests/outputs/test_missing_targets.py \
	tests/losses/test_choice.py::test_a_few_rows_give_a_certified_fit \
	tests/losses/test_solutions.py::test_the_budget_changes_no_bit \
	tests/selection/test_wide_hold_out.py::test_the_held_out_rows_are_taken_back_in \
	tests/time_order/test_windows.py::test_windows_are_noticed_in_any_layout \
	tests/rivals/test_sparse_elm.py tests/rivals/test_src.py \
	tests/study/test_calibration.py tests/study/test_leave_one_out.py \
	tests/estimators/test_properties.py tests/estimators/test_agreement.py::test_a_stream_equals_one_fit
CORE_TESTS ?= tests/kernels/test_integer_product.py tests/layer tests/convolutions tests/table_layer \
	tests/moments tests/streams/test_fading.py tests/streams/test_forget.py tests/solver tests/selection \
	tests/cases/test_selection.py tests/losses tests/time_order tests/outputs tests/rivals tests/study \
	tests/estimators/test_properties.py tests/estimators/test_agreement.py \
	tests/estimators/test_refusals.py tests/storage/test_bad_files.py
SANITIZED_EXAMPLES ?= 600
TEST_GROUP := test$(if $(findstring t,$(shell $(PYTHON) -c 'import sys; print(sys.abiflags)')),-free-threaded)

.PHONY: demo test lint format docs examples benchmarks figures microbench sanitize wheel platforms clean

demo: .venv/randnet
	$(BIN)/python examples/digits.py

test: .venv/randnet .venv/group-$(TEST_GROUP)
	$(BIN)/pytest $(TESTS)

lint: .venv/group-lint .venv/group-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/python tools/tidy.py

format: .venv/group-lint
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP)

docs: .venv/randnet .venv/group-test .venv/group-docs
	$(BIN)/mkdocs build --strict

# One example is left out, since it downloads a pretrained network.
examples: .venv/randnet .venv/group-test build/aeon
	set -e; for example in $(filter-out %/minirocket_head.py %/embeddings_on_a_device.py,$(wildcard examples/*.py)); do \
		echo "== $$example"; $(BIN)/python $$example; done
	PYTHONPATH=build/aeon $(BIN)/python examples/minirocket_head.py
	$(BIN)/python -m benchmarks.papers --quick

# Apart from the rest, because aeon needs older versions of NumPy and pandas.
build/aeon: | .venv/tools
	$(PIP) --no-compile --no-warn-conflicts --target $@ --group examples

# Only installs; docs/performance.md has the commands.
benchmarks: .venv/randnet .venv/group-benchmarks

# Measures the manual's figures again, and rewrites their tables.
figures: benchmarks build/aeon
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(PARTS)

# Needs Google Benchmark and OpenBLAS (Debian: libbenchmark-dev, libopenblas-dev).
microbench: .venv/tools
	$(BIN)/cmake -S . -B build/micro -G Ninja -DCMAKE_BUILD_TYPE=Release \
		-DRANDNET_MICROBENCH=ON -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python
	$(BIN)/cmake --build build/micro
	build/micro/benchmarks/micro/microbench

# The core's tests under ASan and UBSan. Python itself is not instrumented, hence the preload; it
# also never frees some memory, so leaks are the business of tests/estimators/test_processes.py.
sanitize: .venv/group-test
	$(BUILD) --no-deps --upgrade --target build/sanitized -Cbuild-dir=build/sanitize \
		-Cinstall.strip=false -Ccmake.define.RANDNET_SANITIZE=ON .
	RANDNET_EXAMPLES=$(SANITIZED_EXAMPLES) PYTHONPATH=build/sanitized ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --capture=sys -k 'not out_of_memory' $(CORE_TESTS)

# In wheelhouse/linux, a manylinux_2_28 wheel for this Python. Like the next, it needs micromamba.
wheel: .venv/group-wheel
	$(BIN)/python -m tools.platforms linux --until=build

# Wheels for every system, tested here as far as they can run; see docs/installing.md.
platforms: .venv/group-platforms
	$(BIN)/python -m tools.platforms $(PLATFORMS)

clean:
	rm -rf .venv build dist site wheelhouse

.venv/tools: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	$(PIP) --group build
	touch $@

.venv/group-%: .venv/tools
	$(PIP) --group $*
	touch $@

.venv/randnet: .venv/tools $(SOURCES)
	$(BUILD) -Cbuild-dir=build/release .
	touch $@

.PRECIOUS: .venv/group-%
