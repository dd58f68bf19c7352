"""`check` and `diff` on real programs."""

import contextlib
import os
import shutil
import signal
import sys
import urllib.request
from pathlib import Path

import pytest

from gating import BROKEN, COMMAND_FAILED, PASSED, UNJUDGED, check, expect_status, recorder_of, suggested_rule
from harness import free_port, wait_for_port

LIMIT = ("--max-block", "100ms")
NAP = "const nap = ms => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);"


def check_node(lab, source, *flags, expect):
    (lab.folder / "main.js").write_text(NAP + source)
    return expect_status(lab.loopspy("check", *flags, "--", "node", "main.js"), expect)


@pytest.mark.parametrize("runs", [2, pytest.param(50, marks=pytest.mark.stress)])
def test_beside_three_hogs_a_healthy_server_always_passes_and_a_planted_block_always_fails(lab, runs):
    def statuses(plant):
        command = ("check", *LIMIT, "--", "node", lab.app("gate/server.js"), 40)
        results = [lab.loopspy(*command, env={"PLANT": plant}) for _ in range(runs)]
        return [(result.returncode, "slowRoute" in result.stdout) for result in results]

    with contextlib.ExitStack() as hogs:
        for _ in range(3):
            hogs.enter_context(lab.start("timeout", 1800, "sh", "-c", "while :; do :; done", watched=False))
        assert statuses(None) == [(PASSED, False)] * runs
        assert statuses("/slow") == [(BROKEN, True)] * runs


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_server_may_be_stopped_by_any_signal_and_then_checked(lab, stop):
    port = free_port()
    with lab.start("node", lab.app("gate/server.js"), env={"PORT": port}) as server:
        wait_for_port(port)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/slow").read()
        assert "still running" in check(lab, lab.recording, "--max-block", "5s", expect=UNJUDGED)
        os.killpg(server.pid, stop)
        server.wait()
    check(lab, lab.recording, "--max-block", "5s", expect=PASSED)
    assert "slowRoute" in check(lab, lab.recording, *LIMIT, expect=BROKEN)


def test_the_death_of_a_large_process_is_no_block(lab):
    source = "global.heap = [1, 2, 3, 4].map(() => Buffer.alloc(1e8, 1)); setTimeout(process.kill, 50, process.pid, 9)"
    check_node(lab, source, "--max-block", "40ms", expect=COMMAND_FAILED)


def test_a_broken_limit_outranks_a_failed_command(lab):
    assert "status 7" in check_node(lab, "setTimeout(() => process.exit(7), 20)", *LIMIT, expect=COMMAND_FAILED)
    check_node(lab, "setTimeout(() => { nap(150); process.exit(7); }, 20)", *LIMIT, expect=BROKEN)
    assert "signal 9" in check_node(lab, "process.kill(process.pid, 9)", *LIMIT, expect=COMMAND_FAILED)


@pytest.mark.parametrize("command, cause", [("true", "no event loop"), ("nonesuch", "cannot run nonesuch")])
def test_a_command_without_a_loop_does_not_pass(lab, command, cause):
    assert cause in expect_status(lab.loopspy("check", *LIMIT, "--", command), UNJUDGED)


def test_the_threshold_is_lowered_to_the_limit(lab):
    source = "setTimeout(function brief() { nap(12); }, 20)"
    assert "brief" in check_node(lab, source, "--max-block", "8ms", "-o", lab.recording, expect=BROKEN)
    assert lab.report()["summary"]["threshold_ms"] == 8


def test_a_recorder_that_died_does_not_pass(lab):
    (lab.folder / "main.js").write_text("setTimeout(() => console.log(), 20); process.stdin.resume()")
    command = (lab.command, "check", *LIMIT, "-o", lab.recording, "--", "node", "main.js")
    with lab.start(*command, watched=False, stdin=-1) as process:
        process.stdout.readline()
        os.kill(recorder_of(lab), signal.SIGKILL)
        output, _ = process.communicate("")
    assert process.returncode == UNJUDGED and "recorder was killed" in output


