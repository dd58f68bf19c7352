"""Planted blocks in a C loop: their length, their culprit, their stage."""

import os
import signal
import time

import pytest

from harness import truths, wait_until
from planted import assert_found, assert_healthy, assert_same_length, built, functions, planted_blocks


@pytest.mark.parametrize("kind, cause", [("compute", "cpu"), ("nap", "sleep")])
def test_blocks_of_25_ms_to_5_s_are_each_found_once(lab, kind, cause):
    steps = [f"{kind}:{ms}" for ms in (25, 40, 100, 700, 5000)]
    report, planted = lab.record(built(lab, "raw"), *steps)
    assert {finding["cause"] for finding in assert_found(report, planted)} == {cause}
    assert all(block["ended"] for block in report["blocks"])


@pytest.mark.parametrize("order", ["major_first", "major_last"])
def test_the_function_with_80_percent_is_blamed(lab, order):
    report, planted = lab.record(built(lab, "raw"), f"{order}:400")
    [block] = planted_blocks(report, planted)
    assert report.finding_of(block)["culprit"]["function"] == "major_part"


def test_iterations_are_counted_exactly(lab):
    report, _ = lab.record(built(lab, "raw"), "100*rest", "nap:100")
    [loop] = report["loops"]
    calm_ticks, pause_ticks, steps = 10, 2, 101
    # The last tick is followed by no wait, and so is no iteration.
    assert loop["iterations"] == 2 * calm_ticks + pause_ticks + steps
    longest_ms = max(block["duration_ms"] for block in report.blocks())
    assert loop["iteration_ms"]["max"] == loop["delay_ms"]["max"] == longest_ms
    assert loop["iteration_ms"]["p50"] < 1 < loop["delay_ms"]["p99"]


@pytest.mark.parametrize("step", ["hang", "hang:0:asleep"])
def test_a_hang_is_announced_while_it_lasts_and_reported_after_sigkill(lab, step):
    with lab.start(built(lab, "raw"), step, env={"LOOPSPY_ANNOUNCE": "always"}) as process:
        while "steps.c" not in (line := process.stderr.readline()):
            assert line
        assert "hang" in line and process.poll() is None
        assert [block["ended"] for block in lab.report().own_blocks()] == [False]
        process.kill()
        process.wait()
        report = lab.report()
    [block] = report.own_blocks()
    assert block["ended"] is False and block["duration_ms"] >= 500
    assert functions(report.finding_of(block))[:3].count("hang") == 1
    assert report["gaps"] == []


def test_a_last_callback_that_exits_is_running(lab):
    report, planted = lab.record(built(lab, "libuv"), "spin_and_exit:300")
    assert_found(report, planted)


def test_the_same_fault_1000_times_is_one_finding_and_another_is_a_second(lab):
    report, planted = lab.record(built(lab, "raw"), "1000*nap:6", "compute:30", env={"LOOPSPY_THRESHOLD": "5ms"})
    assert len(planted_blocks(report, planted)) == 1001
    # A recorder that got no core in time has no stack for a block, and then names nobody.
    named = [finding for finding in report["findings"] if finding["culprit"]]
    assert [finding["culprit"]["function"] for finding in named] == ["nap", "compute"]
    assert named[0]["count"] > 900


def shape(lab, name, *steps, **env):
    return lab.record(built(lab, "unusual"), *steps, env={"SHAPE": name, **env})


@pytest.mark.parametrize("name", ["zero_timeout", "abandoned_loop", "helper_epoll", "client_thread", "in_thread",
                                  "in_fork", "wrapped_wait", "closed_listener", "made_by_another_thread",
                                  "full_server", "udp_server", "job_thread", "leader_and_followers",
                                  "accept_then_relay"])
def test_unusual_loops(lab, name):
    assert_healthy(shape(lab, name, "20*rest")[0])
    assert_found(*shape(lab, name, "nap:100", "compute:60"))


def test_a_last_callback_is_running_under_a_wrapper_of_the_wait(lab):
    assert_found(*shape(lab, "wrapped_wait", "spin_and_exit:300"))


def test_a_block_that_ends_in_a_condition_wait_is_whole(lab):
    assert_found(*shape(lab, "made_by_another_thread", "nap_and_await:200"))


def test_a_vfork_child_does_not_disturb_its_parents_loop(lab):
    assert_found(*lab.record(built(lab, "raw"), "wait_for_vfork:0:0.2"))


