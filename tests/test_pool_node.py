"""libuv's pool in Node and uvloop: its figures, its kinds of job, and the lines that submitted them."""

import os
import signal
import subprocess

import pytest

from harness import wait_until
from pools import kinds_of, line_of, only, pool_of, submitters, with_slow_lookups, worst
from runtimes import SYSTEM_NODE, SYSTEM_PYTHON, every_node


def check_two_waves(lab, node):
    report, truths = lab.record(node, lab.app("pool/hashing.js"))
    pool = pool_of(report)
    assert (pool["size"], pool["jobs"], pool["unfinished"]) == (4, 8, 0)
    assert (pool["queue_depth"]["max"], pool["busy_workers"]["max"]) == (4, 4)
    # The second wave starts as the first ends, and the last of it cannot start before four have ended.
    starvation = only(pool["starvations"])
    holder = only(starvation["holders"])
    assert only(starvation["waiters"])["jobs"] >= 4
    assert holder["kind"] == "crypto.pbkdf2" and holder["submitter"]["function"] == "hashAll"
    assert pool["wait_ms"]["p50"] < pool["wait_ms"]["max"] / 2
    assert pool["wait_ms"]["max"] + pool["run_ms"]["max"] >= truths[-1]["ms"] / 2
    assert max(pool["wait_ms"]["max"], pool["run_ms"]["max"]) < max(truth["ms"] for truth in truths)


@every_node
def test_eight_hashes_on_four_threads_make_two_waves(lab, node):
    check_two_waves(lab, node)


def test_a_stripped_node_needs_no_symbols(lab):
    subprocess.run(["strip", "-o", lab.folder / "node", SYSTEM_NODE], check=True)
    check_two_waves(lab, lab.folder / "node")


@every_node
def test_a_stat_waits_behind_hashes(lab, node):
    script = lab.app("pool/hashing.js")
    report, truths = lab.record(node, script, "stat")
    pool = pool_of(report)
    starvation = only(pool["starvations"])
    assert report.own_blocks() == []
    assert pool["queue_depth"]["max"] == 5
    assert starvation["ended"] and not starvation["lookups_only"] and starvation["computing"] > 0.8
    assert submitters(starvation["holders"]) == {("crypto.pbkdf2", "hashAll"): 8}
    assert starvation["holders"][0]["submitter"]["line"] == line_of(script, "// hashAll")
    waiter = only([waiter for waiter in starvation["waiters"] if waiter["kind"] == "fs.stat"])
    stat_ms = only([truth["ms"] for truth in truths if truth["kind"] == "fs.stat"])
    assert waiter["max_wait_ms"] == kinds_of(pool)["fs.stat"]["wait_ms"]["max"]
    assert stat_ms / 2 < waiter["max_wait_ms"] < stat_ms
    assert "were computing" in pool["advice"]


@every_node
def test_lookups_wait_while_half_the_pool_idles(lab, node):
    script = lab.app("pool/lookups.js")
    report, truths = lab.record(node, script, env=with_slow_lookups(lab))
    pool = pool_of(report)
    starvation = only(pool["starvations"])
    assert report.own_blocks() == []
    assert pool["queue_depth"]["max"] == 18 and pool["busy_workers"]["mean"] <= 2.01
    assert starvation["lookups_only"] and starvation["computing"] < 0.5
    # The first two wait as well when their workers get no core.
    assert submitters(starvation["waiters"]) in [{("getaddrinfo", "resolveAll"): jobs} for jobs in (18, 19, 20)]
    assert starvation["holders"][0]["submitter"]["line"] == line_of(script, "// resolveAll")
    assert 8 * 120 < pool["wait_ms"]["max"] < max(truth["ms"] for truth in truths) - 120
    assert "half of the pool" in pool["advice"]


@every_node
def test_kinds_are_named_as_the_user_knows_them(lab, node):
    report, _ = lab.record(node, lab.app("pool/kinds.js"), env=with_slow_lookups(lab))
    jobs = {name: kind["jobs"] for name, kind in kinds_of(pool_of(report)).items()}
    assert jobs.pop("zlib") >= 1
    once = """fs.open fs.fsync fs.close fs.scandir fs.access crypto.pbkdf2 crypto.scrypt crypto.randomBytes
              crypto.generateKeyPair getaddrinfo"""
    assert jobs == dict.fromkeys(once.split(), 1) | {"addon addon.node: resize_image": 2}


@every_node
def test_twin_submitters_are_told_apart(lab, node):
    report, _ = lab.record(node, lab.app("pool/twins.js"))
    starvation = only(pool_of(report)["starvations"])
    holders = submitters(starvation["holders"])
    # The last to start holds up nobody, but may be summed with one that did.
    assert holders in [{("crypto.pbkdf2", "signUp"): 3, ("crypto.pbkdf2", "logIn"): jobs} for jobs in (4, 5)]


@pytest.mark.parametrize("how", ["warm", "worker"])
def test_submitters_are_known_in_compiled_code_and_on_worker_threads(lab, how):
    report, _ = lab.record(SYSTEM_NODE, lab.app("pool/twins.js"), how)
    holders = submitters(worst(pool_of(report))["holders"])
    assert set(holders) == {("crypto.pbkdf2", "signUp"), ("crypto.pbkdf2", "logIn")}


def test_jobs_that_never_finish_show_live_and_after_sigkill(lab):
    os.mkfifo(lab.folder / "pipe", 0o644)

    def starved():
        pools = lab.report()["threadpools"] if lab.recording.exists() else []
        return pools and pools[0]["starvations"] and pools[0]

    with lab.start(SYSTEM_NODE, lab.app("pool/stuck.js"), "pipe") as process:
        live = wait_until(starved, "a starvation")
        process.send_signal(signal.SIGKILL)
        process.wait()
    pool = pool_of(lab.report())
    starvation = only(pool["starvations"])
    assert not starvation["ended"] and not only(live["starvations"])["ended"]
    assert submitters(starvation["holders"]) == {("fs.open", "openPipe"): 4}
    assert only(starvation["waiters"])["kind"] == "fs.stat"
    assert pool["unfinished"] == 5 and pool["wait_ms"]["max"] >= 20
    assert starvation["computing"] < 0.5 and "Raise UV_THREADPOOL_SIZE" in pool["advice"]


def test_a_script_that_sets_the_size_is_believed_and_its_threads_are_no_pool(lab):
    report, _ = lab.record(SYSTEM_NODE, lab.app("pool/bystander.js"))
    assert pool_of(report)["size"] == 6


def test_work_that_bypasses_the_pool_is_a_gap(lab):
    script = "require('fs').stat('/', () => setTimeout(() => {}, 50))"
    report, _ = lab.record(SYSTEM_NODE, "-e", script, env={"UV_USE_IO_URING": "1"})
    if report["threadpools"]:
        pytest.skip("this Node, or this kernel, does not stat through io_uring")
    assert "io_uring" in only([gap for gap in report["gaps"] if gap["kind"] == "pool"])["why"]
    assert lab.loopspy("check", "--max-queue-depth", "9", lab.recording).returncode == 2


def test_uvloop_names_each_coroutine_that_looked_up(lab):
    report, _ = lab.record(SYSTEM_PYTHON, lab.app("pool/lookups.py"), env=with_slow_lookups(lab))
    pool = pool_of(report)
    starvation = only(pool["starvations"])
    assert (pool["kind"], pool["jobs"], pool["queue_depth"]["max"]) == ("libuv", 6, 4)
    assert starvation["lookups_only"]
    assert submitters(starvation["waiters"]) == {("getaddrinfo", "find_shop"): 3, ("getaddrinfo", "find_bank"): 1}
