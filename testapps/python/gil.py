"""A loop that waits for the GIL, which another thread holds inside one long call. Usage: gil.py LOOP"""

import re
import threading
import time

from truth import Planted, serve

may_start = threading.Event()


def hog():
    may_start.wait()
    re.match("^(a+)+$", "a" * 22 + "!")  # blocks


def victim():
    may_start.set()
    time.sleep(0.005)


async def main():
    await planted.run(victim, culprit=hog)


threading.Thread(target=hog).start()
planted = Planted()
serve(main)
planted.tell()
