"""What a hook adds to one call."""

import functools
import statistics

from figures import Estimate, median, show
from processes import built, new_run

CASES: dict[str, tuple[str, float | None, str]] = {
    "iteration": ("one iteration", 50, "epoll_wait(0)"),
    "transfer": ("one non-blocking read or write on a loop", 10, "call"),
    "elsewhere": ("one hooked call on another thread", 2, "read of nothing"),
    "blocking": ("the same, on an fd that can wait", 2, "read of nothing"),
    "wrapper": ("for scale: a wrapper that does nothing", None, "read of nothing"),
}


@functools.cache
def batches(quick: bool) -> dict[str, list[tuple[float, float]]]:
    """Nanoseconds a call, bare and hooked, by case. Several processes, as each has a layout of its own."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in CASES}
    for _ in range(1 if quick else 5):
        with new_run(watched=True) as run:
            for name, bare_ns, hooked_ns in map(str.split, run.output(built("calls"), 1000).splitlines()):
                times[name].append((float(bare_ns), float(hooked_ns)))
            run.report()
    return times


def added_ns(name: str, quick: bool) -> Estimate:
    return median([hooked_ns - bare_ns for bare_ns, hooked_ns in batches(quick)[name]])


def measure(quick: bool) -> None:
    for name, (what, target_ns, call) in CASES.items():
        bare_ns = statistics.median(bare_ns for bare_ns, _ in batches(quick)[name])
        show(what, added_ns(name, quick), "ns", target_ns, f"a bare {call}: {bare_ns:.0f} ns")
