"""A slow start, a slow first callback, a job on the framework's threads and a slow end. Usage: frameworks.py NAME"""

import sys
import time

PAUSE_S = 0.1


def before():
    time.sleep(PAUSE_S)


def first_callback():
    time.sleep(PAUSE_S)


def after():
    time.sleep(PAUSE_S)


def twisted():
    from twisted.internet import reactor, threads

    def begin():
        first_callback()
        threads.deferToThread(time.sleep, 2 * PAUSE_S).addBoth(lambda _: reactor.stop())

    reactor.callLater(0, begin)
    before()
    reactor.run()


def run_with(framework):
    async def main():
        first_callback()
        await framework.to_thread.run_sync(time.sleep, 2 * PAUSE_S)

    before()
    framework.run(main)


if sys.argv[1] == "twisted":
    twisted()
else:
    run_with(__import__(sys.argv[1]))
after()
