"""server.js on asyncio's streams."""

import asyncio
import contextlib
import sys


def block() -> int:
    mixed = 0
    for i in range(1_000_000):
        mixed = (mixed * 31 ^ i) & 0xFFFF
    return mixed


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(asyncio.IncompleteReadError), contextlib.closing(writer):
        while True:
            request = await reader.readuntil(b"\r\n\r\n")
            if request.split()[1] == b"/block":
                block()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")
            await writer.drain()


async def main(port: int) -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", port)
    await server.serve_forever()


asyncio.run(main(int(sys.argv[1])))
