"""libuv's pool in C programs: exact figures, bounded memory, unknown layouts, and the limits of check."""

import math
import os
import signal
import subprocess

import pytest

from gating import recorder_of
from harness import wait_until
from pools import kinds_of, only, pool_of, submitters

NAP_MS = 150


def play(lab, scene, count=0, **options):
    return lab.record(lab.app("pool/scenes"), scene, count, **options)


def quantile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]


def check_counts(pool, truth):
    kind = kinds_of(pool)[truth["kind"]]
    assert (kind["jobs"], kind["cancelled"]) == (truth["jobs"], truth["cancelled"])
    assert truth["cancelled"] > 0


@pytest.mark.parametrize("program, at_once", [("mixed", 100), ("mixed-static", 100), ("mixed", 100_000)])
def test_mixed_jobs_on_three_loops_are_counted_and_timed_right(lab, program, at_once):
    report, kinds = lab.record(lab.app(f"pool/{program}"), 100_000, at_once)
    pool = pool_of(report)
    assert (pool["jobs"], pool["unfinished"], len(pool["by_kind"])) == (100_000, 0, len(kinds))
    for truth in kinds:
        check_counts(pool, truth)
    for truth in kinds[:2]:
        least, most = zip(*truth["waits_ms"])
        wait_ms = kinds_of(pool)[truth["kind"]]["wait_ms"]
        assert max(least) - 0.5 <= wait_ms["max"] <= max(most) + 0.5
        for name, share in ("p50", 0.5), ("p99", 0.99):  # these come from a histogram
            assert quantile(least, share) * 0.96 - 0.5 <= wait_ms[name] <= quantile(most, share) * 1.04 + 0.5


def test_a_stripped_static_libuv_needs_no_symbols(lab):
    subprocess.run(["strip", "-o", lab.folder / "mixed", lab.app("pool/mixed-static")], check=True)
    report, kinds = lab.record(lab.folder / "mixed", 5000, 100)
    pool = pool_of(report)
    for truth in kinds[2:]:
        check_counts(pool, truth)
    unnamed = [kind["jobs"] for kind in pool["by_kind"] if kind["kind"].startswith("mixed+0x")]
    assert sorted(unnamed) == sorted(truth["jobs"] for truth in kinds[:2])


def test_a_queue_of_a_million_is_counted_in_under_a_megabyte(lab):
    report, (before, after) = play(lab, "flood", 1_000_000)
    pool = pool_of(report)
    assert pool["queue_depth"]["max"] == kinds_of(pool)["do_nothing"]["jobs"] == 1_000_000
    assert pool["unfinished"] == 0
    assert submitters(only(pool["starvations"])["holders"])[("hold", "hold_workers")] == 4
    assert after["kb"] - before["kb"] < 1024


def test_memory_does_not_grow_with_the_number_of_jobs(lab):
    report, (before, after) = play(lab, "churn", 300_000)
    assert pool_of(report)["jobs"] == 300_000
    assert after["kb"] - before["kb"] < 512  # the rings fill up, once


def test_only_queued_jobs_are_cancelled_and_only_once(lab):
    pool = pool_of(play(lab, "cancel")[0])
    assert {name: (kind["jobs"], kind["cancelled"]) for name, kind in kinds_of(pool).items()} == {
        "hold": (5, 0), "do_nothing": (3, 2)}
    assert (pool["queue_depth"]["max"], pool["unfinished"]) == (3, 0)


@pytest.mark.parametrize("setting, size", [("0", 1), ("1", 1), ("7", 7), ("2000", 1024)])
def test_the_size_is_the_number_of_threads(lab, setting, size):
    pool = pool_of(play(lab, "naps", min(size, 8) + 1, env={"UV_THREADPOOL_SIZE": setting})[0])
    assert pool["size"] == size
    assert pool["queue_depth"]["max"] == (size < 8)


def test_depth_and_busy_workers_are_weighted_by_time(lab):
    report, (truth,) = play(lab, "steps")
    pool = pool_of(report)
    assert pool["queue_depth"]["max"] == pool["queue_depth"]["p99"] == 3
    # Both means are over the pool's life, which the program cannot time.
    ratio = pool["queue_depth"]["mean"] / pool["busy_workers"]["mean"]
    (least_queued, most_queued), (least_running, most_running) = truth["queued_ms"], truth["running_ms"]
    assert least_queued / most_running - 0.001 <= ratio <= most_queued / least_running + 0.001
    assert 2 < pool["busy_workers"]["mean"] <= 4


def test_jobs_that_sleep_are_advised_a_larger_pool(lab):
    pool = pool_of(play(lab, "naps", 8)[0])
    assert only(pool["starvations"])["computing"] < 0.5
    assert "Raise UV_THREADPOOL_SIZE to 8" in pool["advice"]


def test_twin_submitters_are_told_apart(lab):
    holders = submitters(only(pool_of(play(lab, "twins")[0])["starvations"])["holders"])
    # The last to start holds up nobody, but may be summed with one that did.
    assert holders in [{("nap", "export_orders"): 3, ("nap", "import_orders"): jobs} for jobs in (4, 5)]


