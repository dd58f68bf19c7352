"""Jobs for a ThreadPoolExecutor, which time themselves. Usage: executor.py LOOP SCENE"""

import asyncio
import concurrent.futures
import functools
import sys
import threading
import time
from pathlib import Path

from truth import serve, tell

JOB_S = 0.2
jobs = []


def note(name, submitted, started):
    jobs.append({"name": name, "wait_ms": (started - submitted) * 1000, "run_ms": (time.monotonic() - started) * 1000})


def download(submitted, seconds=JOB_S):
    started = time.monotonic()
    time.sleep(seconds)
    note("download", submitted, started)


def render(submitted):
    started = time.monotonic()
    while time.monotonic() < started + JOB_S:
        pass
    note("render", submitted, started)


class Settings:
    def read(self, submitted):
        note("read", submitted, time.monotonic())


def use_pool(size):
    asyncio.get_running_loop().set_default_executor(concurrent.futures.ThreadPoolExecutor(size))


async def starve(holder=download):
    use_pool(4)
    holders = [asyncio.ensure_future(asyncio.to_thread(holder, time.monotonic())) for _ in range(8)]
    await asyncio.sleep(0.02)
    await asyncio.get_running_loop().run_in_executor(None, functools.partial(Settings().read, time.monotonic()))
    await asyncio.gather(*holders)


async def compute():
    await starve(render)


async def after_idling():
    use_pool(1)
    await asyncio.to_thread(int)
    await asyncio.sleep(1.3)
    await asyncio.gather(*(asyncio.to_thread(download, time.monotonic(), JOB_S / 2) for _ in range(2)))


async def healthy():
    use_pool(4)
    for _ in range(100):
        await asyncio.gather(*(asyncio.to_thread(download, time.monotonic(), 0.003) for _ in range(3)))


async def churn():
    use_pool(8)
    deadline = time.monotonic() + float(sys.argv[3])
    while time.monotonic() < deadline:
        await asyncio.gather(*(asyncio.to_thread(time.sleep, 0) for _ in range(32)))


async def steady():
    async def client():
        for _ in range(600 // int(sys.argv[3])):
            await asyncio.to_thread(download, time.monotonic(), 0.002)

    use_pool(2)
    await asyncio.gather(*(client() for _ in range(int(sys.argv[3]))))


async def pool_per_request():
    for _ in range(5):
        pool = concurrent.futures.ThreadPoolExecutor(2)
        await asyncio.get_running_loop().run_in_executor(pool, time.sleep, 0.05)
        pool.shutdown(wait=False)
        await asyncio.sleep(0.05)


async def flood():
    pool = concurrent.futures.ThreadPoolExecutor(1)
    gate = threading.Event()
    pool.submit(gate.wait)
    futures = [pool.submit(int) for _ in range(int(sys.argv[3]))]
    await asyncio.sleep(0.5)
    gate.set()
    await asyncio.wrap_future(futures[-1])


async def hang():
    use_pool(1)
    await asyncio.gather(asyncio.to_thread(time.sleep, 600), asyncio.to_thread(download, 0))


def core_wait_ms():
    """A worker holds its job a little longer than the function runs, and all the longer if threads wait for a core."""
    return sum(int(path.read_text().split()[1]) for path in Path("/proc/self/task").glob("*/schedstat")) / 1e6


async def main():
    before_ms = core_wait_ms()
    await globals()[sys.argv[2]]()
    await asyncio.sleep(0.1)
    if jobs:
        jobs[0]["core_wait_ms"] = core_wait_ms() - before_ms


serve(main)
for job in jobs:
    tell(**job)
