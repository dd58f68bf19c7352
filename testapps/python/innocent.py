"""Programs whose slow parts block no loop. Each ends with one true block, which shows that it was watched.

Usage: innocent.py LOOP SCENE
"""

import asyncio
import atexit
import concurrent.futures
import http.server
import multiprocessing
import selectors
import socket
import sys
import threading
import time

from truth import Planted, new_loop

PAUSE_S = 0.12


def guilty():
    time.sleep(PAUSE_S)  # blocks


async def idle():
    for _ in range(10):
        await asyncio.sleep(0.01)


async def last():
    await idle()
    await planted.run(guilty)


def run(loop, main):
    loop.run_until_complete(main())
    loop.close()


def two_runs():
    if kind == "uvloop":
        import uvloop
        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.run(idle())
    time.sleep(PAUSE_S)
    asyncio.run(last())


def one_loop_twice():
    loop = new_loop(kind)
    loop.run_until_complete(idle())
    time.sleep(PAUSE_S)
    run(loop, last)


def unclosed_loop():
    first = new_loop(kind)
    first.run_until_complete(idle())
    time.sleep(PAUSE_S)
    run(new_loop(kind), last)


def slow_start_and_exit():
    atexit.register(time.sleep, PAUSE_S)
    loop = new_loop(kind)
    time.sleep(PAUSE_S)
    loop.run_until_complete(last())
    time.sleep(PAUSE_S)


def client(port):
    with socket.create_connection(("127.0.0.1", port), timeout=5) as connection:
        for _ in range(3):
            connection.sendall(b"ping\n")
            connection.recv(5)
            time.sleep(PAUSE_S / 2)


async def echo(reader, writer):
    while line := await reader.readline():
        await asyncio.sleep(PAUSE_S / 2)
        writer.write(line)
    writer.close()


def client_thread():
    async def main():
        server = await asyncio.start_server(echo, "127.0.0.1", 0)
        await asyncio.to_thread(client, server.sockets[0].getsockname()[1])
        server.close()
        await last()

    run(new_loop(kind), main)


class SlowToUnpickle:
    def __reduce__(self):
        return time.sleep, (PAUSE_S,)


def process_pool():
    """The pool's own thread waits on pipes, and unpickles each result."""
    async def main():
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            for function in [int] * 20 + [SlowToUnpickle, int]:
                await asyncio.get_running_loop().run_in_executor(pool, function)
            await asyncio.get_running_loop().run_in_executor(pool, one_loop_in_a_child)
            await asyncio.to_thread(pool.shutdown)
        await last()

    run(new_loop(kind), main)


def one_loop_in_a_child():
    loop = asyncio.new_event_loop()
    loop.run_until_complete(idle())
    time.sleep(PAUSE_S)
    run(loop, idle)


def select_and_sleep():
    ours, theirs = socket.socketpair()
    with ours, theirs, selectors.DefaultSelector() as selector:
        selector.register(ours, selectors.EVENT_READ)
        for timeout in (0, 0.05, 0.05):
            selector.select(timeout)
            time.sleep(PAUSE_S / 2)


def selector_in_an_executor():
    async def main():
        await asyncio.to_thread(select_and_sleep)
        await last()

    run(new_loop(kind), main)


def loop_after_a_selector():
    """One worker runs both, and only the second is a loop."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(select_and_sleep).result()
        pool.submit(lambda: run(new_loop(kind), last)).result()


class SlowMock(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(PAUSE_S)


def mock_server_thread():
    async def main():
        await idle()
        reader, writer = await asyncio.open_connection(*mock.server_address)
        writer.write(b"GET / HTTP/1.0\r\n\r\n")
        await reader.read()
        writer.close()
        await last()

    mock = http.server.HTTPServer(("127.0.0.1", 0), SlowMock)
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    run(new_loop(kind), main)


def loop_in_a_thread():
    thread = threading.Thread(target=lambda: run(new_loop(kind), last))
    thread.start()
    thread.join()


kind, scene = sys.argv[1:]
planted = Planted()
globals()[scene]()
planted.tell()
