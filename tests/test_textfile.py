"""The Prometheus textfile of a real program, read while it runs."""

import os
import re
import shutil
import subprocess

from harness import wait_until
from runtimes import SYSTEM_PYTHON

# Blocks once, until the test opens the FIFO, and then stays busy enough to have something to tell each second.
PROGRAM = """
import asyncio, os
def wait_for_release():
    open("release").close()
async def main():
    await asyncio.sleep(0.1)
    wait_for_release()
    while not os.path.exists("stop"):
        await asyncio.sleep(0.01)
asyncio.run(main())
"""


class Scraper:
    """Checks on each read that no counter has fallen."""

    def __init__(self, path):
        self.path = path
        self.values = {}

    def read(self, metric, label=""):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        for series, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#"):
            if re.match(r"\w+_(total|bucket|sum|count)\{", series):
                assert float(value) >= self.values.get(series, 0), series
            self.values[series] = float(value)
        return sum(value for name, value in self.values.items() if name.startswith(metric + "{") and label in name)


def test_a_hang_shows_while_it_lasts_and_is_counted_when_it_ends(lab):
    (lab.folder / "server.py").write_text(PROGRAM)
    os.mkfifo(lab.folder / "release")
    scraper = Scraper(lab.folder / "loopspy.prom")
    with lab.start(SYSTEM_PYTHON, "server.py", env={"LOOPSPY_TEXTFILE": scraper.path}) as process:
        wait_until(lambda: scraper.read("loopspy_growing_block_seconds") > 1, "the hang")
        assert scraper.read("loopspy_finding_blocked_seconds_total", "wait_for_release") == 0
        (lab.folder / "release").write_text("")
        wait_until(lambda: scraper.read("loopspy_finding_blocked_seconds_total", "wait_for_release") > 1, "its end")
        assert process.poll() is None
        (lab.folder / "stop").touch()
        assert process.wait() == 0
    wait_until(lambda: scraper.read("loopspy_run_complete"), "the end of the run")

    summary = lab.report()["summary"]
    assert scraper.read("loopspy_growing_block_seconds") == 0
    assert scraper.read("loopspy_blocks_total") == summary["block_count"]
    for metric in ("loopspy_blocked_seconds_total", "loopspy_cause_blocked_seconds_total"):
        assert abs(1000 * scraper.read(metric) - summary["blocked_ms"]) < 0.01
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "metrics"], input=scraper.path.read_bytes(), check=True)


def test_thousands_of_loops_start_the_counters_anew(lab):
    path = lab.folder / "loopspy.prom"
    with lab.start(lab.app("hosts/crowd"), "threads", 12, 250, 0, 0, env={"LOOPSPY_TEXTFILE": path},
                   stdin=subprocess.PIPE) as process:
        while process.stdout.readline():
            assert lab.loopspy("report", lab.recording).returncode == 0  # a reader brings a checkpoint about
            process.stdin.write("\n")
            process.stdin.flush()
    assert len(lab.report()["loops"]) == 3000
    wait_until(lambda: Scraper(path).read("loopspy_run_complete"), "the end of the run")
    assert 250 <= Scraper(path).read("loopspy_loops") <= 1250
