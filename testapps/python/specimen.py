"""Stands still until its input ends, for tests that read its objects: a coroutine, and an executor with a queue.

Prints the address of its thread state, "code index line is_call" for instructions of some modules, and "ready".
"""

import argparse
import asyncio
import concurrent.futures
import ctypes
import dis
import functools
import os
import tarfile
import threading
import types

CALLS = {"CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX"}
codes = []


def print_instructions(code):
    codes.append(code)
    lines = {offset: line for start, end, line in code.co_lines() for offset in range(start, end, 2)}
    for instruction in dis.get_instructions(code):
        if lines.get(instruction.offset):
            print(id(code), instruction.offset // 2, lines[instruction.offset], int(instruction.opname in CALLS))
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            print_instructions(constant)


def hold(started, gate):
    started.set()
    gate.wait()


async def main():
    pool = concurrent.futures.ThreadPoolExecutor(1)
    asyncio.get_running_loop().set_default_executor(pool)
    started, gate = threading.Event(), threading.Event()
    pool.submit(hold, started, gate)
    started.wait()
    for function in functools.partial(functools.partial(os.getcwd)), gate.is_set, dict, lambda: None:
        pool.submit(function)
    last = asyncio.ensure_future(asyncio.to_thread(print_instructions, main.__code__))
    await asyncio.sleep(0)
    print("ready", flush=True)
    (lambda: os.read(0, 1))()
    os._exit(last.done())


ctypes.pythonapi.PyGILState_GetThisThreadState.restype = ctypes.c_uint64
print(ctypes.pythonapi.PyGILState_GetThisThreadState())
for module in argparse, tarfile, asyncio.base_events, asyncio.tasks:
    with open(module.__file__, encoding="utf-8") as source:
        print_instructions(compile(source.read(), module.__file__, "exec"))
asyncio.run(main())
