"""Headless Chromium, for the HTML report's tests and benchmark.

As a program, `browser.py PAGE` prints the seconds that a report takes to show, the CPU seconds of that, and the seconds
that it takes to filter and to zoom: each the median of three loads.
"""

import contextlib
import importlib.util
import os
import shutil
import statistics
import sys
from pathlib import Path

PROGRAMS = ("chromium", "chromedriver")
QUIET = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars")


def missing():
    """The names of what is needed and not installed."""
    absent = [program for program in PROGRAMS if not shutil.which(program)]
    return absent + ([] if importlib.util.find_spec("selenium") else ["python3-selenium"])


@contextlib.contextmanager
def chromium():
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium does not start as root with its sandbox.
    for argument in QUIET + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def emulate(driver, width=1200, height=900, scheme="light", zone="UTC", scale=1):
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                           {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": zone})


def seconds_until_painted(driver, action=None):
    """From the start of the action, or else from the start of the page's loading."""
    script = f"""const start = {"performance.now()" if action else 0}; {action or ""};
                 requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() - start)));"""
    return driver.execute_async_script(script) / 1000


def time_page(driver, path):
    driver.get("about:blank")
    driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    driver.get(Path(path).resolve().as_uri())
    shown = seconds_until_painted(driver)
    metrics = {one["name"]: one["value"] for one in driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]}
    driver.execute_cdp_cmd("Performance.disable", {})
    zoomed = seconds_until_painted(driver, "document.querySelector('[aria-label=\"Zoom in\"]').click()")
    filtered = seconds_until_painted(driver, "const box = document.querySelector('input'); box.value = 'e';"
                                             "box.dispatchEvent(new Event('input'))")
    return shown, metrics["TaskDuration"], filtered, zoomed


if __name__ == "__main__":
    with chromium() as running:
        emulate(running)
        print(*map(statistics.median, zip(*(time_page(running, sys.argv[1]) for _ in range(3)))))
