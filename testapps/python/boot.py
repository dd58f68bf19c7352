"""Blocks before it first listens, in the way that the scene names. Usage: boot.py LOOP SCENE"""

import asyncio
import importlib
import socket
import sys
import time
import unittest
from pathlib import Path

from truth import serve

Path("heavy.py").write_text("import time\ndef prepare():\n    time.sleep(0.1)\nprepare()\n")
sys.path.insert(0, ".")


def load():
    importlib.import_module("heavy")


def prepare():
    time.sleep(0.1)


async def listen():
    await asyncio.sleep(0.03)  # as for a database
    server = await asyncio.start_unix_server(print, "boot.sock")
    await asyncio.sleep(0.01)
    server.close()


async def imports():
    load()
    await listen()


async def exports_metrics():
    with socket.create_server(("127.0.0.1", 0)):
        await imports()


async def works():
    prepare()
    await listen()


async def callback():
    asyncio.get_running_loop().call_soon(load)
    await listen()


async def never_listens():
    load()
    await asyncio.sleep(0.01)


async def listens_first():
    await listen()
    load()
    await listen()


if sys.argv[2] == "test":
    unittest.FunctionTestCase(lambda: serve(imports)).debug()
else:
    serve(globals()[sys.argv[2]])
