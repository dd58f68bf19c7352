"""The pause of one sample, 30 frames deep, as the program's own clock sees it."""

import statistics
import sys

from figures import median, show
from processes import PROGRAMS, Command, Unmeasured, built, new_run

TARGET_US = 100
BLOCK_MS = 100
SPINNERS: dict[str, Command] = {
    "native": [built("spin")],
    "Node": ["node", "--single-threaded-gc", PROGRAMS / "spin.js"],
    "Python": [sys.executable, PROGRAMS / "spin.py"],
}


def pauses_us(command: Command, blocks: int, watched: bool) -> list[float]:
    with new_run(watched) as run:
        return [int(pause_ns) / 1000 for pause_ns in run.output(*command, blocks, BLOCK_MS).split()]


def measure(quick: bool) -> None:
    blocks = 10 if quick else 40
    for name, command in SPINNERS.items():
        pauses, control = pauses_us(command, blocks, watched=True), pauses_us(command, blocks, watched=False)
        if len(pauses) < blocks:
            raise Unmeasured(f"{name} was paused {len(pauses)} times in {blocks} blocks: see `loopspy doctor`")
        p99_us = statistics.quantiles(pauses, n=100, method="inclusive")[-1]
        share = sum(pauses) / 1000 / BLOCK_MS / blocks
        show(f"{name}, median", median(pauses), "us", TARGET_US,
             f"p99 {p99_us:.0f} us; {len(pauses)} pauses, {share:.2%} of the time; bare: {len(control)} pauses")