@pytest.mark.parametrize("child", [
    ["process.execPath", "child.js", NAP + "setTimeout(function inChild() { nap(150); }, 20)"],
    [f"'{sys.executable}'", "child.py", "import asyncio, time\nasync def inChild(): time.sleep(0.15)\n"
                                        "asyncio.run(inChild())"],
], ids=["node", "python"])
def test_a_child_that_drops_the_library_does_not_pass_and_follow_puts_it_back(lab, child):
    program, script, text = child
    (lab.folder / script).write_text(text)
    source = f"require('child_process').spawn({program}, ['{script}'], {{env: {{PORT: '1'}}}})"
    output = check_node(lab, source, *LIMIT, expect=UNJUDGED)
    assert "was not watched" in output and "--follow" in output
    check_node(lab, source, *LIMIT, "--process", "main.js", expect=UNJUDGED)
    assert "inChild" in check_node(lab, source, *LIMIT, "--follow", expect=BROKEN)


def test_a_process_that_outlives_the_command_does_not_hold_the_verdict_up(lab):
    (lab.folder / "child.js").write_text("setTimeout(() => {}, 100000)")
    source = "require('child_process').spawn(process.execPath, ['child.js'], {stdio: 'ignore'}).unref();"
    check_node(lab, source + "setTimeout(() => {}, 200)", *LIMIT, expect=PASSED)


def test_startup_and_workers_are_left_out_until_included(lab):
    (lab.folder / "worker.js").write_text(NAP + "setTimeout(function inWorker() { nap(150); }, 20)")
    source = "(function atStart() { nap(150); })(); new (require('worker_threads').Worker)('./worker.js')"
    output = check_node(lab, source, *LIMIT, "-o", lab.recording, expect=PASSED)
    assert "startup: " in output and "worker threads" in output
    assert "atStart" in check(lab, lab.recording, *LIMIT, "--include-startup", expect=BROKEN)
    assert "inWorker" in check(lab, lab.recording, *LIMIT, "--include-workers", expect=BROKEN)


def test_limits_on_a_real_pool(lab):
    source = """setTimeout(function hashAll() {
      for (let i = 0; i < 12; i++) require('crypto').pbkdf2('a', 'b', 200000, 32, 'sha256', () => {}); }, 20)"""
    assert "pbkdf2" in check_node(lab, source, "--max-queue-wait", "5ms", "-o", lab.recording, expect=BROKEN)
    check(lab, lab.recording, "--max-queue-depth", "2", expect=BROKEN)
    check(lab, lab.recording, "--max-queue-depth", "8", expect=PASSED)
    check_node(lab, "setTimeout(() => {}, 20)", "--max-queue-depth", "0", expect=PASSED)


def test_the_offered_rule_accepts_one_anonymous_function_and_not_its_neighbour(lab):
    wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, {})".format
    first, second = f"setTimeout(() => {wait(150)}, 20);", f"\nsetTimeout(() => {wait(140)}, 400);"
    rule = suggested_rule(check_node(lab, first, *LIMIT, expect=BROKEN))
    check(lab, next(lab.folder.glob("*.jsonl")), *LIMIT, config={"allow": [rule]}, expect=PASSED)
    assert "main.js:2" in check_node(lab, first + second, *LIMIT, expect=BROKEN)


def test_findings_match_across_checkouts_and_moved_lines(lab):
    def record(name, prelude):
        checkout = lab.folder / name
        shutil.copytree(lab.app("gate"), checkout)
        for source in (checkout / "server.js", checkout / "shop/src/compute.js"):
            source.write_text(prelude + source.read_text())
        lab.run("node", "server.js", 4, cwd=checkout, env={"PLANT": "/slow", "LOOPSPY_OUTPUT": f"{checkout}.jsonl"})
        return Path(f"{checkout}.jsonl")

    old, new = record("main", ""), record("branch", "// moved\n\n\n")
    check(lab, new, *LIMIT, expect=BROKEN)
    check(lab, new, *LIMIT, "--baseline", old, "--tolerance", "100ms", expect=PASSED)
    assert "compute" not in expect_status(lab.loopspy("diff", old, new, "--tolerance", "100ms"), 0)
