"""The host behaves the same with the library as without it."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import truths, wait_until
from planted import assert_found, built

KEEN = {"LOOPSPY_THRESHOLD": "1ms"}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to give up")


def assert_unchanged(lab, *command, preload=None, env=None):
    """Returns the output, which is the same either way."""
    bare = lab.run(*command, watched=False, env={"LD_PRELOAD": preload, **(env or {})})
    preloads = ":".join(map(str, filter(None, [lab.library, preload])))
    watched = lab.run(*command, env={"LD_PRELOAD": preloads, **KEEN, **(env or {})})
    assert (watched.returncode, watched.stdout, watched.stderr) == (bare.returncode, bare.stdout, bare.stderr)
    assert bare.stdout
    assert lab.report()["blocks"]
    return bare.stdout


@pytest.mark.parametrize("habit", ["errnos", "children", "closes_all", "unshares", "cancels", "jumps",
                                   "hooks_in_handlers", "throws", "coroutines", "loads_and_unloads", "controls_a_job",
                                   "leaves_main_thread"])
def test_habits(lab, habit):
    assert_unchanged(lab, lab.app("hosts/habits"), habit)


def test_a_program_that_sandboxes_itself_is_left_alone_and_not_passed(lab):
    assert_unchanged(lab, lab.app("hosts/habits"), "sandboxes")
    result = lab.loopspy("check", "--max-block", "1m", lab.recording)
    assert result.returncode == 2 and "seccomp" in result.stdout


@needs_root
def test_chroot_and_setuid(lab):
    lab.user = {}
    assert "setuid(65534): 0" in assert_unchanged(lab, lab.app("hosts/habits"), "drops_root")


@needs_root
def test_a_setuid_program_keeps_its_privilege(lab):
    # A copy of id(1) that belongs to a user with no rights of any use, in a folder of this test's own.
    program = shutil.copy(shutil.which("id"), lab.folder)
    os.chown(program, 54321, 54321)
    os.chmod(program, 0o4755)
    if lab.run(program, "-u", watched=False).stdout != "54321\n":
        pytest.skip("this file system ignores the set-uid bit")
    result = lab.run(lab.app("hosts/habits"), "execs", program, "-u", env=KEEN)
    assert result.stdout == "54321\nexec 0\n" * 60


@pytest.mark.parametrize("neighbour", [None, "neighbour.so"])
def test_a_real_signal_still_interrupts_a_wait(lab, neighbour):
    preload = neighbour and built(lab, neighbour)
    output = assert_unchanged(lab, lab.app("hosts/habits"), "is_interrupted", preload=preload)
    assert output.count("-1, errno 4") == 5


def test_liburing_that_a_plugin_brings(lab):
    """ctypes loads it with RTLD_LOCAL, and its functions call each other through the hooks."""
    script = """import ctypes, errno
