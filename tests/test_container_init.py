"""A container's init exits with its server, and the kernel then kills the recorder. The recording is whole by then."""

import os
import signal
from pathlib import Path

import pytest

from harness import wait_until
from sandboxes import check, container, preloaded

# Each blocks, says so, and at once exits or idles.
NODE = """setTimeout(() => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 70);
  setTimeout(() => { console.log('blocked'); if (process.argv[1] != 'exit') setTimeout(() => {}, 1e6); }, 1);
}, 10)"""
PYTHON = """import asyncio, sys, time
async def serve():
    await asyncio.sleep(0.01)
    time.sleep(0.07)
    await asyncio.sleep(0.001)
    print('blocked', flush=True)
    await asyncio.sleep(0 if sys.argv[1] == 'exit' else 1000)
asyncio.run(serve())"""
SERVERS = {"node": ["node", "-e", NODE], "python": ["python3", "-c", PYTHON]}
SHELL = ["sh", "-c", '"$@"; exit $?', "sh"]
NO_PTRACE = ["LOOPSPY_PTRACE=off"]


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


def serve(lab, before, after, server, end):
    """Runs the server between the words that come before the library and those after, and judges the recording."""
    with lab.start(*container(lab), *before, "env", *preloaded(lab), *after, *SERVERS[server], end,
                   watched=False) as process:
        assert process.stdout.readline() == "blocked\n"
        if end == "term":
            wait_until(lab.recording.exists, "the recorder")
            os.kill(child_of(process.pid), signal.SIGTERM)
        assert process.wait(timeout=30) == (0 if end == "exit" else 128 + signal.SIGTERM)
    result = check(lab)
    assert result.returncode == 0, result.stdout
    assert any(block["duration_ms"] >= 70 for block in lab.report().blocks())


@pytest.mark.parametrize("end", ["exit", "term"])
@pytest.mark.parametrize("before, after, server", [
    (["tini-static", "--"], [], "node"),
    (["tini-static", "--"], [], "python"),
    (["tini-static", "--"], SHELL, "python"),
    (["tini-static", "--", *SHELL], [], "python"),
    (["dumb-init"], [], "python"),
    ([], ["tini", "--", *SHELL], "python"),
    ([], ["dumb-init"], "python"),
], ids=["node", "python", "watched shell", "unwatched shell", "dumb-init", "watched tini", "watched dumb-init"])
def test_the_recording_is_whole(lab, before, after, server, end):
    serve(lab, before, after, server, end)


@pytest.mark.parametrize("before, server, end", [
    ([], "python", "exit"), (SHELL, "python", "exit"), ([], "node", "term"),
], ids=["exit", "exit under a shell", "raised again"])
def test_and_without_ptrace_if_the_server_ends_itself(lab, before, server, end):
    serve(lab, ["tini-static", "--", *before], NO_PTRACE, server, end)


def test_and_without_ptrace_under_loopspy_run(lab):
    command = [*container(lab), "tini-static", "--", lab.command, "run", "--output", lab.recording, "--"]
    with lab.start(*command, *SERVERS["python"], "term", watched=False, env={"LOOPSPY_PTRACE": "off"}) as process:
        process.stdout.readline()
        os.kill(child_of(process.pid), signal.SIGTERM)
        process.communicate()
    assert check(lab).returncode == 0


def test_a_signal_that_is_raised_for_sigwait_ends_nothing(lab):
    source = "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [15])\nsignal.raise_signal(15)\n" + PYTHON
    lab.run(*container(lab), "tini-static", "--", "env", *preloaded(lab), *NO_PTRACE, "python3", "-c", source, "exit",
            watched=False).check_returncode()
    assert lab.report().own_blocks()


def test_a_traced_init_that_stops_itself_still_passes_signals_on(lab):
    source = "import signal\nsignal.signal(signal.SIGTSTP, lambda *_: print('suspended', flush=True))\n" + PYTHON
    with lab.start(*container(lab), "dumb-init", "-c", "env", *preloaded(lab), "python3", "-c", source, "term",
                   watched=False) as process:
        process.stdout.readline()
        init = child_of(process.pid)
        wait_until(lambda: "TracerPid:\t0" not in Path(f"/proc/{init}/status").read_text(), "the tracer")
        os.kill(init, signal.SIGTSTP)
        assert process.stdout.readline() == "suspended\n"
        os.kill(init, signal.SIGTERM)
        assert process.wait(timeout=10) == 128 + signal.SIGTERM


def test_a_killed_container_leaves_a_recording_that_says_so(lab):
    with lab.start(*container(lab), "tini-static", "--", "env", *preloaded(lab), *SERVERS["python"], "term",
                   watched=False) as process:
        process.stdout.readline()
        lab.report()
        os.kill(child_of(process.pid), signal.SIGKILL)
        process.wait()
    result = check(lab)
    assert result.returncode == 2 and "incomplete" in result.stdout
