"""PLANT names the item whose price blocks. Collection, plain fixtures and plain tests are slow, but run on no loop."""

import asyncio
import os
import time

import pytest

time.sleep(0.15)


def price_of(item):
    if item == os.environ.get("PLANT"):
        time.sleep(0.15)
    return len(item)


@pytest.fixture(scope="module")
def event_loop():
    loop = asyncio.new_event_loop()
    yield loop
    loop.close()


@pytest.fixture
def database():
    time.sleep(0.15)


@pytest.mark.asyncio
async def test_before_the_first_wait():
    assert price_of("first") == 5


@pytest.mark.asyncio
async def test_after_a_wait(database):
    await asyncio.sleep(0.005)
    assert price_of("later") == 5


def test_without_a_loop():
    time.sleep(0.15)


def test_with_a_loop_of_its_own():
    async def look_up():
        return price_of("other")

    assert asyncio.run(look_up()) == 5
