"""One long iteration of 2,000 short callbacks, and one of a single callback that does the same work.

Usage: callbacks.py LOOP
"""

import asyncio
import time

from truth import serve, tell

COUNT = 2000


def work(total=0):
    for number in range(2500):
        total += number


def all_at_once():
    for _ in range(COUNT):
        work()


async def timed(name, callbacks):
    loop = asyncio.get_running_loop()
    times = []
    for callback in (lambda: times.append(time.monotonic()), *callbacks, lambda: times.append(time.monotonic())):
        loop.call_soon(callback)
    await asyncio.sleep(0.001)
    await asyncio.sleep(0.02)
    tell(name=name, ms=(times[1] - times[0]) * 1000)


async def main():
    await timed("many", [work] * COUNT)
    await timed("one", [all_at_once])


serve(main)
