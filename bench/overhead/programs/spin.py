"""spin.c in Python."""

import asyncio
import resource
import sys
from time import monotonic_ns

DEPTH = 30
JUMP_NS = 2000
REST_S = 0.005
pauses_ns: list[int] = []


def count_sleeps() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def spin(duration_ns: int) -> None:
    sleeps = count_sleeps()
    last_ns = monotonic_ns()
    end_ns = last_ns + duration_ns
    while last_ns < end_ns:
        step_ns = monotonic_ns() - last_ns
        last_ns += step_ns
        if step_ns >= JUMP_NS:
            before, sleeps = sleeps, count_sleeps()
            if sleeps != before:
                pauses_ns.append(step_ns)
            last_ns = monotonic_ns()


def descend(depth: int, duration_ns: int) -> None:
    if depth:
        descend(depth - 1, duration_ns)
    else:
        spin(duration_ns)


async def main(blocks: int, block_ms: int) -> None:
    for _ in range(blocks):
        await asyncio.sleep(REST_S)
        descend(DEPTH, block_ms * 1_000_000)
    print(*pauses_ns, sep="\n")


asyncio.run(main(*map(int, sys.argv[1:])))
