"""`run`, and what the recorder says and keeps up to date while a program runs."""

import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios

import pytest

from gating import expect_status
from harness import wait_until

WRAPPERS = pytest.mark.parametrize("wrapper", ["run", "check --max-block 1s"])
# Prints each signal as it comes, and each line of its input.
ECHO = """
import os, signal, sys
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, lambda number, _: os.write(1, f"<{signal.Signals(number).name}>\\n".encode()))
os.write(1, b"<ready>\\n")
for line in sys.stdin:
    if line == "suspend\\n":
        os.kill(os.getpid(), signal.SIGTSTP)
    os.write(1, f"<{line.strip()}>\\n".encode())
"""


def napper(lab, *naps_s, then=""):
    (lab.folder / "napper.py").write_text(f"""
import asyncio, os, sys, time
async def nap():
    for seconds in {naps_s}:
        await asyncio.sleep(0.002)
        time.sleep(seconds)
    await asyncio.sleep(0.002)
    {then}
asyncio.run(nap())
""")
    return sys.executable, "napper.py"


@pytest.fixture
def echo(lab):
    (lab.folder / "echo.py").write_text(ECHO)
    return f"{sys.executable} echo.py"


def test_the_summary_goes_to_stderr_and_names_the_recording(lab):
    result = lab.loopspy("run", "--threshold", "30ms", "--", *napper(lab, 0.1, then="print('out')"))
    assert (result.returncode, result.stdout) == (0, "out\n") and "nap  napper.py:6" in result.stderr
    [recording] = lab.folder.glob("loopspy-*.jsonl")
    assert result.stderr.endswith(f"loopspy report {recording}\n")
    assert lab.report(recording)["summary"]["threshold_ms"] == 30


def test_a_flag_wins_over_its_variable(lab):
    env = {"LOOPSPY_THRESHOLD": "wrong", "LOOPSPY_OUTPUT": lab.recording}
    expect_status(lab.loopspy("run", "--threshold=7", "true", "--threshold=9", env=env), 0)
    assert lab.report()["summary"]["threshold_ms"] == 7


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 42"], 42), (["sh", "-c", "kill $$"], -signal.SIGTERM), (["sh", "-c", "kill -9 $$"], -9),
    (["nonesuch"], 127), (["/etc/passwd"], 126)])
def test_it_exits_as_the_command_did(lab, command, status):
    expect_status(lab.loopspy("run", "--", *command), status)


def test_the_command_starts_with_the_signals_and_files_that_it_would_have_had(lab):
    look = "sh -c 'ls /proc/$$/fd; exec grep -E \"^Sig(Blk|Ign)\" /proc/self/status'"
    outputs = [lab.run("sh", "-c", f"trap '' HUP; exec {prefix} {look}", watched=False).stdout
               for prefix in ("", f"{lab.command} run --")]
    assert outputs[0] == outputs[1] != ""


@WRAPPERS
def test_a_signal_arrives_once_whether_sent_to_loopspy_or_to_the_group(lab, echo, wrapper):
    with lab.start(lab.command, *wrapper.split(), "--", *echo.split(), watched=False, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "<ready>\n"
        for send in (os.kill, os.killpg, os.kill):
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
                send(process.pid, number)
                assert process.stdout.readline() == f"<{number.name}>\n"
                # loopspy takes the lower number first, so a second copy would come before this.
                wait_until(lambda: not is_pending(process.pid), "loopspy to take the signal")
                os.kill(process.pid, signal.SIGUSR2)
                assert process.stdout.readline() == "<SIGUSR2>\n"


def is_pending(pid):
    with open(f"/proc/{pid}/status") as status:
        return int(re.search(r"ShdPnd:\s*(\w+)", status.read())[1], 16)


class Terminal:
    def __init__(self, fd):
        self.fd, self.screen = fd, ""

    def type(self, keys, until):
        """Returns what was shown up to the text."""
        os.write(self.fd, keys.encode())
        while until not in self.screen:
            assert select.select([self.fd], [], [], 60)[0], f"no {until!r} in {self.screen!r}"
            self.screen += os.read(self.fd, 4096).decode()
        shown, _, self.screen = self.screen.partition(until)
        return shown


@pytest.fixture
def shell(lab):
    """An interactive bash on a terminal."""
    ours, theirs = pty.openpty()
    with lab.start("bash", "--norc", "-i", watched=False, stdin=theirs, stdout=theirs, stderr=theirs,
                   env={"PS1": "prompt> ", "TERM": "dumb"}, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)):
        os.close(theirs)
        terminal = Terminal(ours)
        terminal.type("", until="prompt> ")
        try:
            yield terminal
        finally:
            os.close(ours)


