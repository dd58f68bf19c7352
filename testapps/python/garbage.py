"""One block that computes and collects, timed by gc.callbacks. Usage: garbage.py LOOP"""

import asyncio
import gc
import threading
import time

from truth import serve, tell

collecting_s = 0.0


def clock_collection(phase, _):
    global collecting_s
    collecting_s += time.thread_time() if phase == "stop" else -time.thread_time()


async def main():
    started = time.thread_time()
    gc.callbacks.append(clock_collection)
    for _ in range(300_000):
        cycle = []
        cycle.append(cycle)
    while collecting_s < 0.15:
        gc.collect()
    gc.callbacks.clear()
    end = time.thread_time() + collecting_s
    while time.thread_time() < end:
        sum(range(10_000))
    tell(gc_share=collecting_s / (time.thread_time() - started))
    await asyncio.sleep(0.01)


gc.disable()
live = [[number] for number in range(300_000)]
# Beside another thread, the interpreter's flag does not say whose collection it is.
threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
serve(main)
