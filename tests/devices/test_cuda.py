"""Streams, pinned memory, DLPack, the kernel cache and large tensors, on an NVIDIA GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import naught
from naught.device import Event, Stream, current_stream, stream_guard


def slow_ones(size=4096):
    """Ones that take the GPU a good while, so that a reader that does not wait sees poison."""
    x = naught.full([size, size], 1 / size)
    for _ in range(10):
        x = x @ x
    return x * size


def test_a_stream_waits_for_another():
    side = Stream(priority=1)
    with stream_guard(side):
        assert current_stream() == side
        x = slow_ones()
    assert current_stream() != side
    current_stream().wait_stream(side)
    assert x.min().item() == 1
    assert side.query()


def test_memory_is_not_reused_while_another_stream_reads_it():
    side = Stream()
    x = naught.full([1000], 5.0)
    side.wait_stream(current_stream())
    with stream_guard(side):
        y = slow_ones()[0, :1000] * x
    del x
    others = [naught.zeros([1000]) for _ in range(20)]
    side.synchronize()
    assert y.min().item() == 5
    assert others[0].max().item() == 0


def test_events_mark_and_time_work():
    start, end = Event(enable_timing=True), Event(enable_timing=True, blocking=True)
    start.record()
    slow_ones()
    end.record()
    assert start.elapsed_time(end) > 0
    assert end.query()
    with pytest.raises(ValueError, match="timing"):
        start.elapsed_time(current_stream().record_event())


def test_pinned_memory_is_read_before_the_move_returns():
    pinned = naught.to_tensor(np.ones(1 << 20, "float32"), place=naught.CUDAPinnedPlace())
    assert torch.cuda.init() is None and torch.from_dlpack(pinned).is_pinned()
    slow_ones()
    moved = pinned.cuda()
    pinned.zero_()
    assert moved.min().item() == 1
    assert moved.pin_memory().place == naught.CPUPlace()


def test_dlpack_orders_the_consumer_after_us():
    with torch.cuda.stream(torch.cuda.Stream()):
        x = slow_ones().t()
        theirs = torch.from_dlpack(x)
        assert theirs.min().item() == 1
    assert theirs.data_ptr() == x.data_ptr()


def test_dlpack_orders_us_after_the_producer():
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.full([4096, 4096], 1 / 4096, device="cuda")
        theirs = (theirs @ theirs @ theirs @ theirs) * 4096
        x = naught.from_dlpack(theirs)
    assert x.min().item() == 1
    assert x.place == naught.CUDAPlace(0)
    assert x.data_ptr() == theirs.data_ptr()


def test_dlpack_of_an_empty_tensor():
    assert naught.from_dlpack(torch.from_dlpack(naught.ones([2, 0, 16]))).shape == [2, 0, 16]


def test_more_than_four_billion_elements():
    x = naught.ones([(1 << 31) + 3, 2], "int8")
    x[-1, 1] = 7
    assert x.sum().item() == x.size + 6
    assert (x.t() + x.t())[1, -1].item() == 14
    assert x.masked_select(x > 1).tolist() == [7]


def test_processes_share_the_kernel_cache_and_mend_it(tmp_path):
    script = "import naught; naught.set_device('gpu'); print(naught.arange(5).sum().item())"

    def run_together(count):
        environment = os.environ | {"NAUGHT_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", script]
        runs = [
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)
        ]
        assert [run.communicate()[0] for run in runs] == [b"10\n"] * count
        return {path: path.read_bytes() for path in tmp_path.iterdir()}

    entries = run_together(3)
    assert len(entries) == 2
    for path, content in entries.items():
        path.write_bytes(content[:-500] + bytes(400))
    assert run_together(1) == entries
