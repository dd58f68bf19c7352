"""Starts programs with and without the library, and reads what they and their recorders use."""

import contextlib
import ctypes
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILD = Path(os.environ.get("LOOPSPY_BENCH_BUILD", PROGRAMS.parents[2] / "build")).resolve()
COMMAND = BUILD / "loopspy"
RECORDING = "run.jsonl"
PR_SET_CHILD_SUBREAPER = 36
LIBC = ctypes.CDLL(None)

Command = Sequence[object]
T = TypeVar("T")


class Unmeasured(Exception):
    """A part could not take a true figure."""


def built(name: str) -> Path:
    return BUILD / "bench/overhead" / name


def wait_for(find: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + 30
    while not (found := find()):
        if time.monotonic() > deadline:
            raise Unmeasured(f"gave up waiting for {what}")
        time.sleep(0.005)
    return found


def adopt_recorders() -> None:
    """A recorder detaches from its host. This makes it our child, to measure and to wait for."""
    LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def recorders() -> list[int]:
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text().startswith("loopspy")]


def cpu_ns(pid: int) -> int:
    clock = ctypes.c_int()
    if LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime_ns(clock.value)


def memory_mb(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"\n{field}:")[2].split()[0]) / 1024


@dataclass
class Run:
    """One program's folder. Only one watched run exists at a time."""

    folder: Path
    watched: bool

    def start(self, command: Command, settings: dict[str, str] | None = None, **options: Any) -> subprocess.Popen[str]:
        environment = {"PATH": os.environ["PATH"] + ":/usr/sbin"}
        if self.watched:
            environment |= {"LD_PRELOAD": str(BUILD / "libloopspy.so"), "LOOPSPY_OUTPUT": RECORDING,
                            "LOOPSPY_ANNOUNCE": "never", **(settings or {})}
        return subprocess.Popen(list(map(str, command)), env=environment, cwd=self.folder, text=True, **options)

    def output(self, *command: object) -> str:
        with self.start(command, stdout=subprocess.PIPE) as process:
            stdout, _ = process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return stdout

    def report(self) -> Any:
        """Refuses a run in which no loop was watched: its figures would flatter us."""
        report = json.loads(subprocess.check_output([COMMAND, "report", "--format", "json", self.folder / RECORDING]))
        if not any(loop["iterations"] for loop in report["loops"]):
            raise Unmeasured(f"no loop was recorded: {report['gaps']}")
        return report


@contextlib.contextmanager
def new_run(watched: bool) -> Iterator[Run]:
    with tempfile.TemporaryDirectory(prefix="loopspy-bench-") as folder:
        try:
            yield Run(Path(folder), watched)
        finally:
            for recorder in recorders() if watched else []:
                os.waitpid(recorder, 0)
