"""ThreadPoolExecutor's figures, against the jobs' own clocks."""

import os
import signal

import pytest

from harness import wait_until
from runtimes import SYSTEM_PYTHON, every_python

# Each end of a wait or a run is placed within half a pause between looks, and a busy machine makes looks late.
EARLY_MS = 15
LATE_SHARE = 0.7


def record(lab, python, *arguments, loop="asyncio"):
    report, jobs = lab.record(python, lab.app("python/executor.py"), loop, *arguments)
    return report, executors(report), jobs


def executors(report):
    return [pool for pool in report["threadpools"] if pool["kind"] == "ThreadPoolExecutor"]


def agrees(measured_ms, true_ms, untimed_ms=0):
    return true_ms * LATE_SHARE <= measured_ms <= true_ms + untimed_ms + EARLY_MS


def counts(groups):
    return {group["kind"]: group["jobs"] for group in groups}


@every_python
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_starvation(lab, python, loop):
    report, (pool,), jobs = record(lab, python, "starve", loop=loop)
    assert (pool["size"], pool["sampled"], pool["queue_depth"]["max"]) == (4, True, 5)
    assert counts(pool["by_kind"]) == {"download": 8, "read": 1}
    assert agrees(pool["run_ms"]["max"], max(job["run_ms"] for job in jobs), jobs[0]["core_wait_ms"])
    (starvation,) = pool["starvations"]
    assert counts(starvation["holders"]) == {"download": 8}
    assert counts(starvation["waiters"]) == {"read": 1, "download": 4}
    for waiter in starvation["waiters"]:
        assert agrees(waiter["max_wait_ms"], max(job["wait_ms"] for job in jobs if job["name"] == waiter["kind"]))
    assert starvation["computing"] < 0.2
    assert starvation["holders"][0]["submitter"] is None
    assert any("submitted" in gap["what"] for gap in report["gaps"])
    # The loop does wait for each new worker to start, which takes as long as that thread waits for a core.
    assert all(block["own_ms"] <= jobs[0]["core_wait_ms"] + EARLY_MS for block in report.own_blocks())


@every_python
def test_workers_that_share_the_gil_are_computing(lab, python):
    _, (pool,), _ = record(lab, python, "compute")
    assert max(pool["starvations"], key=lambda starvation: starvation["duration_ms"])["computing"] > 0.8


@every_python
def test_a_burst_after_idling_is_seen_from_its_start(lab, python):
    _, (pool,), jobs = record(lab, python, "after_idling")
    (starvation,) = pool["starvations"]
    assert agrees(starvation["waiters"][0]["max_wait_ms"], max(job["wait_ms"] for job in jobs))


@every_python
def test_reused_addresses_do_not_make_a_starvation(lab, python):
    report, (pool,), jobs = record(lab, python, "healthy")
    longest_ms = max(job["wait_ms"] for job in jobs)
    assert pool["wait_ms"]["max"] <= longest_ms + EARLY_MS
    assert pool["queue_depth"]["max"] == 0
    assert 0 < pool["jobs"] <= len(jobs)
    assert pool["starvations"] == [] or longest_ms >= report["summary"]["threshold_ms"] - EARLY_MS


@every_python
@pytest.mark.parametrize("seconds", [1, pytest.param(20, marks=pytest.mark.stress)])
def test_jobs_that_are_freed_while_they_are_read_get_no_wrong_name(lab, python, seconds):
    _, (pool,), _ = record(lab, python, "churn", seconds)
    assert counts(pool["by_kind"]).keys() - {"unknown"} == {"time.sleep"}


@every_python
@pytest.mark.parametrize("depth", [12, 200])
def test_no_job_of_a_moving_queue_is_counted_twice(lab, python, depth):
    _, (pool,), jobs = record(lab, python, "steady", depth)
    assert depth < pool["jobs"] <= len(jobs)
    assert pool["wait_ms"]["max"] <= max(job["wait_ms"] for job in jobs) + EARLY_MS


def test_executors_that_follow_one_another_share_a_record(lab):
    _, (pool,), _ = record(lab, SYSTEM_PYTHON, "pool_per_request")
    assert counts(pool["by_kind"]) == {"time.sleep": 5}


@pytest.mark.parametrize("length", [20_000, pytest.param(1_000_000, marks=pytest.mark.stress)])
def test_a_long_queue_is_counted(lab, length):
    _, (pool,), _ = record(lab, SYSTEM_PYTHON, "flood", length)
    assert (pool["queue_depth"]["max"], pool["jobs"]) == (length, length + 1)


def test_a_job_that_never_finishes_shows(lab):
    with lab.start(SYSTEM_PYTHON, lab.app("python/executor.py"), "asyncio", "hang") as process:
        wait_until(lambda: lab.recording.exists() and '"waiters"' in lab.recording.read_text(), "a starvation")
        os.kill(process.pid, signal.SIGKILL)
        process.wait()
    (pool,) = executors(lab.report())
    (starvation,) = pool["starvations"]
    assert not starvation["ended"]
    assert (counts(starvation["holders"]), counts(starvation["waiters"])) == ({"time.sleep": 1}, {"download": 1})
    assert lab.loopspy("check", "--max-queue-wait", "20ms", lab.recording).returncode == 1
