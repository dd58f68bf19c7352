"""Runs real programs under the library, as an ordinary user, and reads what loopspy says of them.

A test program prints one line `truth {json}` for each planted block, with its own measure of it.
"""

import contextlib
import json
import os
import pwd
import signal
import socket
import subprocess
import time
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("LOOPSPY_TEST_BUILD", ROOT / "build")).resolve()
TIMEOUT_S = 120


def ordinary_user():
    """Arguments for subprocess that give up root, if we have it."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def wait_for_port(port):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, f"a server on port {port}")


def truths(stdout):
    return [json.loads(line.removeprefix("truth ")) for line in stdout.splitlines() if line.startswith("truth ")]


class Report(dict):
    """A JSON report that has passed the schema."""

    def __init__(self, text):
        super().__init__(json.loads(text))
        jsonschema.validate(self, json.loads((ROOT / "reports/report.schema.json").read_text()))

    def blocks(self, stage="running", role="main"):
        loops = {loop["id"] for loop in self["loops"] if loop["role"] == role}
        return [block for block in self["blocks"] if block["stage"] == stage and block["loop"] in loops]

    def own_blocks(self):
        """The blocks that the program is to blame for: a busy machine adds others to any program."""
        return [block for block in self.blocks() if block["own_ms"] >= self["summary"]["threshold_ms"]]

    def finding_of(self, block):
        return next(finding for finding in self["findings"] if finding["id"] == block["finding"])


class Lab:
    """One test's folder. `stage` is a copy of the build and of testapps/ that every user can read."""

    def __init__(self, stage, folder):
        self.stage = stage
        self.folder = folder
        self.library = stage / "libloopspy.so"
        self.command = stage / "loopspy"
        self.recording = folder / "run.jsonl"
        self.user = ordinary_user()  # a test that needs root empties it

    def app(self, name):
        """A script or a built program, by its path under testapps/."""
        return self.stage / "testapps" / name

    def is_sanitized(self):
        return b"__asan_init" in self.command.read_bytes()

    def environment(self, watched, **variables):
        base = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin", "HOME": self.folder, "LANG": "C.UTF-8"}
        base |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        if watched:
            base |= {"LD_PRELOAD": self.library, "LOOPSPY_OUTPUT": self.recording}
        return {name: str(value) for name, value in (base | variables).items() if value is not None}

    @contextlib.contextmanager
    def start(self, *command, watched=True, env=None, **options):
        """Yields the running process, and kills its process group afterwards."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True,
                    "cwd": self.folder, "start_new_session": True, **self.user}
        environment = self.environment(watched, **(env or {}))
        with subprocess.Popen([str(word) for word in command], env=environment, **defaults | options) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command, **options):
        with self.start(*command, **options) as process:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
            return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def loopspy(self, *arguments, **options):
        return self.run(self.command, *arguments, watched=False, **options)

    def report(self, *arguments):
        result = self.loopspy("report", "--format", "json", *(arguments or [self.recording]))
        assert result.returncode == 0, result.stderr
        return Report(result.stdout)

    def record(self, *command, **options):
        """Runs a program to a clean exit. Returns its report and its truths."""
        result = self.run(*command, **options)
        assert result.returncode == 0, result.stderr
        return self.report(), truths(result.stdout)
