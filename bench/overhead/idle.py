"""The recorder's share of a core beside an idle server."""

import time

from figures import show, single
from servers import LOOPSPY, NODE, REDIS, serve

SETTLE_S = 3


def measure(quick: bool) -> None:
    duration_s = 2 if quick else 10
    for server, note in ((NODE, "its loop sleeps"), (REDIS, "its loop wakes ten times a second")):
        with serve(server, LOOPSPY, server.healthy) as instance:
            time.sleep(SETTLE_S)
            before_ns = instance.recorder_ns()
            time.sleep(duration_s)
            show(server.name, single(100 * (instance.recorder_ns() - before_ns) / 1e9 / duration_s), "%", 0.05, note)
            instance.run.report()