uring = ctypes.CDLL("./vendored.so")
ring, event = ctypes.create_string_buffer(512), ctypes.c_void_p()
if uring.io_uring_queue_init(4, ring, 0) == 0:
    print(errno.errorcode[-uring.io_uring_wait_cqe_timeout(ring, ctypes.byref(event), (ctypes.c_long * 2)(0, 1000))])"""
    original = Path(subprocess.check_output(["cc", "-print-file-name=liburing.so.2"], text=True).strip())
    (lab.folder / "vendored.so").write_bytes(original.read_bytes().replace(b"liburing.so.2", b"libvendor.so."))
    if not lab.run("python3", "-c", script, watched=False).stdout:
        pytest.skip("io_uring is turned off here")
    assert lab.run("python3", "-c", script).stdout == "ETIME\n"


def test_jemalloc(lab):
    assert_unchanged(lab, lab.app("hosts/habits"), "allocates", preload="libjemalloc.so.2")


def test_an_asan_build_with_its_leak_check(lab):
    for _ in range(5):
        assert_unchanged(lab, lab.app("hosts/habits-asan"), "allocates")


def test_a_subreaper_that_waits_for_all_its_children(lab):
    command = [lab.app("hosts/wrap"), "subreaper", lab.library, lab.app("hosts/habits"), "reaps_all"]
    assert lab.run(*command, env={"LD_PRELOAD": None}).stdout == "reaped 2\n"
    assert lab.report()["loops"]


@pytest.mark.parametrize("announce", ["auto", "always"])
def test_a_pipeline_ends_when_the_program_does(lab, announce):
    """The sleep keeps the recorder alive, and holds no end of the pipe."""
    inner = f"sleep 1000 >/dev/null 2>&1 & exec {built(lab, 'raw')} nap:30"
    script = f"LD_PRELOAD={lab.library} sh -c '{inner}' 2>&1 | cat"
    assert truths(lab.run("sh", "-c", script, env={"LD_PRELOAD": None, "LOOPSPY_ANNOUNCE": announce}).stdout)


def count_samples(lab):
    lab.report()  # waits for the recorder
    records = map(json.loads, lab.recording.read_text().splitlines())
    ended = (record for record in records if record["type"] == "block" and record["state"] == "ended")
    return sum(sample[3] for block in ended for sample in block.get("samples", []) if sample[0])


def hammer(lab, wanted_samples, iterations):
    samples = 0
    while samples < wanted_samples:
        result = lab.run(lab.app("hosts/hammer"), iterations, env=KEEN | {"LOOPSPY_INTERVAL": "1ms"})
        [truth] = truths(result.stdout)
        harms = {harm: truth[harm] for harm in ("interrupted", "cut_short", "signals_out_of_order", "swallowed")}
        assert not any(harms.values()), (harms, result.stderr)
        assert truth["signals_handled"] == truth["signals_sent"] > 0
        taken = count_samples(lab)
        assert taken > iterations / 20
        samples += taken
        lab.recording.unlink()
        print(f"{samples} samples; the last run: {truth}")


def test_20000_samples_disturb_no_call_and_lose_no_signal(lab):
    hammer(lab, 20_000, 4_000)


@pytest.mark.stress
def test_a_million_samples_disturb_no_call_and_lose_no_signal(lab):
    hammer(lab, 1_000_000, 10_000)


def tracer_of(pid):
    return int(re.search(r"TracerPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("tracer", [["strace", "-o", "/dev/null", "-E"],
                                    ["gdb", "-q", "-batch", "-ex", "run", "--args", "env"]], ids=["strace", "gdb"])
def test_under_a_debugger_from_the_start(lab, tracer):
    if not shutil.which(tracer[0]):
        pytest.skip(f"{tracer[0]} is not installed")
    command = [*tracer, f"LD_PRELOAD={lab.library}", built(lab, "raw"), "nap:100", "compute:100"]
    report, planted = lab.record(*command, env={"LD_PRELOAD": None, "SHELL": "/bin/sh"})
    assert len(planted) == 2
    assert "nap" in [finding["culprit"]["function"] for finding in report["findings"] if finding["culprit"]]
    assert sum(block["duration_ms"] >= 100 for block in report.blocks()) == 2
    assert ["a debugger or tracer holds the thread"] == [gap["why"] for gap in report["gaps"]]


def test_a_debugger_that_attaches_during_the_run(lab):
    with lab.start(built(lab, "raw"), "300*rest", "nap:100", stdin=subprocess.PIPE) as process:
        with lab.start("strace", "-o", "/dev/null", "-p", process.pid, watched=False) as strace:
            wait_until(lambda: tracer_of(process.pid) == strace.pid or strace.poll() is not None, "strace")
            if strace.poll() is not None:
                pytest.skip("this system lets only ancestors attach")
            time.sleep(0.1)
            strace.send_signal(signal.SIGINT)
            strace.wait()
        stdout, _ = process.communicate()
    assert_found(lab.report(), truths(stdout))


CPYTHON_SUITES = ["test_asyncio", "test_subprocess", "test_signal", "test_selectors", "test_epoll"]


def suite_results(lab, suite, watched):
    """Each test's verdict. The suite's network resources are off unless it is given -u."""
    with lab.start("/usr/bin/python3", "-m", "test", "-v", suite, watched=watched, env=KEEN,
                   stderr=subprocess.STDOUT) as process:
        output = process.communicate(timeout=1800)[0]
    return re.findall(r"^(?:FAIL|ERROR): .*|^Ran \d+|^OK.*|^FAILED.*", output, re.MULTILINE)


@pytest.mark.parametrize("suite", [suite if suite == "test_epoll" else pytest.param(suite, marks=pytest.mark.stress)
                                   for suite in CPYTHON_SUITES])
def test_cpython_suites_give_the_same_results(lab, suite):
    if lab.run("/usr/bin/python3", "-c", "import test.test_epoll", watched=False).returncode:
        pytest.skip("CPython's test suite is not installed")
    bare = suite_results(lab, suite, watched=False)
    assert bare and suite_results(lab, suite, watched=True) == bare
