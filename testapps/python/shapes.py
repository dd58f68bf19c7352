"""Blocks in code of unusual shapes. Usage: shapes.py LOOP"""

import contextlib
import dataclasses
import functools
import sys
import time
from time import sleep as alias

from truth import Planted, serve

PAUSE_S = 0.06


def größe_测试_𠮷():
    time.sleep(PAUSE_S)  # blocks


def aliased():
    alias(*[PAUSE_S])  # blocks


def among_other_calls():
    for _ in [0]:
        with contextlib.nullcontext():
            try:
                raise KeyError
            except KeyError:
                return sorted([0], reverse=bool(time.sleep(max(abs(PAUSE_S), len(""), 0) if _ == 0 else 0)))  # blocks


def on_a_later_line():
    return [
        0,
        time.sleep(PAUSE_S),  # blocks
    ]


def when_specialised():
    for turn in range(200):
        time.sleep(PAUSE_S if turn == 199 else 0)  # blocks


def generator():
    yield time.sleep(PAUSE_S)  # blocks


@dataclasses.dataclass
class Generated:
    field: None = dataclasses.field(default_factory=functools.partial(time.sleep, PAUSE_S))


def through_generated_code():
    Generated()  # blocks


def recurse(depth):
    return recurse(depth - 1) if depth else time.sleep(PAUSE_S)  # blocks


def leaf(_):
    time.sleep(PAUSE_S)  # blocks


def through_c():
    sorted([0], key=leaf)


class Users:
    def get(self):
        time.sleep(PAUSE_S)  # blocks


class Orders:
    def get(self):
        alias(PAUSE_S)  # blocks


async def main():
    for function in größe_测试_𠮷, aliased, among_other_calls, on_a_later_line, when_specialised, through_generated_code:
        await planted.run(function)
    await planted.run(next, generator(), culprit=generator)
    await planted.run(recurse, 3000)
    await planted.run(through_c, culprit=leaf)
    await planted.run(Users().get)
    await planted.run(Orders().get)
    await planted.run(
        lambda: time.sleep(PAUSE_S)  # blocks
    )
    await planted.run(
        lambda: time.sleep(PAUSE_S + 0.001)  # blocks
    )


sys.setrecursionlimit(5000)
planted = Planted()
serve(main)
planted.tell()
