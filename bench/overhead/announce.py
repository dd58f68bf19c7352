"""From the end of a block in Node to the line on stderr that names its function."""

import subprocess
import time

from figures import median, show
from processes import PROGRAMS, Unmeasured, new_run


def latencies_ms() -> list[float | None]:
    """None for a block that no line named, as when it was mostly a wait for a core."""
    with new_run(watched=True) as run, run.start(["node", PROGRAMS / "blocks.js"], {"LOOPSPY_ANNOUNCE": "always"},
                                                 stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        lines = [(time.monotonic_ns(), line) for line in process.stderr]
        ends = [line.split() for line in process.stdout]
    return [next(((at_ns - int(end_ns)) / 1e6 for at_ns, line in lines if function in line), None)
            for function, end_ns in ends]


def show_latency(what: str, latencies: list[float | None], target_ms: float) -> None:
    named = [latency for latency in latencies if latency is not None]
    if not named:
        raise Unmeasured(f"no line named {what}")
    show(what, median(named), "ms", target_ms, f"{len(named)} of {len(latencies)} named; longest {max(named):.1f} ms")


def measure(quick: bool) -> None:
    runs = [latencies_ms() for _ in range(2 if quick else 6)]
    show_latency("the first block, just after the start", [run[0] for run in runs], 300)
    show_latency("later blocks", [latency for run in runs for latency in run[1:]], 50)
