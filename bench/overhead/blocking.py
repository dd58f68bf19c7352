"""A server that blocks all the time."""

from figures import mean, show
from servers import ASYNCIO, BARE, BLOCKS, LOOPSPY, NODE, Usage, run_rounds


def measure(quick: bool) -> None:
    for server in (NODE, ASYNCIO):
        rounds = run_rounds(2 if quick else 8, server, [BARE, LOOPSPY], BLOCKS, turn_ms=100)
        watched = [one.usage[LOOPSPY] for one in rounds]
        total = sum(watched, Usage())
        show(f"{server.name}: slowed by", mean([one.added_percent(LOOPSPY, lambda u: u.elapsed_ns) for one in rounds]),
             "%", 1, f"blocks of {total.elapsed_ns / total.requests / 1e6:.0f} ms")
        show(f"{server.name}: recorder, of a core", mean([100 * u.recorder_ns / u.elapsed_ns for u in watched]), "%", 3)
