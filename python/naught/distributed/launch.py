"""Starts a program on several ranks, through mpiexec."""

import argparse
import os
import sys
from typing import NoReturn

from naught.distributed._mpiexec import command


def launch() -> NoReturn:
    """Reads the command line, and replaces this process with the job."""
    parser = argparse.ArgumentParser("python -m naught.distributed.launch", description=__doc__)
    add = parser.add_argument
    add("--nproc_per_node", type=int, default=1, metavar="N", help="the ranks on each host")
    add("--ips", default="", metavar="HOSTS", help="parted by commas; by default, this machine")
    add("-m", action="store_true", dest="is_module", help="the program is a module")
    add("program")
    add("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.nproc_per_node < 1:
        parser.error(f"--nproc_per_node must be at least 1, not {options.nproc_per_node}")
    if not (options.is_module or os.path.isfile(options.program)):
        parser.error(f"there is no file {options.program!r}")
    program = ["-m"] * options.is_module + [options.program, *options.arguments]
    try:
        words = command(program, options.nproc_per_node, list(filter(None, options.ips.split(","))))
    except RuntimeError as error:
        sys.exit(f"naught: {error}")
    os.execvp(words[0], words)


if __name__ == "__main__":
    launch()
