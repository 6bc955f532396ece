"""Paths, ports and waiting."""

import itertools
import os
import random
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
FRESHET = BUILD / "freshet"

T = TypeVar("T")

# Below the range that the kernel gives to outgoing connections.
_ports = itertools.count(20_000 + 2 * random.SystemRandom().randrange(5_000), 2)


def free_port() -> int:
    """A port that is free, as is the one after it."""
    while True:
        port = next(_ports)
        with socket.socket() as first, socket.socket() as second:
            try:
                first.bind(("127.0.0.1", port))
                second.bind(("127.0.0.1", port + 1))
            except OSError:
                continue
        return port


def until(condition: Callable[[], T | None], seconds: float = 90, pause: float = 0.05) -> T:
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not within {seconds} s")
        time.sleep(pause)
    return value


def cpu_seconds(pid: int) -> float:
    """Of all of a running process's threads."""
    return time.clock_gettime((~pid << 3) | 2)


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def peak_resident_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])