def test_the_teardown_of_a_killed_process_is_no_block(lab):
    assert lab.run(built(lab, "raw"), "die", env={"BALLAST_MB": 800}).returncode == -signal.SIGTERM
    assert_healthy(lab.report())


def test_a_faked_clock_hides_no_block(lab):
    preloads = f"{lab.library}:{built(lab, 'neighbour.so')}"
    assert_found(*lab.record(built(lab, "raw"), "nap:100", env={"LD_PRELOAD": preloads}))


def test_frequent_brief_calls_are_not_blamed_for_the_work_between_them(lab):
    report, planted = lab.record(built(lab, "raw"), "4*work_and_log:400")
    culprits = {report.finding_of(block)["culprit"]["function"] for block in planted_blocks(report, planted)}
    assert culprits == {"work_a_little"}


def test_a_daemon_is_recorded_after_its_parent_has_gone(lab):
    # The run ends when the daemon closes the pipe that it inherited.
    assert_found(*shape(lab, "in_daemon", "nap:100"))


@pytest.mark.parametrize("name, apart", [("slow_start", "startup"), ("slow_exit", "shutdown"),
                                         ("slow_exit_after_close", "shutdown")])
def test_startup_and_shutdown_are_apart(lab, name, apart):
    report, [truth] = shape(lab, name, "20*rest")
    assert_healthy(report)
    block = max(report.blocks(apart), key=lambda block: block["duration_ms"])
    assert block["duration_ms"] >= truth["ms"] - 0.05
    assert report.finding_of(block)["culprit"]["function"] == "dawdle"
    assert lab.loopspy("check", "--max-block", "50ms", lab.recording).returncode == 0


def test_a_thread_can_be_named_a_loop(lab):
    assert shape(lab, "bare_poll", "nap:100")[0]["loops"] == []
    assert_found(*shape(lab, "bare_poll", "nap:100", LOOPSPY_THREADS="other,ticker"))


def test_exec_d_children_land_in_one_recording(lab):
    program = built(lab, "raw")
    report, planted = lab.record("sh", "-c", f"{program} nap:60; cd /; {program} compute:40")
    assert_found(report, planted)
    assert len({loop["pid"] for loop in report["loops"]}) == 2


def test_a_relative_preload_survives_a_change_of_folder(lab):
    relative = os.path.relpath(lab.library, lab.folder)
    assert_found(*lab.record("sh", "-c", f"cd /usr/lib; {built(lab, 'raw')} nap:60", env={"LD_PRELOAD": relative}))


def test_a_block_straight_after_a_long_idle_is_sampled(lab):
    source = "setTimeout(function late() { const end = Date.now() + 300; while (Date.now() < end); }, 1500)"
    (lab.folder / "late.js").write_text(source)
    report, _ = lab.record("node", "late.js")
    assert [report.finding_of(block)["culprit"]["function"] for block in report.own_blocks()] == ["late"]


def test_exec_sync_is_one_block_of_its_whole_length(lab):
    (lab.folder / "sync.js").write_text("""setTimeout(() => {
      const { execSync } = require('child_process'), started = performance.now();
      execSync('sleep 0.2');
      const ms = performance.now() - started;
      setTimeout(() => console.log('truth ' + JSON.stringify({ ms })), 20);
    }, 50); require('child_process'); performance.now(); process.stdout;""")
    report, [truth] = lab.record("node", "sync.js")
    [block] = report.own_blocks()
    assert block["duration_ms"] >= truth["ms"] >= 200
    assert report.finding_of(block)["call"]["target"] == "sleep"


def test_a_stop_while_idle_is_no_block(lab):
    with lab.start(built(lab, "raw"), "200*rest") as process:
        wait_until(lambda: lab.recording.exists() and lab.report()["loops"], "the loop")
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        process.send_signal(signal.SIGCONT)
        process.communicate()
    assert_healthy(lab.report())


def test_a_stop_inside_a_callback_is_not_its_own_time(lab):
    with lab.start(built(lab, "raw"), "stop_self") as process:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        time.sleep(0.4)
        process.send_signal(signal.SIGCONT)
        [truth] = truths(process.communicate()[0])
    report = lab.report()
    assert_healthy(report)
    block = max(report.blocks(), key=lambda block: block["duration_ms"])
    assert_same_length(block, truth)
    assert report.finding_of(block)["cause"] == "stopped"
