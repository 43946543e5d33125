"""Finds the operators whose time or memory grows faster than their job.

Each size letter of each row of the conformance table is made long, and then ten times as long,
while the other letters stay short. The job is the bytes of the operands and results, or the row's
`work` or `space` where that grows faster. Time is the CPU time of one thread, so the machine may be
busy.
"""

import argparse
import itertools
import math
import os
import resource
import sys
import time
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NAUGHT_NUM_THREADS="1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import naught
from conformance.harness import patterns
from conformance.harness.arrays import listed
from conformance.harness.cases import draw
from conformance.harness.gradients import track
from conformance.table import LABELS

FACTOR = 10
# A base is long enough when it moves this many bytes, or takes this much longer than a tiny call.
BASE_BYTES = 128 << 10
BASE_SECONDS = 100e-6
MOST_ELEMENTS = 4 << 20
# How many times faster than the job each may grow. Time has the caches to fall out of.
TIME_ALLOWED = 4
MEMORY_ALLOWED = 2
# The allocator does not count buffers of up to 4 KiB, of which a base may have several.
UNCOUNTED_BYTES = 32 << 10


@dataclass(frozen=True)
class Cost:
    seconds: float
    moved: int  # The bytes of the operands and results, with their gradients.
    held: int  # The bytes of the operands, and the most that the call allocates.
    work: float
    space: float


@dataclass(frozen=True)
class Growth:
    operator: str
    call: str
    base: Cost
    grown: Cost

    def of(self, field):
        return getattr(self.grown, field) / getattr(self.base, field)

    @property
    def room(self):
        return max(self.of("moved"), self.of("space"), 1)

    @property
    def job(self):
        return max(self.room, self.of("work"))

    @property
    def excess(self):
        """Over 1 for a fault."""
        return max(
            self.of("seconds") / self.job / TIME_ALLOWED,
            self.grown.held / (self.base.held + UNCOUNTED_BYTES) / self.room / MEMORY_ALLOWED,
        )

    @property
    def nanoseconds_per_byte(self):
        return self.grown.seconds / self.grown.moved * 1e9

    def __str__(self):
        growths = (self.job, self.of("seconds"), self.of("held"))
        rates = (self.nanoseconds_per_byte, self.grown.held / self.grown.moved)
        cells = [*(f"{x:8.1f}" for x in growths), *(f"{x:8.2f}" for x in rates)]
        return f"{''.join(cells)}  {self.call}"


def bytes_of(values):
    return sum(x.size * x.element_size() for x in values if isinstance(x, naught.Tensor))


def seconds_of(action, repeats=3):
    """The least of a few calls, or of one if it is slow."""
    times = []
    while len(times) < repeats and sum(times) < 0.002 * repeats:
        started = time.thread_time()
        action()
        times.append(time.thread_time() - started)
    return min(times)


def measure(case, backward, repeats=3):
    """The cost of a call, or None if it is asked for gradients and has none."""
    arguments = case.arguments()
    leaves = track(case, arguments) if backward else []

    def forward():
        return listed(case.run(arguments))

    def in_graph(outputs):
        return [out for out in outputs if not out.stop_gradient]

    outputs = forward()
    seeds = [naught.ones_like(out) for out in in_graph(outputs)]
    if backward and not seeds:
        return None
    moved = bytes_of([*arguments, *outputs, *seeds, *leaves])
    del outputs

    def both():
        naught.grad(in_graph(forward()), leaves, seeds, allow_unused=True)

    action = both if backward else forward
    naught.cpu.reset_peak_memory()
    before = naught.cpu.memory_stats()["live"]
    action()
    held = naught.cpu.memory_stats()["peak"] - before + bytes_of([*arguments, *seeds])
    shapes = case.pattern.shapes(case.sizes)
    needs = case.row.work(*shapes), case.row.space(*shapes)
    # A view allocates nothing, whatever its size.
    return Cost(seconds_of(action, repeats), max(moved, 1), max(held, moved, 1), *needs)


