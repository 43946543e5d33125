"""The headline figures of a run, each beside its goal. One that was not measured is left out."""

import statistics
from collections.abc import Callable
from functools import partial

from cases import Case, cases_of
from record import Record
from report import by_family, format_time

Ratios = dict[str, float]


def print_figure(
    label: str, value: float | None, least: float | None = None, most: float | None = None
) -> None:
    if value is None:
        return
    verdict = ""
    if least is not None:
        verdict = f"at least {least}: {'met' if value >= least else 'MISSED'}"
    if most is not None:
        verdict = f"at most {most}: {'met' if value <= most else 'MISSED'}"
    print(f"  {label:<84}{value:>7.2f}  {verdict}".rstrip())


def print_mean(label: str, ratios: Ratios, least: float | None = None) -> None:
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        print_figure(f"{label}: geometric mean of {len(ratios)} cases", mean, least)


def print_worst(
    label: str, ratios: Ratios, least: float | None = None, most: float | None = None
) -> None:
    if ratios:
        worst = (min if most is None else max)(ratios, key=ratios.__getitem__)
        print_figure(f"{label}: worst, {worst}", ratios[worst], least, most)


def ratios_of(cases: list[Case], of: Callable[[str], float | None]) -> Ratios:
    return {case.name: ratio for case in cases if (ratio := of(case.name))}


def summarise_first(record: Record, cases: list[Case]) -> None:
    ratios = partial(ratios_of, cases)
    speedups = ratios(record.speedup)
    from_cpp = ratios(lambda name: record.ratio(name, record.fastest_peer(name), "native"))
    if record.device == "cpu":
        tuned = ratios(lambda name: record.speedup(name, tuned=True))
        over_copy = ratios(lambda name: record.ratio(name, "naught", "copy"))
        print_mean("fastest peer / naught", speedups, least=4)
        print_mean("fastest peer, allocator tuned / naught", tuned, least=2.5)
        print_worst("fastest peer / naught", speedups, least=1)
        print_worst("fastest peer, allocator tuned / naught", tuned, least=1)
        print_worst("naught / threaded copy", over_copy, most=1.3)
        for mode, peer, most in (("forward", "numpy", 1.2), ("backward", "torch", 0.2)):
            ratio = record.ratio(f"add 64 {mode}", "naught", peer)
            print_figure(f"naught / {peer}: x + x on 64 elements, {mode}", ratio, most=most)
    else:
        bandwidth = ratios(lambda name: record.ratio(name, "copy"))
        print_mean("torch / naught", ratios(lambda name: record.ratio(name, "torch")), least=2.5)
        print_mean("fastest peer / naught", speedups, least=1.5)
        print_worst("fastest peer / naught", speedups)
        print_worst("share of a copy's bandwidth", bandwidth, least=0.85)
        small_call = record.ratio("add 64 forward", "naught", "torch")
        print_figure("naught / torch: x + x on 64 elements", small_call, most=0.5)
    print_mean("fastest peer / naught from C++", from_cpp)


def summarise_graphs(record: Record, cases: list[Case]) -> None:
    speedups = ratios_of(cases, record.speedup)
    print_mean("faster compiler / to_static", speedups, least=2)
    print_mean(
        "faster compiler, allocator tuned / to_static",
        ratios_of(cases, partial(record.speedup, tuned=True)),
    )
    print_worst("faster compiler / to_static", speedups)
    print_worst("eager / to_static", ratios_of(cases, partial(record.ratio, over="eager")), least=1)
    if seconds := record.first_call_seconds:
        most = 20 if record.device == "cpu" else None
        print_figure("first call of 100 traced operators, in ms", seconds * 1e3, most=most)


def summarise_family(record: Record, cases: list[Case]) -> None:
    speedups = ratios_of(cases, record.speedup)
    print_mean("fastest peer / naught", speedups, least=1)
    print_worst("fastest peer / naught", speedups)


def print_summary(record: Record, cases: list[Case]) -> None:
    print("\nSummary")
    for family, members in by_family(cases).items():
        print(f"{family}, with {len(members)} of its {len(cases_of(family, record.device))} cases")
        summarise = {"first": summarise_first, "graphs": summarise_graphs}
        summarise.get(family, summarise_family)(record, members)

    if imports := record.imports:
        print("start-up")
        times = f"{format_time(imports['naught'])} / {format_time(imports['numpy'])}"
        ratio = imports["naught"] / imports["numpy"]
        print_figure(f"import naught, after NumPy / import numpy: {times}", ratio, most=1)
        print_figure("threads that import naught starts", imports["threads"], most=0)

    print(f"\n{record.date}, {record.hardware}")
    print("; ".join(f"{name} {version}" for name, version in record.versions.items()))
    for note in record.notes:
        print(note)
