"""Why a block happened: its cause, its call and target, and how its time splits."""

import contextlib
import fcntl
import os
import random
import socket
import threading
import time
from pathlib import Path

import pytest

from harness import truths
from planted import assert_found, assert_healthy, built, functions, planted_blocks


def explain(lab, step, **options):
    """The cause, call and target of a step's block."""
    [finding] = assert_found(*lab.record(built(lab, "raw"), step, **options))
    return finding["cause"], finding["call"]["name"], finding["call"]["target"]


@pytest.mark.parametrize("step, expected", [
    ("nap:100", ("sleep", "nanosleep", None)),
    ("nap_raw:100", ("sleep", "nanosleep", None)),
    ("nap_often:300", ("sleep", "usleep", None)),
    ("take_lock:150", ("lock", "futex", None)),
    ("await_condition:100", ("lock", "pthread_cond_clockwait", None)),
    ("run_shell:0:SECRET=x sleep 0.3", ("child_process", "system", "sleep")),
    ("read_child:0:sleep 0.3; echo", ("child_process", "read", "sleep")),
    ("poll_event:150", ("lock", "poll", "eventfd")),
    ("nest_epoll:150", ("unknown", "epoll_wait", None)),
])
def test_calls(lab, step, expected):
    assert explain(lab, step) == expected


@pytest.mark.parametrize("step, call", [("receive:150", "recv"), ("receive_by_stdio:150", "read"),
                                        ("poll_socket:150", "poll"), ("close_lingering:1000", "close")])
def test_network_io_names_the_peer(lab, step, call):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert explain(lab, f"{step}:{port}") == ("network_io", call, f"127.0.0.1:{port}")


def test_file_io_names_the_path(lab):
    path = lab.folder / "data"
    path.write_bytes(bytes(1 << 20))
    assert explain(lab, f"read_file:400:{path}") == ("file_io", "pread", str(path))


def test_an_open_that_waits_names_the_path(lab):
    fifo = lab.folder / "fifo"
    os.mkfifo(fifo)
    writer = threading.Timer(1, lambda: open(fifo, "w").close())
    writer.start()
    assert explain(lab, f"open_fifo:0:{fifo}") == ("file_io", "open", str(fifo))
    writer.join()


def test_a_file_lock_is_a_lock(lab):
    path = lab.folder / "lock"
    with path.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        holder = threading.Timer(1, fcntl.flock, (held, fcntl.LOCK_UN))
        holder.start()
        assert explain(lab, f"lock_file:0:{path}") == ("lock", "flock", str(path))
        holder.join()


def test_spinning_on_a_non_blocking_socket_is_computing(lab):
    report, planted = lab.record(built(lab, "raw"), "spin_on_socket:300")
    assert [report.finding_of(block)["cause"] for block in planted_blocks(report, planted)] == ["cpu"]


def test_pipe_io_names_the_fd(lab):
    with lab.start(built(lab, "raw"), "flood_stderr") as process:
        process.stderr.read(1)
        time.sleep(0.3)
        stdout, _ = process.communicate()
    [finding] = assert_found(lab.report(), truths(stdout))
    assert (finding["cause"], finding["call"]) == ("pipe_io", {"name": "write", "target": "pipe on fd 2"})


def test_dns_names_the_host(lab):
    preloads = f"{lab.library}:{built(lab, 'slow_lookup.so')}"
    found = explain(lab, "look_up:0:db.example.test", env={"LD_PRELOAD": preloads})
    assert found == ("dns", "getaddrinfo", "db.example.test")


def test_page_faults(lab):
    path = Path("/var/tmp") / f"{lab.folder.name}.pages"  # /tmp may be memory
    try:
        with path.open("wb") as file:
            file.write(random.Random(1).randbytes(128 << 20))
            os.fsync(file.fileno())
        report, planted = lab.record(built(lab, "raw"), f"touch_cold_pages:600:{path}")
    finally:
        path.unlink()
    [block] = planted_blocks(report, planted)
    finding = report.finding_of(block)
    assert (finding["cause"], finding["culprit"]["function"]) == ("page_faults", "touch_cold_pages")


