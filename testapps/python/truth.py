"""What the programs here share: a choice of loop, and a measure of each planted block."""

import asyncio
import contextlib
import inspect
import json
import linecache
import selectors
import sys
import time


def new_loop(kind):
    if kind == "uvloop":
        import uvloop
        return uvloop.new_event_loop()
    selector = {"asyncio": selectors.EpollSelector, "poll": selectors.PollSelector, "select": selectors.SelectSelector}
    return asyncio.SelectorEventLoop(selector[kind]())


def serve(main):
    """Runs main() on the kind of loop that the first argument names, once that loop has waited."""
    async def settled():
        await asyncio.sleep(0.1)
        await main()

    with contextlib.closing(new_loop(sys.argv[1])) as loop:
        loop.run_until_complete(settled())


def tell(**truth):
    print("truth", json.dumps(truth), file=sys.__stdout__, flush=True)


def marked_line(function):
    """The function's line that ends with `# blocks`."""
    code = function.__code__
    lines = enumerate(linecache.getlines(code.co_filename), 1)
    return next(number for number, line in lines if number >= code.co_firstlineno and line.endswith("# blocks\n"))


class Planted:
    """Times blocks, each in an iteration of its own, and tells of them when the loop has ended."""

    def __init__(self):
        self.blocks = []

    async def run(self, function, *arguments, culprit=None, **facts):
        await asyncio.sleep(0.01)
        started = time.monotonic()
        result = function(*arguments)
        if inspect.iscoroutine(result):
            await result
        self.blocks.append((culprit or function, (time.monotonic() - started) * 1000, facts))
        await asyncio.sleep(0.01)

    def tell(self):
        for function, ms, facts in self.blocks:
            tell(function=function.__name__, file=function.__code__.co_filename, line=marked_line(function), ms=ms,
                 **facts)
