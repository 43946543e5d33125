"""Prints a run: rows as they come, then tables with the worst ratio first."""

import math
from collections.abc import Iterable
from itertools import groupby

from cases import Case
from record import Record


def format_time(value: float | str | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value.split()[0]
    unit, scale = next(
        ((u, s) for u, s in (("ns", 1e9), ("us", 1e6)) if value * s < 999.5), ("ms", 1e3)
    )
    return f"{value * scale:.3g} {unit}" if value < 0.9995 else f"{value:.3g} s"


def format_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"


def print_row(label: str, cells: Iterable[str], width: int = 10) -> None:
    print(f"{label:<44}" + "".join(f"{cell:>{width}}" for cell in cells), flush=True)


def print_live_heading(libraries: list[str]) -> None:
    print("\nTime per call. Backward includes its forward; native is naught from C++.")
    if "eager" in libraries:
        print("For the graphs, naught is under jit.to_static, and eager is naught without it.")
    print_row("", [*libraries, "copy", "ratio"])


def print_live_row(record: Record, case: Case, libraries: list[str]) -> None:
    times = [format_time(record.cases[case.name].get(name)) for name in [*libraries, "copy"]]
    print_row(case.name, [*times, format_ratio(record.speedup(case.name))])


def print_ratios(record: Record, cases: list[Case], title: str) -> None:
    has_tuned = any(record.fastest_peer(case.name, tuned=True) for case in cases)
    second, heading = ("eager", "eager") if cases[0].traced else ("native", "C++")
    print(f"\n{title}: the fastest peer's time over naught's from Python, worst first")
    print_row("", ["naught", heading, "peer", "which", "ratio", *(["tuned", "which"] * has_tuned)])

    def badness(case: Case) -> float:
        return record.speedup(case.name) or (math.inf if record.seconds(case.name, "naught") else 0)

    for name in (case.name for case in sorted(cases, key=badness)):
        peer = record.fastest_peer(name)
        cells = [format_time(record.cases[name].get(who)) for who in ("naught", second, peer)]
        cells += [peer or "-", format_ratio(record.speedup(name))]
        if has_tuned:
            tuned_peer = record.fastest_peer(name, tuned=True) or "-"
            cells += [format_ratio(record.speedup(name, tuned=True)), tuned_peer.split()[0]]
        print_row(name, cells)


def print_floors(record: Record) -> None:
    ratios = {name: ratio for name in record.cases if (ratio := record.ratio(name, "copy"))}
    if not ratios:
        return
    print("\nMemory-bound cases beside a copy that reads and writes as many bytes, worst first")
    print_row("", ["naught", "copy", "time/copy", "bandwidth"])
    for name in sorted(ratios, key=ratios.__getitem__):
        times = [format_time(record.seconds(name, who)) for who in ("naught", "copy")]
        print_row(name, [*times, format_ratio(1 / ratios[name]), f"{ratios[name]:.0%}"])


def print_failures(record: Record) -> None:
    lines = [
        f"  {name}, {case}: {value}"
        for case, timings in record.cases.items()
        for name, value in timings.items()
        if isinstance(value, str)
    ]
    if lines:
        print("\nNot timed", *sorted(lines), sep="\n")


def by_family(cases: list[Case]) -> dict[str, list[Case]]:
    return {family: list(members) for family, members in groupby(cases, lambda case: case.family)}


def print_tables(record: Record, cases: list[Case]) -> None:
    for family, members in by_family(cases).items():
        print_ratios(record, members, family)
    print_floors(record)
    print_failures(record)
