"""Sampling disturbs no call on another thread: the hook mends it, or the loop is not paused and a gap says so."""

import pytest

from harness import truths
from planted import built, samples_of

KEEN = {"LOOPSPY_THRESHOLD": "1ms", "LOOPSPY_INTERVAL": "1ms"}
MENDED = ["receive_all", "receive_all_with_timeout", "write_all", "write_parts", "send_message", "send_file",
          "read_random", "complete_one_on_ring", "time_out_receiving", "time_out_in_epoll", "time_out_in_epoll_pwait2",
          "time_out_on_signals", "time_out_on_semaphore", "time_out_on_ring", "receive_after_a_handler",
          "receive_with_send_timeout", "cancel_a_splice"]
# With the system call that the gap names.
UNMENDABLE = {"receive_message": "recvmsg", "read_to_low_water": "read", "receive_by_syscall": "recvfrom",
              "receive_inline": "recvfrom", "write_with_timeout": "write", "send_messages": "sendmmsg",
              "splice_pipe": "splice", "complete_two_on_ring": "io_uring_enter", "time_out_in_stdio": "read"}


def run_undisturbed(lab, *arguments, env=None):
    result = lab.run(lab.app("hosts/bystander"), *arguments, env=KEEN | (env or {}))
    if result.returncode == 77:
        pytest.skip("io_uring is turned off here")
    [truth] = truths(result.stdout)
    assert truth["calls"] and (truth["disturbed"], truth["is_in_order"]) == (0, True), truth
    return lab.report(), truth


def reasons(report):
    return [gap["why"] for gap in report["gaps"] if "cut short" in gap["why"]]


def assert_sampled(report):
    assert reasons(report) == []
    assert "compute" in [finding["culprit"]["function"] for finding in report["findings"] if finding["culprit"]]


def assert_spared(report, call):
    assert any(f"another thread's {call}" in why for why in reasons(report)), report["gaps"]


@pytest.mark.parametrize("call", MENDED)
def test_an_ignored_signal_costs_neither_a_byte_nor_a_stack(lab, call):
    report, truth = run_undisturbed(lab, call)
    assert_sampled(report)
    if call.startswith("time_out"):  # of 100 ms; one that starts again would last as long as the 600 ms of blocks
        assert truth["longest_ms"] < 400


@pytest.mark.parametrize("call", ["shut_down_unix", "shut_down_tcp"])
def test_a_write_that_is_short_by_right_stays_so(lab, call):
    assert_sampled(run_undisturbed(lab, call, "quiet")[0])


@pytest.mark.parametrize("call", UNMENDABLE)
def test_a_call_that_cannot_be_mended_costs_the_stack(lab, call):
    assert_spared(run_undisturbed(lab, call)[0], UNMENDABLE[call])


@pytest.mark.parametrize("call, named", [("receive_all", "recvfrom"), ("send_file", "sendfile")])
def test_a_handled_signal_is_not_turned_on_a_transfer(lab, call, named):
    assert_spared(run_undisturbed(lab, call, "handled")[0], named)


@pytest.mark.parametrize("call", ["receive_all", "receive_inline"])
def test_the_remedy_gives_the_stacks_back(lab, call):
    assert_sampled(run_undisturbed(lab, call, "blocked")[0])


@pytest.mark.parametrize("call", ["write_by_syscall", "send_messages"])
def test_the_loops_own_transfers_through_libc(lab, call):
    assert reasons(run_undisturbed(lab, call, "alone")[0]) == []
    assert {"compute", call} <= {name for functions, *_ in samples_of(lab) for name in functions}


def test_a_loop_that_transfers_by_an_instruction_of_its_own_is_not_stopped(lab):
    report, _ = run_undisturbed(lab, "write_inline", "alone")
    assert reasons(report) == ["a pause could have cut short the loop's write, which no hook covers"]


def test_a_call_that_another_preload_intercepts(lab):
    preloads = f"{lab.library}:{built(lab, 'neighbour.so')}"
    assert_spared(run_undisturbed(lab, "time_out_in_epoll", env={"LD_PRELOAD": preloads})[0], "epoll_wait")


def test_a_python_service_that_starts_children(lab):
    report, [truth] = lab.record("python3", lab.app("python/frames.py"), env=KEEN)
    assert truth["frames"] and truth["short"] == 0
    assert "spawn_and_compute" in [each["culprit"]["function"] for each in report["findings"] if each["culprit"]]
