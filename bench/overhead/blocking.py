"""A server that blocks all the time."""

from figures import mean, show
from servers import ASYNCIO, BARE, BLOCKS, LOOPSPY, NODE, Server, Usage, run_rounds, serve

# The recorder has samples in hand, and spends them in the first seconds of blocking.
BURST_MS = 2000


def recorder_percent(server: Server, steady_ms: int) -> tuple[float, float]:
    """During the burst, and after it. The load has no breaks, in which the recorder would save samples up."""
    with serve(server, LOOPSPY, BLOCKS) as instance:
        burst, steady = instance.load(BURST_MS), instance.load(steady_ms)
        instance.run.report()
    return 100 * burst.recorder_ns / burst.elapsed_ns, 100 * steady.recorder_ns / steady.elapsed_ns


def measure(quick: bool) -> None:
    for server in (NODE, ASYNCIO):
        rounds = run_rounds(2 if quick else 8, server, [BARE, LOOPSPY], BLOCKS, turn_ms=100)
        total = sum((one.usage[LOOPSPY] for one in rounds), Usage())
        show(f"{server.name}: slowed by", mean([one.added_percent(LOOPSPY, lambda u: u.elapsed_ns) for one in rounds]),
             "%", 1, f"blocks of {total.elapsed_ns / total.requests / 1e6:.0f} ms, at the burst's rate of samples")
        burst, steady = zip(*(recorder_percent(server, 3000) for _ in range(2 if quick else 4)))
        show(f"{server.name}: recorder, of a core", mean(list(steady)), "%", 3)
        show("  in the first 2 s", mean(list(burst)), "%")
