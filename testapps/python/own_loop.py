"""A server that waits by itself, without asyncio's loop, and blocks in its handler. Usage: own_loop.py SELECTOR"""

import selectors
import socket
import sys
import time

from truth import marked_line, tell


def handle(connection):
    time.sleep(0.15)  # blocks
    connection.close()


listener = socket.create_server(("127.0.0.1", 0))
selector = getattr(selectors, sys.argv[1])()
selector.register(listener, selectors.EVENT_READ)
for turn in range(30):
    if turn == 20:
        caller = socket.create_connection(listener.getsockname())
    for _ in selector.select(0.01):
        started = time.monotonic()
        handle(listener.accept()[0])
        ms = (time.monotonic() - started) * 1000
tell(function="handle", file=__file__, line=marked_line(handle), ms=ms)
