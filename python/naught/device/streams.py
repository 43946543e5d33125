"""Streams and events on a GPU."""

from __future__ import annotations

from naught import _C
from naught.device.places import PlaceLike, as_place

_URGENT, _NORMAL = 1, 2


class Event:
    """A point in a stream. Waiting for a `blocking` one sleeps, instead of spinning."""

    def __init__(
        self,
        device: PlaceLike | None = None,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
    ) -> None:
        if interprocess:
            raise NotImplementedError("Event: interprocess=True is not supported")
        self.device = as_place(device)
        self._event = _C.make_event(self.device, bool(enable_timing), bool(blocking))

    def record(self, stream: Stream | None = None) -> None:
        """Marks the work queued so far in `stream`, or in the current one."""
        self._event.record((stream or current_stream(self.device))._stream)

    def query(self) -> bool:
        """Whether the marked work is done."""
        return self._event.query()

    def synchronize(self) -> None:
        """Waits for the marked work."""
        self._event.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to another. Both need enable_timing."""
        return self._event.elapsed_time(end_event._event)


class Stream:
    """A queue of work. `priority` is 1 (high) or 2 (normal).

    A `blocking` stream keeps its order with the default stream.
    """

    def __init__(
        self, device: PlaceLike | None = None, priority: int | None = None, blocking: bool = False
    ) -> None:
        if priority not in (None, _URGENT, _NORMAL):
            raise ValueError(f"Stream: priority must be 1 (high) or 2 (normal), not {priority!r}")
        self._stream = _C.make_stream(as_place(device), priority == _URGENT, bool(blocking))

    @property
    def device(self) -> _C.Place:
        """The device that runs its work."""
        return self._stream.place

    @property
    def cuda_stream(self) -> int:
        """CUDA's handle, for other libraries."""
        return self._stream.handle

    def record_event(self, event: Event | None = None) -> Event:
        """Marks the work queued so far, in `event` or in a new one."""
        event = event or Event(self.device)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Makes the work queued from now on wait for `event`."""
        self._stream.wait_event(event._event)

    def wait_stream(self, stream: Stream) -> None:
        """Makes the work queued from now on wait for what `stream` has queued."""
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        """Whether all its work is done."""
        return self._stream.query()

    def synchronize(self) -> None:
        """Waits for all its work, and raises any error that the device has met."""
        self._stream.synchronize()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[_C.Place, int]:
        return self.device, self.cuda_stream


def current_stream(device: PlaceLike | None = None) -> Stream:
    """The stream that this thread's work on a device goes to."""
    stream = Stream.__new__(Stream)
    stream._stream = _C.current_stream(as_place(device))
    return stream


def set_stream(stream: Stream | None = None) -> Stream:
    """Sends this thread's work on the stream's device to it, and returns the stream before."""
    if stream is None:
        return current_stream()
    previous = current_stream(stream.device)
    stream._stream.make_current()
    return previous


class stream_guard:
    """A context in which this thread's work goes to `stream`."""

    def __init__(self, stream: Stream | None) -> None:
        self._stream = stream
        self._previous: list[Stream] = []

    def __enter__(self) -> None:
        self._previous.append(set_stream(self._stream))

    def __exit__(self, *exception: object) -> None:
        set_stream(self._previous.pop())
