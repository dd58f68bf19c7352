"""Time added to a short program, from its start to its exit."""

import statistics
import time
from collections.abc import Callable

from figures import Estimate, median, show
from processes import Command, built, new_run
from servers import BARE, LOOPSPY, NODE, Tool


def process_ms(command: Command, tool: Tool) -> float:
    with new_run(watched=tool is LOOPSPY) as run:
        start = time.perf_counter()
        run.output(*command)
        return 1000 * (time.perf_counter() - start)


def first_process_ms(tool: Tool) -> float:
    return process_ms([built("spin"), 0, 0], tool)


def node_ms(tool: Tool) -> float:
    return process_ms(["node", *tool.node_options, "-e", "setImmediate(() => {})"], tool)


def child_ms(tool: Tool) -> float:
    with new_run(watched=tool is LOOPSPY) as run:
        return statistics.median(map(int, run.output(built("spawn"), 100, "/bin/true").split())) / 1e6


def added_ms(time_ms: Callable[[Tool], float], tool: Tool, pairs: int) -> Estimate:
    times = [{one: time_ms(one) for one in ((BARE, tool) if pair % 2 else (tool, BARE))} for pair in range(pairs)]
    return median([pair[tool] - pair[BARE] for pair in times])


def measure(quick: bool) -> None:
    pairs = 6 if quick else 30
    show("the first process", added_ms(first_process_ms, LOOPSPY, 3 * pairs), "ms", 2)
    show("a child with no loop", added_ms(child_ms, LOOPSPY, pairs), "ms", 0.3)
    for tool in (LOOPSPY, *NODE.rivals):
        show(f"Node, with {tool.name}", added_ms(node_ms, tool, pairs), "ms")