def test_two_bursts_are_two_starvations(lab):
    starvations = pool_of(play(lab, "two_bursts", 5)[0])["starvations"]
    assert [list(submitters(starvation["holders"])) for starvation in starvations] == [
        [("nap", "import_orders")], [("nap", "export_orders")]]


def test_a_forked_child_has_a_pool_of_its_own(lab):
    pools = play(lab, "forks", 5)[0]["threadpools"]
    assert sorted((pool["jobs"], pool["queue_depth"]["max"], pool["size"]) for pool in pools) == [(7, 3, 4), (10, 1, 4)]
    assert pools[0]["pid"] != pools[1]["pid"]


@pytest.mark.stress
def test_static_loops_that_start_beside_the_pool_do_not_hide_it(lab):
    for _ in range(500):
        assert pool_of(lab.record(lab.app("pool/mixed-static"), 300, 100)[0])["jobs"] == 300


def test_a_pool_with_a_worker_for_every_job_has_no_queue(lab):
    pool = pool_of(play(lab, "healthy", 2000)[0])
    assert (pool["jobs"], pool["queue_depth"]["max"], pool["starvations"], pool["advice"]) == (8000, 0, [], None)
    assert lab.loopspy("check", "--max-queue-depth", "0", lab.recording).returncode == 0


@pytest.mark.parametrize("lists, job", [(1, "middle"), (4, "middle"), (3, "middle"), (3, "first"), (3, "last"),
                                        (3, "unreadable")])
def test_an_unknown_layout_is_not_found_and_not_harmed(lab, lists, job):
    report, _ = lab.record(lab.app("pool/impostor"), lists, job)
    assert report["threadpools"] == []
    assert [gap["what"] for gap in report["gaps"] if gap["kind"] == "pool"] == ["pool not found"]
    assert lab.loopspy("check", "--max-queue-wait", "1s", lab.recording).returncode == 2


def test_a_pool_that_starts_before_the_library_is_a_gap(lab):
    report, _ = lab.record(lab.app("pool/scenes"), "healthy", 3, "early")
    assert report["threadpools"] == []
    assert "before" in only([gap for gap in report["gaps"] if gap["kind"] == "pool"])["why"]


def test_check_applies_the_limits(lab):
    wait_ms = pool_of(play(lab, "naps", 8)[0])["wait_ms"]["max"]

    def check(*limit):
        return lab.loopspy("check", *limit, lab.recording)

    assert [check("--max-queue-depth", depth).returncode for depth in (3, 4)] == [1, 0]
    assert [check("--max-queue-wait", f"{wait_ms + more:.0f}ms").returncode for more in (-2, 2)] == [1, 0]
    broken = check("--max-queue-depth", 3)
    assert "import_orders" in broken.stdout + broken.stderr


def test_a_job_that_never_starts_breaks_the_limit_on_waits(lab):
    def is_broken():
        return lab.loopspy("check", "--max-queue-wait", "100ms", lab.recording).returncode == 1

    with lab.start(lab.app("pool/scenes"), "hang") as process:
        assert process.stdout.readline() == "hung\n"
        wait_until(is_broken, "the wait to pass the limit")
        process.kill()
        process.wait()
    assert is_broken()
    assert kinds_of(pool_of(lab.report()))["fs.stat"]["wait_ms"]["max"] > 100


def test_a_job_may_submit_cancel_and_fork(lab):
    pool = pool_of(play(lab, "nested", env={"UV_THREADPOOL_SIZE": "2"})[0])
    assert {name: (kind["jobs"], kind["cancelled"]) for name, kind in kinds_of(pool).items()} == {
        "run_own_loop": (1, 0), "nap": (2, 1), "run_program": (1, 0)}
    assert pool["unfinished"] == 0 and kinds_of(pool)["run_own_loop"]["run_ms"]["max"] > NAP_MS


def play_while_the_recorder_has(lab, mishap):
    with lab.start(lab.app("pool/scenes"), "paced", 6, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: lab.recording.exists() and lab.report()["threadpools"], "the pool")
        recorder = recorder_of(lab)
        os.kill(recorder, mishap)
        try:
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"
        finally:
            if mishap == signal.SIGSTOP:
                os.kill(recorder, signal.SIGCONT)
        process.communicate("\n")
        assert process.returncode == 0


def test_nothing_but_submitters_is_lost_while_the_recorder_is_stopped(lab):
    play_while_the_recorder_has(lab, signal.SIGSTOP)
    pool = pool_of(lab.report())
    assert {name: kind["jobs"] for name, kind in kinds_of(pool).items()} == {"nap": 12, "do_nothing": 25}
    assert [list(submitters(starvation["holders"])) for starvation in pool["starvations"]] == [[("nap", None)]] * 2


def test_the_pool_works_on_when_the_recorder_has_died(lab):
    play_while_the_recorder_has(lab, signal.SIGKILL)
    assert lab.loopspy("check", "--max-queue-depth", "9", lab.recording).returncode == 2
