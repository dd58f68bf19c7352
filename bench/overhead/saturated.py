"""CPU added to a request on a healthy, saturated server: host plus recorder."""

import statistics

import hooks
from figures import Estimate, mean, show
from servers import ASYNCIO, BARE, CPU_PROF, LOOPSPY, NGINX, NODE, REDIS, Round, Server, Tool, Usage, run_rounds

TARGET_PERCENT = 0.5
TRANSFERS_PER_REQUEST = 2  # each of these servers reads a request once and writes its reply once


def added_cpu(rounds: list[Round], tool: Tool) -> Estimate:
    return mean([one.added_percent(tool, lambda usage: usage.host_ns + usage.recorder_ns) for one in rounds])


def cross_check(one: Round, quick: bool) -> float:
    """The same percentage from its parts, which noise barely touches. It misses what the hooks do to caches."""
    watched, bare = one.usage[LOOPSPY], one.usage[BARE]
    added_ns = (one.iterations_per_request * hooks.added_ns("iteration", quick).value
                + TRANSFERS_PER_REQUEST * hooks.added_ns("transfer", quick).value
                + watched.recorder_ns / watched.requests)
    return 100 * added_ns / (bare.host_ns / bare.requests)


def measure_server(server: Server, quick: bool) -> None:
    rounds = run_rounds(2 if quick else 24, server, [BARE, LOOPSPY, *server.rivals], server.healthy, turn_ms=100)
    bare = sum((one.usage[BARE] for one in rounds), Usage())
    ours, parts = added_cpu(rounds, LOOPSPY), mean([cross_check(one, quick) for one in rounds])
    iterations = statistics.fmean(one.iterations_per_request for one in rounds)
    show(server.name, ours, "%", TARGET_PERCENT,
         f"bare: {bare.host_ns / bare.requests / 1000:.1f} us a request, {bare.host_ns / bare.elapsed_ns:.0%} busy")
    show("  hooks times their count, plus recorder", parts, "%", TARGET_PERCENT,
         f"{iterations:.2f} iterations a request")
    for rival in server.rivals:
        show(f"  {rival.name}", added_cpu(rounds, rival), "%")
    if CPU_PROF in server.rivals:
        tenth = added_cpu(rounds, CPU_PROF).value / 10
        show("  loopspy, against a tenth of --cpu-prof", ours, "%", tenth)
        show("  the same, from hooks and recorder", parts, "%", tenth)


def measure(quick: bool) -> None:
    for server in (NODE, REDIS, NGINX, ASYNCIO):
        measure_server(server, quick)
