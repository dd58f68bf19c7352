"""Blocks a loop in each of the usual ways. Usage: blocks.py LOOP"""

import gc
import hashlib
import json
import os
import re
import socket
import subprocess
import threading
import time
import urllib.request

from truth import Planted, serve

PAUSE_S = 0.15
NESTED_PLUS = re.compile("^(a+)+$")


def answer_slowly():
    with listener.accept()[0] as connection:
        connection.recv(4096)
        time.sleep(PAUSE_S)
        connection.sendall(b"HTTP/1.0 204 No Content\r\n\r\n")


async def nap():
    time.sleep(PAUSE_S)  # blocks


async def fetch(url):
    urllib.request.urlopen(url, timeout=5).close()  # blocks


async def shout(text):
    print(text, flush=True)  # blocks


async def update_cache(lock):
    with lock:  # blocks
        pass


async def validate():
    NESTED_PLUS.match("a" * 21 + "!")  # blocks


async def parse(body, keep):
    keep.append(json.loads(body))  # blocks


async def log_in():
    hashlib.pbkdf2_hmac("sha256", b"password", b"salt", iterations=500_000)  # blocks


async def convert():
    subprocess.run(["sleep", str(PAUSE_S)])  # blocks


async def shell_out():
    os.system(f"sleep {PAUSE_S}")  # blocks


async def crunch(total=0):
    for number in range(3_000_000): total += number * number  # noqa: E701 # blocks


def drain_late(fd, size):
    time.sleep(PAUSE_S)
    while size:
        size -= len(os.read(fd, size))


async def print_into_full_pipe():
    text = "x" * 200_000
    stdout = os.dup(1)
    reading, writing = os.pipe()
    os.dup2(writing, 1)
    threading.Thread(target=drain_late, args=(reading, len(text) + 1)).start()
    await planted.run(shout, text)
    os.dup2(stdout, 1)


async def main():
    await planted.run(nap)
    peer = f"127.0.0.1:{listener.getsockname()[1]}"
    await planted.run(fetch, f"http://{peer}/", peer=peer)
    await print_into_full_pipe()
    lock = threading.Lock()
    lock.acquire()
    threading.Timer(PAUSE_S, lock.release).start()
    await planted.run(update_cache, lock)
    await planted.run(parse, body, parsed)
    for function in validate, log_in, convert, shell_out, crunch:
        await planted.run(function)


gc.disable()
body = "[" + "1.2345678901234567e-200," * 400_000 + "0]"
parsed = []
listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=answer_slowly).start()
urllib.request.install_opener(urllib.request.build_opener())
planted = Planted()
serve(main)
planted.tell()
