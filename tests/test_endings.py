"""What follows a native loop's last wait: a callback counts, and the clean-up does not."""

import signal

import pytest

from planted import assert_healthy, built

every_build = pytest.mark.parametrize("program", ["endings", "endings-unoptimised"])
CALLBACKS = ["call_back_after_a_helper", "call_back_between_runs"]


@every_build
@pytest.mark.parametrize("shape", CALLBACKS)
def test_a_slow_last_turn_is_running(lab, program, shape):
    report, [truth] = lab.record(built(lab, program), shape, "dawdle")
    [block] = report.own_blocks()
    assert block["duration_ms"] >= truth["ms"] and report.finding_of(block)["culprit"]["function"] == "dawdle"


@every_build
@pytest.mark.parametrize("shape", CALLBACKS)
def test_a_hang_between_two_turns_fails_the_gate(lab, program, shape):
    assert lab.run(built(lab, program), shape, "hang").returncode == -signal.SIGALRM
    assert lab.loopspy("check", "--max-block", "100ms", lab.recording).returncode == 1


@every_build
@pytest.mark.parametrize("shape", ["serve_then_clean_up", "clean_up_after_runs"])
def test_clean_up_in_the_loops_own_function_is_shutdown(lab, program, shape):
    report, [truth] = lab.record(built(lab, program), shape, "dawdle")
    assert_healthy(report)
    block = max(report.blocks("shutdown"), key=lambda block: block["duration_ms"])
    assert block["duration_ms"] >= truth["ms"] and report.finding_of(block)["culprit"]["function"] == "dawdle"


def test_a_block_that_ends_in_exec_has_ended(lab):
    report, _ = lab.record(built(lab, "raw"), "nap_and_exec:100:true")
    assert [block["ended"] for block in report.own_blocks()] == [True]


def test_a_loop_that_outlives_the_command_is_named(lab):
    script = f"{built(lab, 'raw')} 1000*rest >/dev/null 2>&1 & {built(lab, 'raw')} nap:30"
    result = lab.loopspy("check", "--max-block", "1s", "--", "sh", "-c", script)
    assert result.returncode == 0 and "outlived the command" in result.stdout + result.stderr
