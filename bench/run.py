"""Times naught beside Paddle, PyTorch (eager and compiled), JAX (jit) and NumPy.

The exit status is 1 if naught failed a case or gave a wrong result. A missed goal is only shown.
"""

import argparse
import contextlib
import shutil
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
import two_ranks
from cases import FAMILIES, LARGE, SHAPES, Case, cases_of
from contestants import CORES, LIBRARIES, OURS, PEERS, Contestant, line_up
from inputs import write_patterns
from machine import describe_hardware, foreign_cpu_seconds, measure_first_call, measure_imports
from precompile import precompile
from process import StartError, Worker
from record import Record, Timings
from reference import Description, difference, expected_results
from summary import print_summary

# The library whose copy is the floor for memory-bound cases.
COPIER = {"cpu": "native", "gpu": "torch"}
# The cores' worth of other work from which a run is not to be trusted.
NOISY_LOAD = 0.1
# Where NumPy cannot tell the results, the first of these to answer is the reference.
WITNESSES = ("torch", "paddle", "eager", "compile", "jax")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", choices=list(LARGE), default="cpu")
    add("--peers-python", default=sys.executable, metavar="PATH", help="has PyTorch, JAX and NumPy")
    add("--native", metavar="PATH", help="naught_bench, for C++ and for the threaded copy")
    add("--family", nargs="+", choices=FAMILIES, default=FAMILIES)
    add("--operator", nargs="+", metavar="NAME")
    add("--size", nargs="+", choices=list(SHAPES))
    add("--mode", nargs="+", choices=["forward", "backward", "step"])
    add("--only", nargs="+", choices=list(LIBRARIES), help="time only these libraries")
    add("--distributed", action="store_true", help="time only two ranks, beside PyTorch on Gloo")
    add("--quick", action="store_true", help="take fewer calls, and leave the allocators alone")
    add("--no-check", action="store_true", help="do not compare the results")
    add("--save", type=Path, metavar="FILE", help="write the measurements as JSON")
    add("--peers-from", type=Path, metavar="FILE", help="take the peers' times from a saved run")
    options = parser.parse_args()

    available = [name for name, one in LIBRARIES.items() if options.device in one.devices]
    if not options.native:
        available.remove("native")
    if missing := [name for name in options.only or [] if name not in available]:
        parser.error(f"cannot time {missing[0]}; these options allow {', '.join(available)}")
    options.only = options.only or [
        name for name in available if not (options.peers_from and name in PEERS)
    ]
    for program in filter(None, (options.peers_python, options.native)):
        if not shutil.which(program):
            parser.error(f"{program} is not a program")
    if options.save and not options.save.parent.is_dir():
        parser.error(f"--save: there is no folder {options.save.parent}")
    return options


def select_cases(options: argparse.Namespace) -> list[Case]:
    def wanted(choices: list[str] | None, name: str) -> bool:
        return choices is None or name in choices

    return [
        case
        for family in dict.fromkeys(options.family)
        for case in cases_of(family, options.device)
        if wanted(options.operator, case.operator.name)
        and wanted(options.size, case.size)
        and wanted(options.mode, case.mode)
    ]


def load_peers(path: Path, record: Record) -> Record:
    try:
        saved = Record.load(path)
    except (OSError, ValueError, TypeError) as error:
        sys.exit(f"--peers-from: cannot read a saved run from {path}: {error}")
    if saved.device != record.device:
        sys.exit(f"--peers-from: {path} was measured on the {saved.device}")
    record.versions |= {name: saved.versions[name] for name in PEERS if name in saved.versions}
    record.notes.append(
        f"NOT SIDE BY SIDE: peer times from {path} ({saved.date}, {saved.hardware})"
    )
    return saved


