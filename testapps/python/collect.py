"""A full collection that an allocation sets off; then plain work while another thread's collection is in a finalizer.

Usage: collect.py LOOP
"""

import asyncio
import gc
import threading
import time

from truth import Planted, serve

finalizing = threading.Event()
may_finish = threading.Event()


class SlowToDie:
    def __del__(self):
        finalizing.set()
        may_finish.wait()


def allocate(keep):
    gc.enable()
    for _ in range(5000): keep.append([])  # noqa: E701 # blocks
    gc.disable()


def churn():
    for number in range(1_500_000): {"key": (number, [number])}  # noqa: E701 # blocks


def search():
    """Walks the collector's lists, but collects nothing."""
    end = time.thread_time() + 0.1
    while time.thread_time() < end: gc.get_referrers(end)  # noqa: E701 # blocks


async def main():
    await planted.run(allocate, [])
    cycle = SlowToDie()
    cycle.itself = cycle
    del cycle
    threading.Thread(target=gc.collect, args=(0,)).start()
    while not finalizing.is_set():
        await asyncio.sleep(0.01)
    gc.enable()
    await planted.run(churn)
    await planted.run(search)
    may_finish.set()


gc.disable()
live = [[number] for number in range(2_000_000)]
# Beside another thread, the interpreter's flag does not say whose collection it is.
threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
planted = Planted()
serve(main)
planted.tell()
