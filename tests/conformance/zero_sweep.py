"""Puts the table's calls with a size of 0 to Paddle and to naught, and scores both.

Run it from tests/ as `python -m conformance.zero_sweep`. Each call has a process of its own. A call
counts only if Paddle answers the same call rightly at ordinary sizes, and its gradients are asked
for only if Paddle has them there, so that what is scored is emptiness alone.

right    the reference's shape, dtype and values, or an error where it has one; and each gradient of
         its operand's shape, and zero where nothing flowed
wrong    any other result, such as a maximum of nothing
refused  an exception for a valid call, forward or backward
crashed  the process died, or gave no answer in time
"""

import argparse
import importlib
import os
import resource
import signal
import time
import warnings
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from itertools import takewhile
from multiprocessing import get_context

# Before the libraries load: threads do not survive a fork, and poison shows what is left unwritten.
os.environ.update(OMP_NUM_THREADS="1", NAUGHT_NUM_THREADS="1", NAUGHT_POISON="1")

from .harness import patterns
from .harness.arrays import Array, read_all
from .harness.cases import draw, generator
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


CHECKS = (check_forward, check_backward)


def judge(case, library, checks):
    try:
        for check in checks:
            check(case, library)
    except Exception as error:
        if is_failed_check(error):
            return "wrong"
        return "right" if case.error else "refused"
    return "right"


def is_failed_check(error):
    """Whether a check here failed, since Paddle too refuses some calls by an assertion."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    module = last.tb_frame.f_globals["__name__"]
    return isinstance(error, AssertionError) and not module.startswith("paddle")


def isolated(action):
    """The lines that `action` yields in a process of its own, up to where it dies or hangs."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(PATIENCE_SECONDS)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            for line in action():
                os.write(writer, f"{line}\n".encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as answer:
        lines = answer.read().split()
    os.waitpid(child, 0)
    return lines


def empty_calls(row, limit):
    """A seeded sample, each with the same call at ordinary sizes.

    Those in which the row declares that Paddle computes otherwise are left out.
    """
    choices = [
        (pattern, sizes, variant)
        for pattern in patterns.parse(row.pattern)
        for sizes in patterns.empty(pattern)
        for variant in range(len(row.variants))
    ]
    for i in generator(row.name, row.pattern).permutation(len(choices))[:limit]:
        pattern, sizes, variant = choices[i]
        case, ordinary = (
            draw(row, row.main_dtype, pattern, each)[variant]
            for each in (sizes, *patterns.small(pattern))
        )
        if all(unlike.gradient_only for unlike in row.paddle if unlike.covers(ordinary)):
            yield int(i), case, ordinary


@dataclass
class Score:
    operator: str
    call: str
    has_answer: bool
    checks: int  # How many of CHECKS apply.
    paddle: str
    naught: str = ""


def ask_paddle(index, limit):
    """The scores of a row's calls that count, by their number."""
    paddle, scores = importlib.import_module("paddle"), {}
    for number, case, ordinary in empty_calls(ROWS[index], limit):
        if not counterpart(case.row, paddle):
            break

        def action(case=case, ordinary=ordinary):
            passed = takewhile(lambda check: judge(ordinary, paddle, [check]) == "right", CHECKS)
            checks = [] if ordinary.error else list(passed)
            if checks:
                yield len(checks)
                yield judge(case, paddle, checks)

        if lines := isolated(action):
            checks, verdict = [*lines, "crashed"][:2]
            scores[number] = Score(case.row.name, repr(case), not case.error, int(checks), verdict)
    return scores


def ask_naught(index, limit, scores):
    naught = importlib.import_module("naught")
    for number, case, _ in empty_calls(ROWS[index], limit):
        if score := scores.get(number):
            checks = CHECKS[: score.checks]
            lines = isolated(lambda case=case, checks=checks: [judge(case, naught, checks)])
            score.naught = [*lines, "crashed"][0]
    return list(scores.values())


def prepare_worker(name):
    warnings.simplefilter("ignore")
    library = importlib.import_module(name)
    if name == "paddle":
        library.disable_signal_handler()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A size computed from 0 - 1 may ask for all the memory there is.
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    # What a library sets up at its first call is then done once.
    library.to_tensor([1.0], stop_gradient=False).exp().backward()


def for_each_row(name, function, arguments):
    """In workers that load only this library, since Paddle makes a fork several times slower."""
    with get_context("fork").Pool(len(os.sched_getaffinity(0)), prepare_worker, [name]) as pool:
        return pool.starmap(function, arguments, chunksize=4)


def print_scores(scores):
    def print_row(label, cells):
        print(f"{label:8}" + "".join(f"{cell:>18}" for cell in cells))

    print_row("", [*VERDICTS, "faulty operators"])
    for library in ("paddle", "naught"):
        counts = Counter(getattr(score, library) for score in scores)
        faulty = {score.operator for score in scores if getattr(score, library) != "right"}
        shares = [
            f"{counts[verdict]} ({counts[verdict] / len(scores):.1%})" for verdict in VERDICTS
        ]
        print_row(library, [*shares, len(faulty)])
    unrefused = sum(score.paddle == "wrong" and not score.has_answer for score in scores)
    print(f"{unrefused} of Paddle's wrong results are for calls that the table holds to be errors.")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, default=8, metavar="N", help="at most N for each row")
    parser.add_argument("--list", action="store_true", help="also list each of Paddle's faults")
    options = parser.parse_args()

    started = time.monotonic()
    rows = [(index, options.calls) for index in range(len(ROWS))]
    asked = zip(rows, for_each_row("paddle", ask_paddle, rows), strict=True)
    answered = for_each_row("naught", ask_naught, [(*row, scores) for row, scores in asked])
    scores = [score for row in answered for score in row]
    for score in scores:
        if score.naught != "right" or (options.list and score.paddle != "right"):
            print(f"Paddle {score.paddle}, naught {score.naught}: {score.call}")
    print(
        f"{len(scores)} calls with a size of 0 to {len({s.operator for s in scores})} operators: a "
        f"seeded sample of at most {options.calls} for each row of the table, in one dtype. "
        f"Paddle {version('paddlepaddle')}; {time.monotonic() - started:.0f} s."
    )
    print_scores(scores)
    return int(any(score.naught != "right" for score in scores))


if __name__ == "__main__":
    raise SystemExit(main())