def grow(row, dtype, pattern, letter, variant):
    """Yields the growth of one call along one letter, forward and then with its gradients."""
    [short] = patterns.small(pattern)
    row, label = replace(row, variants=[variant]), LABELS[row]

    def case_at(length):
        return draw(row, dtype, pattern, short | {letter: length})[0]

    def can_grow_from(length):
        sizes = short | {letter: FACTOR * length}
        return max(map(math.prod, [sizes.values(), *pattern.shapes(sizes)])) <= MOST_ELEMENTS

    length = 12
    base = case_at(length)
    cost = tiny = measure(base, backward=False)
    while cost.moved < BASE_BYTES and cost.seconds < tiny.seconds + BASE_SECONDS:
        # Long strides far from the goal, but none too long for a result that grows as a square.
        length *= 4 if cost.moved < BASE_BYTES / 16 else 2
        if not can_grow_from(length):
            break
        base = case_at(length)
        cost = measure(base, backward=False)

    def between(smaller, larger, backward):
        call = f"{larger!r} along {letter}{', backward' * backward}"
        # A busy machine can slow even CPU time, so a fault has to show again.
        for repeats in (3, 9, 27):
            costs = [measure(case, backward, repeats) for case in (smaller, larger)]
            growth = Growth(label, call, *costs) if all(costs) else None
            if not growth or growth.excess <= 1:
                break
        return growth

    length = FACTOR * base.sizes[letter]
    grown = case_at(length)
    for backward in (False, True)[: 1 + base.differentiable]:
        growth = between(base, grown, backward)
        # Outgrowing a cache or the branch predictor happens once, and a wrong order at every step.
        if growth and growth.excess > 1 and can_grow_from(length) and growth.grown.seconds < 0.005:
            growth = between(grown, case_at(FACTOR * length), backward)
        if growth:
            yield growth


def choices(row, quick):
    """Each letter of each pattern with each variant; if `quick`, only each of them once."""
    letters = [(p, letter) for p in patterns.parse(row.pattern) for letter in p.letters]
    if not quick or not letters:
        return list(itertools.product(letters, row.variants))
    pairs = zip(itertools.cycle(letters), itertools.cycle(row.variants))
    return list(itertools.islice(pairs, max(len(letters), len(row.variants))))


def print_worst(title, growths, key, count):
    """The worst call of each of the worst operators."""
    worst = {}
    for growth in sorted(growths, key=key, reverse=True):
        worst.setdefault(growth.operator, growth)
    print(f"\n{title}")
    print("".join(f"{name:>8}" for name in ("job", "time", "memory", "ns/byte", "held")))
    print(*itertools.islice(worst.values(), count), sep="\n")


def copy_nanoseconds_per_byte():
    x = naught.ones([FACTOR * BASE_BYTES // 8], "float32")
    return seconds_of(x.clone, repeats=9) / (2 * bytes_of([x])) * 1e9


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--operator", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--dtype", help="only rows that have it; by default each row's main one")
    parser.add_argument(
        "--quick", action="store_true", help="each letter and variant, not each pair"
    )
    parser.add_argument("--top", type=int, default=25, metavar="N", help="the length of the lists")
    parser.add_argument("--list", action="store_true", help="also print each call as it is timed")
    return parser.parse_args()


def main():
    options = parse_options()
    warnings.simplefilter("ignore")
    # An operator that asks for the square of its size then fails, and the machine does not.
    resource.setrlimit(resource.RLIMIT_DATA, (6 << 30, 6 << 30))

    growths, refused, exhausted = [], Counter(), []
    for row in LABELS:
        dtype = options.dtype or row.main_dtype
        if dtype not in row.dtypes or row.name not in (options.operator or [row.name]):
            continue
        for (pattern, letter), variant in choices(row, options.quick):
            try:
                for growth in grow(row, dtype, pattern, letter, variant):
                    growths.append(growth)
                    if options.list:
                        print(growth, flush=True)
            except MemoryError:
                exhausted.append(f"{LABELS[row]}({variant}) along {letter}")
            except (
                ValueError,
                IndexError,
            ):  # The row is one of errors, or a keyword ties the size.
                refused[row.name] += 1

    print_worst("Growth, worst first", growths, lambda g: g.excess, options.top)
    linear = [g for g in growths if g.job <= g.of("moved") and g.grown.moved >= BASE_BYTES]
    title = f"Time per byte, worst first; a copy takes {copy_nanoseconds_per_byte():.3f} ns"
    print_worst(title, linear, lambda g: g.nanoseconds_per_byte, options.top)
    faults = [g.call for g in growths if g.excess > 1] + [f"{e}: out of memory" for e in exhausted]
    print(f"\nNot valid at these sizes: {', '.join(f'{k} ({n})' for k, n in refused.items())}")
    print(
        f"{len(growths)} calls of {len({g.operator for g in growths})} rows in "
        f"{time.process_time():.0f} s of CPU. {len(faults)} grow faster than their job.",
        *faults,
        sep="\n",
    )
    return int(bool(faults))


if __name__ == "__main__":
    raise SystemExit(main())