def time_case(
    case: Case,
    workers: dict[Contestant, Worker],
    copier: Worker | None,
    expected: list[Description] | None,
    crashes: dict[tuple[str, str], str],
) -> Timings:
    """`expected` is None for no check, and empty if a witness must provide it."""
    timings: Timings = {}
    rank = {name: position for position, name in enumerate(WITNESSES)}
    for contestant in sorted(workers, key=lambda one: rank.get(one.name, len(rank))):
        worker = workers[contestant]
        # A library that failed with one allocator is not tried with the other.
        if not contestant.enters(case) or isinstance(timings.get(contestant.library), str):
            continue
        failure = crashes.get((contestant.library, case.name))
        if case.too_slow_for(contestant.library):
            failure = "skipped (its gradient takes quadratic time)"
        reply = {"failure": failure} if failure else worker.ask(case.request("time"))
        if "failure" in reply:
            timings[contestant.name] = reply["failure"]
        elif expected and (fault := difference(case, reply["results"], expected)):
            timings[contestant.name] = f"wrong ({fault})"
        else:
            timings[contestant.name] = reply["seconds"]
            if expected == []:
                expected = reply["results"]
            has_floor = (
                case.family in ("first", "other")
                and case.operator.memory_bound
                and case.size in LARGE.values()
            )
            if copier and has_floor and contestant.name == "naught":
                copy = copier.ask(f"copy {case.traffic(reply['results'][0])}")
                timings["copy"] = copy.get("failure") or copy["seconds"]
    return timings


def run(cases: list[Case], options: argparse.Namespace, record: Record, folder: Path) -> None:
    saved = load_peers(options.peers_from, record) if options.peers_from else None
    write_patterns(folder)
    with contextlib.ExitStack() as stack:

        def start(contestant: Contestant) -> Worker:
            return stack.enter_context(contestant.start(options, folder))

        workers = {one: start(one) for one in line_up(options, cases)}
        floor = LIBRARIES[COPIER[options.device]]
        can_copy = (options.native or floor.peer) and any(case.headline for case in cases)
        copier = workers.get(floor) or (start(floor) if can_copy else None)

        print("Compiling, and computing NumPy's results. A first run takes minutes.", flush=True)
        # Each of these threads may hold gigabytes.
        pool = ThreadPoolExecutor(min(CORES, 6))
        stack.callback(pool.shutdown, cancel_futures=True)
        checked = [] if options.no_check else [case for case in cases if case.has_reference]
        expected = {case.name: pool.submit(expected_results, case, folder) for case in checked}
        crashes = {} if options.quick else precompile(cases, options, folder)
        pool.shutdown()
        for worker in filter(None, [*workers.values(), copier]):
            worker.wait_until_ready()
        record.versions |= {one.library: worker.version for one, worker in workers.items()}

        shown = [name for name in LIBRARIES if name in record.versions]
        report.print_live_heading(shown)
        for case in cases:
            results = None if options.no_check else []
            if case.name in expected:
                results = expected[case.name].result()
            earlier = saved.peer_timings(case.name) if saved else {}
            record.cases[case.name] = earlier | time_case(case, workers, copier, results, crashes)
            report.print_live_row(record, case, shown)


def main() -> int:
    # A run that is cut off still ends its workers and removes its files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    options = parse_options()
    if options.distributed:
        two_ranks.report(options.peers_python)
        return 0
    cases = select_cases(options)
    if not cases:
        sys.exit("no case has that family, operator, size and mode")
    record = Record(options.device, describe_hardware(), time.strftime("%Y-%m-%d %H:%M"))
    if options.no_check:
        record.notes.append("The results were not checked.")
    started, foreign = time.monotonic(), foreign_cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="naught_bench_") as folder:
        try:
            run(cases, options, record, Path(folder))
        except StartError as error:
            sys.exit(
                f"{error}\nChoose libraries with --only, or an interpreter with --peers-python."
            )
    elapsed = time.monotonic() - started
    record.notes.append(f"The run took {elapsed:.0f} s.")
    if (load := (foreign_cpu_seconds() - foreign) / elapsed) > NOISY_LOAD:
        record.notes.append(f"NOISY: other programs used {load:.2f} cores. Expect slow threads.")
    if "naught" in options.only and "first" in options.family:
        record.imports = measure_imports()
    if any(case.traced and record.seconds(case.name, "naught") for case in cases):
        record.first_call_seconds = measure_first_call(options.device)
    if options.save:
        record.save(options.save)
    report.print_tables(record, cases)
    print_summary(record, cases)
    is_whole = options.family == FAMILIES and not (options.operator or options.size or options.mode)
    if is_whole and options.device == "cpu" and {"naught", "torch"} <= set(options.only):
        two_ranks.report(options.peers_python)
    ours = [timings.get(name) for timings in record.cases.values() for name in OURS]
    return int(any(isinstance(value, str) for value in ours))


if __name__ == "__main__":
    sys.exit(main())
