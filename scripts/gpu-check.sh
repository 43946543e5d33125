#!/usr/bin/env bash
# Builds naught and checks it on an NVIDIA GPU, with no network: scripts/gpu-check.sh [STEP...]
#
# It needs the CUDA toolkit, CMake, Ninja, and a python3 with nanobind, pytest, pytest-xdist, SciPy,
# scikit-learn, tqdm, PyTorch and JAX. The C++ libraries come from the system, or from the archive
# that `make gpu-bundle` writes on a Debian machine.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/build/gpu
export PYTHONPATH=$work/site PYTHONUNBUFFERED=1 NAUGHT_CACHE_DIR=$work/kernels
if [ -e gpu-bundle.tar.xz ]; then
  [ -d "$work/usr" ] || { mkdir -p "$work" && tar -xf gpu-bundle.tar.xz -C "$work"; }
  export CMAKE_PREFIX_PATH=$work/usr
  libraries=$work/usr/lib/x86_64-linux-gnu
  export LD_LIBRARY_PATH=$libraries:$libraries/openblas-openmp${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
pytest=(python3 -m pytest -q --device gpu --ignore tests/conformance/test_paddle.py)

build() {
  cmake -S . -B "$work/cmake" -G Ninja --log-level=WARNING -DNAUGHT_PYTHON=ON -DNAUGHT_OPENCL=OFF \
    -DNAUGHT_DEVELOPER=ON -DPython_EXECUTABLE="$(command -v python3)" \
    -DCMAKE_CUDA_ARCHITECTURES=native &&
    cmake --build "$work/cmake" --target all naught_bench -- --quiet &&
    cmake --install "$work/cmake" --component python --prefix "$work/site" >/dev/null &&
    cp -r python/naught "$work/site" &&
    python3 -c 'import naught; naught.set_device("gpu")'
}

# Most of the time goes to compiling kernels, so every core takes part, and the table is sampled.
tests() {
  OMP_NUM_THREADS=1 "${pytest[@]}" -n "$(nproc)" --tb=short ${SAMPLE---sample 4000} \
    tests/conformance tests/devices tests/graphs/test_{costs,random_programs}.py \
    tests/python/test_{first_operators,reported_faults,indexing,in_place,autograd,random}.py
}

sanitizer() {
  local tool jobs=() failed=0
  for tool in memcheck racecheck initcheck synccheck; do
    NAUGHT_POISON=0 NAUGHT_EXACT_MEMORY=1 \
      compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no \
      "${pytest[@]}" tests/devices/test_kernels.py -k 'not long' &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || failed=1; done
  return "$failed"
}

demo() { python3 examples/digits.py --device gpu 2>/dev/null; }

bench() {
  python3 bench/run.py --device gpu --native "$work/cmake/naught_bench" ${BENCH_OPTIONS---family first}
}

failed=()
[ "$#" -gt 0 ] || set -- build tests sanitizer demo bench
for step in "$@"; do
  echo "== $step, at $SECONDS s"
  "$step" || failed+=("$step")
  [ "${failed[*]}" != build ] || break
done
echo "== done in $SECONDS s; failed: ${failed[*]:-nothing}"
[ "${#failed[@]}" = 0 ]