@WRAPPERS
def test_the_terminal_and_job_control_work(lab, shell, echo, wrapper):
    shell.type(f"{lab.command} {wrapper} -- {echo}\n", until="<ready>")
    # Python runs no handler for a signal that comes just before a read, until that read returns.
    shell.type("\x03zero\n", until="<SIGINT>")
    assert "SIGINT" not in shell.type("one\n", until="<one>")
    for keys in ("\x1a", "suspend\n"):
        assert "Stopped" in shell.type(keys, until="prompt> ")
        shell.type("fg\n", until="echo.py")
        shell.type("two\n", until="<two>")
    shell.type("\x04", until="prompt> ")
    shell.type("echo status=$?\n", until="status=0" if wrapper == "run" else "status=2")


def test_on_a_terminal_blocks_are_announced_and_the_next_command_is_said_once(lab, shell):
    for prefix in (f"{lab.command} run --", f"LD_PRELOAD={lab.library}"):
        shown = shell.type(f"{prefix} {' '.join(napper(lab, 0.1))}; {lab.command} report >/dev/null\n", "the newest")
        assert re.search(r"was blocked for \d+ ms: sleeping.*napper.py:6", shown)
        assert shown.count("type: loopspy report /") == 1


def announced(lab, *command, **env):
    log = lab.folder / "stderr.txt"
    with log.open("w") as stderr:
        lab.run(*command, stderr=stderr, env={"LOOPSPY_ANNOUNCE": "always", **env})
        lab.report()
    return log.read_text()


def test_off_a_terminal_nothing_is_said(lab):
    assert lab.run(*napper(lab, 0.05)).stderr == ""


def test_announcements_are_limited_and_those_left_out_are_counted(lab):
    text = announced(lab, *napper(lab, *[0.006] * 150), LOOPSPY_THRESHOLD="5ms")
    report = lab.report()
    said = text.count(" was blocked for ")
    counted = sum(map(int, re.findall(r"(\d+) more blocks? not shown", text)))
    assert said <= 21 + report["summary"]["duration_ms"] / 1000
    assert said + counted == sum(finding["count"] for finding in report["findings"]) >= 150


def test_a_hang_is_announced_while_it_lasts(lab):
    with lab.start(*napper(lab, 100), env={"LOOPSPY_ANNOUNCE": "always"}) as process:
        line = next(line for line in process.stderr if "napper.py:6" in line)
        assert "still blocked" in line and process.poll() is None


def test_a_run_without_a_loop_says_so(lab):
    assert "no event loop was seen" in announced(lab, "sleep", "0.05")


def test_a_daemon_goes_on_being_recorded(lab):
    python, script = napper(lab, then="open('go').close(); time.sleep(0.1)")
    os.mkfifo(lab.folder / "go")
    with lab.start(lab.command, "run", "-o", lab.recording, "--", "sh", "-c", f"{python} {script} >/dev/null 2>&1 &",
                   watched=False) as process:
        _, summary = process.communicate()
        assert process.returncode == 0 and "loopspy report" in summary
        (lab.folder / "go").write_text("")
        report = wait_until(lambda: (report := lab.report())["summary"]["complete"] and report, "the run's end")
    assert "nap" in [one["culprit"]["function"] for one in report["findings"] if one["culprit"]]


def test_the_textfile_is_kept_up_to_date_and_is_always_whole(lab):
    textfile = lab.folder / "loops.prom"

    def blocks():
        text = textfile.read_text() if textfile.exists() else ""
        assert text == "" or text.endswith("\n")
        return sum(map(float, re.findall(r"^loopspy_blocks_total\S*(?:{.*})? (\S+)$", text, re.MULTILINE)))

    with lab.start(*napper(lab, 0.05, 0.05, then="await asyncio.sleep(100)"), env={"LOOPSPY_TEXTFILE": "loops.prom"}):
        wait_until(lambda: blocks() >= 2, "the blocks to be counted")
    lab.report()
    assert textfile.stat().st_mode & 0o044 and list(lab.folder.glob("loops.prom.*")) == []


@pytest.mark.parametrize("name, value", [("MAX_SIZE", "big"), ("INTERVAL", "0"), ("TEXTFILE", "/nowhere/a.prom"),
                                         ("TEXTFILE", "run.jsonl")])
def test_a_bad_setting_is_said_once_and_the_run_is_recorded(lab, name, value):
    result = lab.run(*napper(lab, 0.05), env={f"LOOPSPY_{name}": value})
    [line] = result.stderr.splitlines()
    assert result.returncode == 0 and f"LOOPSPY_{name}" in line and value in line
    assert lab.report().own_blocks()
