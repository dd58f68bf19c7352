"""From the end of a block in Node to the line on stderr that names its function."""

import subprocess
import time

from figures import median, show
from processes import PROGRAMS, new_run


def latencies_ms() -> list[float]:
    with new_run(watched=True) as run, run.start(["node", PROGRAMS / "blocks.js"], {"LOOPSPY_ANNOUNCE": "always"},
                                                 stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        lines = [(time.monotonic_ns(), line) for line in process.stderr]
        ends = [line.split() for line in process.stdout]

    def heard_ns(function: str) -> int:
        for at_ns, line in lines:
            if function in line:
                return at_ns
        raise SystemExit(f"{function} was not announced:\n" + "".join(line for _, line in lines))

    return [(heard_ns(function) - int(end_ns)) / 1e6 for function, end_ns in ends]


def measure(quick: bool) -> None:
    runs = [latencies_ms() for _ in range(1 if quick else 6)]
    show("the first block, just after the start", median([run[0] for run in runs]), "ms", 300)
    show("later blocks", median([latency for run in runs for latency in run[1:]]), "ms", 50)
