"""Puts the table's calls with a size of 0 to Paddle and to naught, and scores both.

Run it from tests/ as `python -m conformance.zero_sweep`. Each call has a process of its own. A call
counts only if Paddle answers the same call rightly at ordinary sizes, and its gradients are asked
for only if Paddle has them there, so that what is scored is emptiness alone.

right    the reference's shape, dtype and values, or an error where it has one; and each gradient of
         its operand's shape, and zero where nothing flowed
wrong    any other result
refused  an exception for a valid call, forward or backward
crashed  the process died, or gave no answer in time
"""

import argparse
import os
import resource
import signal
import time
import warnings
from collections import Counter
from multiprocessing import get_context

# Before the libraries load: threads do not survive a fork, and poison shows what is left unwritten.
os.environ.update(OMP_NUM_THREADS="1", NAUGHT_NUM_THREADS="1", NAUGHT_POISON="1")

import paddle

import naught

from .harness import patterns
from .harness.arrays import Array, read_all
from .harness.cases import cases, draw, generator
from .harness.gradients import flows, gradients, seeds_for
from .harness.operators import counterpart
from .harness.verdicts import assert_layout, assert_near
from .table import ROWS

VERDICTS = ("right", "wrong", "refused", "crashed")
PATIENCE_SECONDS = 5
# The error allowed, in epsilons. Accuracy is not what is scored.
ULPS = 1000


def check_forward(case, library):
    outputs = read_all(case.call(case.arguments(library), counterpart(case.row, library)))
    assert not case.error and len(outputs) == len(case.expected)
    for k, (actual, values) in enumerate(zip(outputs, case.expected, strict=True)):
        expected = Array.of(values, case.output_dtype(k))
        assert_layout(actual, expected.shape, expected.dtype)
        if case.row.determined:
            assert_near([actual], [expected], [expected.dtype], ULPS)


def check_backward(case, library):
    if case.differentiable and not case.error and case.in_graph(case.expected):
        found = gradients(case, seeds_for(case), library, operator=counterpart(case.row, library))
        for position, gradient in zip(case.variables, found, strict=True):
            assert not gradient.values.any() or flows(case, position)


def judge(case, library, checks):
    try:
        for check in checks:
            check(case, library)
    except Exception as error:
        if is_ours(error):
            return "wrong"
        return "right" if case.error else "refused"
    return "right"


def is_ours(error):
    """Whether a check here failed, since Paddle too refuses some calls by an assertion."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    module = last.tb_frame.f_globals["__name__"]
    return isinstance(error, AssertionError) and not module.startswith("paddle")


def isolated(case, library, checks):
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(PATIENCE_SECONDS)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os.write(writer, judge(case, library, checks).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as answer:
        verdict = answer.read()
    os.waitpid(child, 0)
    return verdict or "crashed"


def fair_checks(case):
    """Those that Paddle passes when the same call has ordinary sizes."""
    drawn = draw(case.row, case.dtype, case.pattern, *patterns.small(case.pattern))
    ordinary = next(other for other in drawn if repr(other.keywords) == repr(case.keywords))
    for checks in ([check_forward, check_backward], [check_forward]):
        if not ordinary.error and isolated(ordinary, paddle, checks) == "right":
            return checks
    return []


def empty_calls(row, limit):
    """A seeded sample, without those in which the row declares that Paddle computes otherwise."""
    found = [
        case
        for case in cases(row, row.main_dtype, patterns.empty)
        if not any(unlike.covers(case) and not unlike.gradient_only for unlike in row.paddle)
    ]
    return [found[i] for i in generator(row.name).permutation(len(found))[:limit]]


def score_row(index, limit):
    """Each call that counts, with Paddle's verdict and naught's."""
    row, scored, checks = ROWS[index], [], {}
    for case in empty_calls(row, limit) if counterpart(row, paddle) else ():
        variant = (case.pattern, repr(case.keywords))
        if variant not in checks:
            checks[variant] = fair_checks(case)
        if checks[variant]:
            verdicts = [isolated(case, library, checks[variant]) for library in (paddle, naught)]
            scored.append((row.name, repr(case), *verdicts))
    return scored


def prepare_worker():
    warnings.simplefilter("ignore")
    paddle.disable_signal_handler()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A size computed from 0 - 1 may ask for all the memory there is.
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    for library in (paddle, naught):
        # What a library sets up at its first call is then done once.
        library.to_tensor([1.0], stop_gradient=False).exp().backward()


def print_scores(scored):
    print(f"{'':8}" + "".join(f"{verdict:>16}" for verdict in VERDICTS) + "  operators with a fault")
    for column, library in enumerate(("Paddle", "naught"), start=2):
        counts = Counter(call[column] for call in scored)
        cells = (f"{counts[v]} ({counts[v] / len(scored):.1%})" for v in VERDICTS)
        faulty = {call[0] for call in scored if call[column] != "right"}
        print(f"{library:8}" + "".join(f"{cell:>16}" for cell in cells) + f"  {len(faulty)}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, default=6, metavar="N", help="at most N for each row")
    parser.add_argument("--list", action="store_true", help="also list each of Paddle's faults")
    options = parser.parse_args()

    started = time.monotonic()
    with get_context("fork").Pool(len(os.sched_getaffinity(0)), prepare_worker) as pool:
        rows = pool.starmap(score_row, [(i, options.calls) for i in range(len(ROWS))], chunksize=4)
    scored = [call for row in rows for call in row]
    for _, call, theirs, ours in scored:
        if ours != "right" or (options.list and theirs != "right"):
            print(f"Paddle {theirs}, naught {ours}: {call}")
    print(
        f"{len(scored)} calls with a size of 0 to {len({call[0] for call in scored})} operators: a "
        f"seeded sample of at most {options.calls} for each row of the table, in one dtype. "
        f"Paddle {paddle.__version__}; {time.monotonic() - started:.0f} s."
    )
    print_scores(scored)
    return int(any(call[-1] != "right" for call in scored))


if __name__ == "__main__":
    raise SystemExit(main())
