"""An ASGI application that is slow to import, slow to start, and slow in its one handler."""

import time

PAUSE_S = 0.15


def at_import():
    time.sleep(PAUSE_S)


def at_start():
    time.sleep(PAUSE_S)


def handle():
    time.sleep(PAUSE_S)


async def app(scope, receive, send):
    if scope["type"] == "http":
        handle()
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})
        return
    await receive()
    at_start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await send({"type": "lifespan.shutdown.complete"})


at_import()
