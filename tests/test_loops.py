"""Each kind of loop, run for real: a planted block is found, and a healthy run reports nothing."""

import shutil

import pytest

from harness import truths
from planted import assert_found, assert_healthy, assert_same_length, built, functions, planted_blocks
from runtimes import FOLDER, LIBURING_NAME, skip_unless

WAITS = ["epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "__poll_chk", "ppoll", "__ppoll_chk", "select", "pselect"]
LOOPS = {
    **{wait: ("raw", {"WAIT": wait}) for wait in WAITS},
    "libuv": ("libuv", {}),
    "libevent": ("libevent", {}),
    "libevent-poll": ("libevent", {"EVENT_NOEPOLL": 1}),
    "libevent-select": ("libevent", {"EVENT_NOEPOLL": 1, "EVENT_NOPOLL": 1}),
    "libev": ("libev", {"LIBEV_FLAGS": 4}),
    "libev-poll": ("libev", {"LIBEV_FLAGS": 2}),
    "glib": ("glib", {}),
    "liburing": ("liburing", {}),
    "asio": ("asio", {}),
    "asio-4-threads": ("asio", {"THREADS": 4}),
}
NO_IO_URING = 77
TOKIO_BLOCK_MS = 120


def record(lab, loop, *steps):
    program, env = LOOPS[loop]
    result = lab.run(built(lab, program), *steps, env=env)
    if result.returncode == NO_IO_URING:
        pytest.skip("io_uring is turned off here")
    assert result.returncode == 0, result.stderr
    return lab.report(), truths(result.stdout)


@pytest.mark.parametrize("loop", LOOPS)
def test_planted_blocks_are_found(lab, loop):
    assert_found(*record(lab, loop, "20*rest", "nap:80", "compute:60", "await_condition:300"))


@skip_unless((FOLDER / LIBURING_NAME).exists(), f"{LIBURING_NAME} is not installed (.ci/install-runtimes)")
@pytest.mark.parametrize("wait", ["submit_and_wait_min_timeout", "wait_cqes_min_timeout", "submit_and_wait_reg"])
def test_the_newer_waits_of_liburing(lab, wait):
    env = {"WAIT": f"io_uring_{wait}", "LD_LIBRARY_PATH": FOLDER / LIBURING_NAME / "lib"}
    result = lab.run(built(lab, "liburing_waits"), "20*rest", "nap:80", "compute:60", env=env)
    if result.returncode == NO_IO_URING:
        pytest.skip("this kernel's io_uring is turned off, or too old")
    assert_found(lab.report(), truths(result.stdout))


@pytest.mark.parametrize("loop", LOOPS)
def test_a_healthy_run_reports_nothing(lab, loop):
    report, _ = record(lab, loop, "20*rest")
    assert_healthy(report)
    assert report["gaps"] == []


@pytest.mark.parametrize("scheduler", ["current", "multi"])
@pytest.mark.parametrize("step", ["sleep", "early", "lock"])
def test_tokio_task_that_blocks(lab, scheduler, step):
    report, [truth] = lab.record(built(lab, "tokio"), scheduler, step)
    [block] = planted_blocks(report, [truth])
    finding = report.finding_of(block)
    assert truth["function"] in finding["culprit"]["function"]
    assert (finding["culprit"]["line"], finding["cause"]) == (truth["line"], "lock" if step == "lock" else "sleep")
    # Before the first wait, only the samples tell where startup ends.
    if step == "early":
        return
    # The first lock wait at a site ends its block if the site's stack has not been named by then.
    shortest_ms = TOKIO_BLOCK_MS if (scheduler, step) == ("multi", "lock") else None
    assert_same_length(block, truth, shortest_ms)


@pytest.mark.parametrize("arguments", [["current", "blocking"], ["multi", "blocking", "in_place", "blocking"]])
def test_tokio_parked_workers_and_its_blocking_pool_are_not_accused(lab, arguments):
    assert_healthy(lab.record(built(lab, "tokio"), *arguments)[0])


def test_java_selector(lab):
    command = [shutil.which("java"), "-cp", built(lab, "Selecting.class").parent, "Selecting"]
    assert_healthy(lab.record(*command, 0)[0])
    report, [truth] = lab.record(*command, 150)
    [block] = planted_blocks(report, [truth])
    assert_same_length(block, truth)
    assert "JVM_Sleep" in " ".join(filter(None, functions(report.finding_of(block))))


@pytest.mark.parametrize("program, reason", [("static", "statically linked"), ("go", "Go program")])
def test_a_program_that_cannot_be_hooked_is_named(lab, program, reason):
    result = lab.loopspy("check", "--max-block", "100ms", "--", built(lab, program))
    assert result.returncode == 2
    assert reason in result.stdout + result.stderr


def test_a_program_with_no_loop_is_not_passed(lab):
    assert lab.run("ls").returncode == 0
    result = lab.loopspy("check", "--max-block", "100ms", lab.recording)
    assert result.returncode == 2
    assert "no event loop" in (result.stdout + result.stderr).lower()
