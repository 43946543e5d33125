# Each command does its own set-up on Debian: system packages, then .venv with naught installed.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.PHONY: build demo test test-cpp test-python test-distributed test-opencl test-opencl-all zero-sweep bench bench-models pretrained growth lint gpu-check gpu-bundle

DEVICE ?= cpu
BUILD := build/release
PYTHON := .venv/bin/python
PYTEST := $(PYTHON) -m pytest -q -n auto
JOBS := $(shell nproc)

TOOLS := g++ cmake ninja-build ccache python3-dev python3-venv
LIBRARIES := libhwy-dev libsleef-dev libdnnl-dev libopenblas-openmp-dev libfmt-dev \
  libxbyak-dev libkissfft-dev liblapacke-dev nlohmann-json3-dev zlib1g-dev
OPENCL := ocl-icd-opencl-dev libclblast-dev pocl-opencl-icd

demo: build .venv/demo.group
	$(PYTHON) examples/digits.py --device $(DEVICE)

test test-distributed bench: EXTRAS := [distributed]
test: test-cpp test-opencl test-python test-distributed

bench: build .venv/test.group .peers/ready
	cmake --build $(BUILD) --target naught_bench
	$(PYTHON) bench/run.py --peers-python .peers/bin/python --native $(BUILD)/naught_bench $(OPTIONS)
	$(if $(OPTIONS),,$(BENCH_MODELS))

BENCH_MODELS := $(PYTHON) bench/run_models.py --peers-python .peers/bin/python
bench-models: build .venv/test.group .peers/ready
	$(BENCH_MODELS) $(OPTIONS)

# Downloads two models, 400 MB in all, from huggingface.co.
pretrained: build .venv/pretrained.group .peers/ready
	.peers/bin/python -m pip install --quiet transformers
	.peers/bin/python examples/pretrained/reference.py build/pretrained.npz
	$(PYTHON) examples/pretrained/check.py build/pretrained.npz

growth: build .venv/test.group
	$(PYTHON) bench/growth.py $(OPTIONS)

zero-sweep: build .venv/test.group
	cd tests && ../$(PYTHON) -m conformance.zero_sweep $(OPTIONS)

gpu-check:
	scripts/gpu-check.sh

build: .venv/build.group
	scripts/install-packages.sh $(TOOLS) $(LIBRARIES) $(OPENCL) libgtest-dev
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PYTHON) -m pip install --quiet --no-build-isolation '.$(EXTRAS)' \
	  -C build-dir=$(BUILD) -C cmake.define.NAUGHT_DEVELOPER=ON \
	  -C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -C cmake.define.CMAKE_CUDA_COMPILER_LAUNCHER=ccache \
	  -C cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON

# The examples are built against an installed copy, as a user's project would be.
test-cpp: build
	cmake --build $(BUILD) --target naught_tests -j $(JOBS)
	NAUGHT_POISON=1 $(BUILD)/naught_tests --gtest_brief=1
	cmake --install $(BUILD) --component cpp --prefix build/installed >/dev/null
	for example in cpp serving; do \
	  cmake -S examples/$$example -B build/$$example -DCMAKE_PREFIX_PATH=$(CURDIR)/build/installed >/dev/null; \
	  cmake --build build/$$example; \
	done
	build/cpp/fit_line
	$(PYTHON) examples/serving/export.py build/serving/box_filter
	build/serving/filter_boxes build/serving/box_filter | diff - examples/serving/expected.txt

test-python: build .venv/test.group
	$(PYTEST) tests/conformance tests/python tests/graphs

# Each test starts ranks of its own, so they run one at a time.
test-distributed: build .venv/test.group
	$(PYTHON) -m pytest -q tests/distributed
	$(PYTHON) -m pytest -q tests/distributed --device opencl -k 'empty_batch or receives_nothing'

# PoCL compiles too slowly for the whole table, so it is sampled. Where the CUDA toolkit is
# installed, NVRTC then compiles the same kernels.
SAMPLE ?= --sample 400
test-opencl: build .venv/test.group
	rm -rf build/kernels
	NAUGHT_DUMP_KERNELS=build/kernels $(PYTEST) --device opencl $(SAMPLE) tests/conformance \
	  tests/devices tests/graphs/test_costs.py tests/graphs/test_random_programs.py \
	  tests/python/test_first_operators.py
	if [ -e $(BUILD)/libnaught_cuda.so ]; then \
	  cmake --build $(BUILD) --target naught_compile_kernels; \
	  $(BUILD)/naught_compile_kernels build/kernels 80 90; \
	fi

test-opencl-all:
	$(MAKE) test-opencl SAMPLE=

CXX_FILES = $(shell git ls-files '*.h' '*.cpp' '*.cu')
lint: build .venv/lint.group
	scripts/install-packages.sh clang-format clang-tidy libomp-dev
	clang-format --dry-run --Werror $(CXX_FILES)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	run-clang-tidy -quiet -j $(JOBS) -p $(BUILD) '^$(CURDIR)/(src|python|tests|bench)/.*\.cpp$$' \
	  2>&1 | { grep -Ev '^(clang-tidy|[0-9]+ warnings? generated)' || true; }
	clang-tidy --quiet examples/*/main.cpp -- -std=c++20 -Iinclude

# The libraries that gpu-check needs, for a machine that cannot install them.
gpu-bundle:
	scripts/install-packages.sh $(LIBRARIES)
	dpkg -L $(LIBRARIES) libhwy1 libsleef3 libdnnl2 libopenblas0-openmp libfmt9 ocl-icd-libopencl1 \
	  libgfortran5 libquadmath0 | grep -E '^/usr/(include|lib)/' | grep -v '\.a$$' \
	  | tar -c --dereference --no-recursion -T - 2>/dev/null | xz -T0 -2 > gpu-bundle.tar.xz

$(PYTHON):
	scripts/install-packages.sh $(TOOLS)
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet 'pip>=25.1'

.venv/%.group: pyproject.toml | $(PYTHON)
	$(PYTHON) -m pip install --quiet --group $*
	touch $@

# PyTorch and JAX, apart from Paddle. conda-forge's PyTorch is a tenth the size of PyPI's.
.peers/ready:
	if command -v micromamba >/dev/null; then \
	  micromamba create -y -q -p $(CURDIR)/.peers -c conda-forge python=3.11 pytorch-cpu jax numpy scipy; \
	else \
	  python3 -m venv .peers && .peers/bin/pip install --quiet torch jax scipy; \
	fi
	touch $@
