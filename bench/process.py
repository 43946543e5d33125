"""The driver's end of a worker process."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from typing import Any, Self

# Enough, on a busy machine, for imports from a cold disk and for a first compilation.
START_SECONDS = 300
REPLY_SECONDS = 90


class StartError(Exception):
    pass


class Worker:
    """A process that is stopped between requests, so that its thread pool cannot spin.

    One that crashes or hangs is started again for the next request.
    """

    def __init__(self, name: str, command: list[str], environment: dict[str, str]) -> None:
        self.name = name
        self.command = command
        self.environment = environment
        self.version: str | None = None
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    def wait_until_ready(self) -> None:
        if self.process.returncode is not None:
            self._start()
        if self.version is None:
            reply = self._read(START_SECONDS)
            if "failure" in reply:
                raise StartError(f"{self.name} did not start: {reply['failure']}")
            self.version = reply["version"]

    def ask(self, request: str) -> dict[str, Any]:
        self.wait_until_ready()
        self._signal(signal.SIGCONT)
        # If it has died, reading says how.
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), f"{request}\n".encode())
        return self._read(REPLY_SECONDS)

    def _start(self) -> None:
        self.version = None
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _end)
        # In a group of its own, signals reach its compilers too, and should the driver be killed
        # the kernel hangs up on it instead of leaving it stopped.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            process_group=0,
        )

    def _read(self, patience: int) -> dict[str, Any]:
        if not select.select([self.process.stdout], [], [], patience)[0]:
            self._end()
            return {"failure": f"hung (no answer in {patience} s)"}
        if line := self.process.stdout.readline():
            self._signal(signal.SIGSTOP)
            return json.loads(line)
        status = self.process.wait()
        self.log.seek(0)
        last_lines = self.log.read().decode(errors="replace").strip().splitlines()[-1:]
        cause = [signal.strsignal(-status)] if status < 0 else [f"status {status}", *last_lines]
        self._end()
        return {"failure": f"crashed ({': '.join(cause)})"}

    def _signal(self, number: int) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, number)

    def _end(self) -> None:
        self._signal(signal.SIGKILL)
        self.process.wait()
        for file in (self.process.stdin, self.process.stdout, self.log):
            file.close()