def test_many_callbacks_are_told_from_one_slow_one(lab):
    report, planted = lab.record(built(lab, "unusual"), "compute:100", env={"SHAPE": "saturated"})
    slow, many = (report.finding_of(block) for block in planted_blocks(report, planted))
    assert slow["cause"] == "cpu"
    assert (many["cause"], many["culprit"]["function"]) == ("many_callbacks", "serve_one")


@pytest.mark.parametrize("loop", ["libuv", "libevent"])
def test_many_timers_are_told_from_one_slow_one(lab, loop):
    report, _ = lab.record(built(lab, loop), "compute:100", env={"CROWD": 1})
    many, slow = (report.finding_of(block) for block in report.own_blocks())
    assert (many["cause"], many["culprit"]["function"], slow["cause"]) == ("many_callbacks", "planted_work", "cpu")


def test_time_splits_into_cpu_and_waiting(lab):
    report, planted = lab.record(built(lab, "raw"), "compute:200", "nap:200")
    computed, slept = (block["time_ms"] for block in planted_blocks(report, planted))
    assert computed["cpu"] == pytest.approx(200, abs=6)
    assert slept["wait"] == pytest.approx(200, abs=6) and slept["cpu"] < 6


def test_short_calls_add_up_under_their_caller(lab):
    log = lab.folder / "app.log"
    report, planted = lab.record(built(lab, "libevent"), f"200*sync_log:0:{log}", env={"LOOPSPY_THRESHOLD": "2s"})
    assert report["blocks"] == []
    [call] = [call for call in report["calls"] if call["name"] == "fsync"]
    assert (call["target"], call["count"], call["caller"]["function"]) == (str(log), 200, "sync_log")
    assert 0 < call["max_ms"] <= max(truth["ms"] for truth in planted)
    assert call["max_ms"] < call["total_ms"] <= sum(truth["ms"] for truth in planted)


def test_non_blocking_socket_io_is_not_among_the_calls(lab):
    report, _ = lab.record(built(lab, "unusual"), env={"SHAPE": "saturated"})
    assert report["calls"] == []


@contextlib.contextmanager
def hogs(lab, count, *prefix):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(lab.start(*prefix, "timeout", "60", "sh", "-c", "while :; do :; done", watched=False))
        yield


def test_a_loop_that_gets_no_core_is_starved_and_passes_the_gate(lab):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with hogs(lab, 8, *one_core):
        report, _ = lab.record(*one_core, built(lab, "raw"), "20*compute:10")
    assert_healthy(report)
    assert report.blocks() and {report.finding_of(block)["cause"] for block in report.blocks()} == {"cpu_starved"}
    assert lab.loopspy("check", "--max-block", "20ms", lab.recording).returncode == 0


@contextlib.contextmanager
def cgroup_with_quota(name):
    """A cgroup of the test's own that gives 5 ms in every 100."""
    first_version = Path("/sys/fs/cgroup/cpu")
    group = (first_version if first_version.is_dir() else first_version.parent) / name
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        quota = group / ("cpu.cfs_quota_us" if first_version.is_dir() else "cpu.max")
        if not quota.exists():
            pytest.skip("the cpu controller is not enabled")
        quota.write_text("5000")
        yield group
    finally:
        group.rmdir()


def test_a_quota_is_named_as_the_reason(lab):
    with cgroup_with_quota(lab.folder.name) as group:
        # The shell starts the recorder outside the cgroup, and waits to be moved into it.
        script = f"read go; exec {built(lab, 'raw')} 10*compute:10"
        with lab.start("sh", "-c", script, stdin=-1) as process:
            while not lab.recording.exists():
                time.sleep(0.01)
            (group / "cgroup.procs").write_text(str(process.pid))
            process.communicate("go\n")
    report = lab.report()
    assert_healthy(report)
    assert {report.finding_of(block)["cause"] for block in report.blocks()} == {"cpu_starved"}
    assert "quota" in lab.loopspy("report", lab.recording).stdout


def test_the_stack_runs_from_the_call_to_main(lab):
    [finding] = assert_found(*lab.record(built(lab, "libuv"), "nap:100"))
    wanted = ["nap", "planted_tick", "on_tick", "uv_run", "main"]
    assert [name for name in functions(finding) if name in wanted] == wanted
