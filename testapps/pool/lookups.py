"""Two coroutines look names up through uvloop, for a slow getaddrinfo."""

import asyncio

import uvloop


async def find_shop():
    await asyncio.get_running_loop().getaddrinfo("shop.invalid", 80)


async def find_bank():
    await asyncio.get_running_loop().getaddrinfo("bank.invalid", 80)


async def main():
    await asyncio.sleep(0.1)
    await asyncio.gather(*(find() for find in [find_shop, find_bank, find_shop] * 2), return_exceptions=True)


uvloop.install()
asyncio.run(main())
