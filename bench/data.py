"""Times data loaders and checkpoints in naught, Paddle and PyTorch, a process for each.

    python bench/data.py [--peers-python PYTHON] [--folder FOLDER] [--only LIBRARY ...] [CASE ...]

A figure is the median of five runs, in milliseconds. A loader's run is a whole pass, with the start
of its workers, in which each batch is read once. Files are read from the page cache. naught's
`save` waits for the disk, so the others' is timed as it comes, and also followed by fsync.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

LIBRARIES = ("naught", "paddle", "torch")
# The samples, their shape, the batch size and the workers.
LOADERS = {
    "tensor-rows": (8192, (64,), 32, 0),
    "array-rows": (8192, (64,), 32, 0),
    "array-rows-workers": (8192, (64,), 32, 2),
    "images": (512, (3, 224, 224), 32, 0),
    "images-workers": (512, (3, 224, 224), 32, 2),
}
# 108 MiB: the weights and biases of four transformer layers of width 768.
WEIGHTS = [(768, 2304), (768, 768), (768, 3072), (3072, 768), *[(768,)] * 8] * 4
FILES = [
    f"{action}{form}" for form in ("", "-safetensors") for action in ("save", "save-fsync", "load")
]


def loader_run(library, case):
    count, shape, batch_size, workers = LOADERS[case]
    is_torch = library.__name__ == "torch"
    data = library.utils.data if is_torch else library.io
    rows = np.random.default_rng(0).random((count, *shape), "float32")

    class Rows(data.Dataset):
        def __getitem__(self, index):
            return rows[index], index

        def __len__(self):
            return count

    dataset = Rows()
    if case == "tensor-rows":
        tensors = [library.from_numpy(rows), library.arange(count)]
        dataset = data.TensorDataset(*tensors) if is_torch else data.TensorDataset(tensors)
    loader = data.DataLoader(dataset, batch_size=batch_size, shuffle=True, num_workers=workers)
    return lambda: [float(x.sum()) for x, _ in loader]


def file_run(library, case, folder):
    """None if the library lacks the format."""
    state = {f"w{k}": library.rand(shape) for k, shape in enumerate(WEIGHTS)}
    save, load, path = library.save, library.load, f"{folder}/state"
    if case.endswith("safetensors"):
        path += ".safetensors"
        if library.__name__ != "naught":
            try:
                package = importlib.import_module(f"safetensors.{library.__name__}")
            except ImportError:
                return None
            save, load = package.save_file, package.load_file
    save(state, path)

    def save_durably():
        save(state, path)
        with open(path, "rb") as file:
            os.fsync(file.fileno())

    kept = []  # So that each load gets fresh memory, as a program's only one does.

    def load_and_read():
        kept.append(load(path))
        return [float(x.sum()) for x in kept[-1].values()]  # A library may only map the file.

    if case.startswith("load"):
        return load_and_read
    return save_durably if "fsync" in case else partial(save, state, path)


def milliseconds(run):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def measure(name, cases, parent):
    library = importlib.import_module(name)
    times = {}
    for case in cases:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            run = loader_run(library, case) if case in LOADERS else file_run(library, case, folder)
            times[case] = run and milliseconds(run)
    return times


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", default=[*LOADERS, *FILES])
    parser.add_argument("--peers-python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--only", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--folder", default=tempfile.gettempdir(), help="where files are written")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.cases) - {*LOADERS, *FILES}:
        parser.error(f"{sorted(unknown)} are not among {[*LOADERS, *FILES]}")
    if options.measure:
        return print(json.dumps(measure(options.measure, options.cases, options.folder)))

    columns = {}
    for name in options.only:
        python = options.peers_python if name == "torch" else sys.executable
        command = [python, __file__, *options.cases, "--measure", name, "--folder", options.folder]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        columns[name] = json.loads(output.splitlines()[-1])
    print(f"{'':24}" + "".join(f"{name:>10}" for name in columns))
    for case in options.cases:
        cells = [f"{times[case]:.1f}" if times[case] else "-" for times in columns.values()]
        print(f"{case:24}" + "".join(f"{cell:>10}" for cell in cells))


if __name__ == "__main__":
    main()
