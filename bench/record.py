"""The measurements of one run, as they are saved."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from contestants import PEERS

# Seconds per call, or why there are none; by contestant, and under "copy" for the floor.
Timings = dict[str, float | str]


@dataclass
class Record:
    device: str
    hardware: str
    date: str
    versions: dict[str, str] = field(default_factory=dict)
    imports: dict[str, float] = field(default_factory=dict)
    first_call_seconds: float | None = None
    cases: dict[str, Timings] = field(default_factory=dict)
    # Warnings for the reader, such as that the peers were timed in another run.
    notes: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def peer_timings(self, case: str) -> Timings:
        timings = self.cases.get(case, {})
        return {name: value for name, value in timings.items() if name.split()[0] in PEERS}

    def seconds(self, case: str, name: str) -> float | None:
        value = self.cases.get(case, {}).get(name)
        return value if isinstance(value, float) else None

    def ratio(self, case: str, over: str | None, under: str = "naught") -> float | None:
        above, below = self.seconds(case, over or ""), self.seconds(case, under)
        return above / below if above and below else None

    def fastest_peer(self, case: str, tuned: bool = False) -> str | None:
        names = [f"{peer} tuned" if tuned else peer for peer in PEERS]
        timed = [(seconds, name) for name in names if (seconds := self.seconds(case, name))]
        return min(timed)[1] if timed else None

    def speedup(self, case: str, tuned: bool = False) -> float | None:
        """The fastest peer's time over naught's."""
        return self.ratio(case, self.fastest_peer(case, tuned))
