"""It works where users run it; what is lost is a gap, and the doctor says so beforehand."""

import os
import re
from pathlib import Path

import pytest

from harness import truths, wait_until
from planted import assert_found, assert_same_length, built, planted_blocks
from sandboxes import container

STEPS = ["nap:100", "compute:100"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def wrapped(lab, how, *command, library=None):
    return [lab.app("hosts/wrap"), how, lab.library if library is None else library, *command]


def diagnose(lab, *prefix, **env):
    """The doctor's answers for each subject, its output and its status."""
    result = lab.run(*prefix, lab.command, "doctor", watched=False, env=env)
    rows = re.findall(r"^(\S.*?)  +(yes|NO) +(yes|NO) +(yes|NO)$", result.stdout, re.MULTILINE)
    return {subject: answers for subject, *answers in rows}, result.stdout, result.returncode


def test_the_doctor_finds_all_well(lab):
    answers, _, status = diagnose(lab)
    assert (answers, status) == (dict.fromkeys(["a native program", "node", "python3"], ["yes"] * 3), 0)
    assert list(lab.folder.iterdir()) == []


@needs_root
def test_the_doctor_tries_a_worker_of_another_user(lab):
    lab.user = {}
    answers, output, _ = diagnose(lab, "setpriv", "--bounding-set", "-sys_ptrace")
    assert answers["a worker that drops root"] == ["yes"] * 3, output


def test_under_a_filter_like_dockers(lab):
    report, planted = lab.record(*wrapped(lab, "docker", built(lab, "raw"), *STEPS), env={"LD_PRELOAD": None})
    assert_found(report, planted)
    assert report["gaps"] == []


@pytest.mark.parametrize("how, env, why", [
    ("refuse_ptrace", {}, "ptrace is denied"),
    ("kill_ptrace", {}, "a seccomp filter forbids ptrace"),
    ("plain", {"LOOPSPY_PTRACE": "off"}, "LOOPSPY_PTRACE is off"),
])
def test_without_ptrace_only_computing_stacks_are_lost(lab, how, env, why):
    report, planted = lab.record(*wrapped(lab, how, built(lab, "raw"), *STEPS), env={"LD_PRELOAD": None, **env})
    slept, computed = blocks = planted_blocks(report, planted)
    for block, truth in zip(blocks, planted):
        assert_same_length(block, truth)
    assert report.finding_of(slept)["culprit"]["function"] == "nap"
    assert (report.finding_of(computed)["cause"], report.finding_of(computed)["culprit"]) == ("cpu", None)
    assert [gap["why"] for gap in report["gaps"] if gap["remedy"]] == [why]
    answers, output, status = diagnose(lab, *wrapped(lab, how, library=""), **env)
    assert (answers["a native program"], status) == (["yes", "NO", "yes"], 1) and why in output


def test_a_long_start_without_stacks_is_not_passed(lab):
    lab.record(built(lab, "unusual"), env={"SHAPE": "slow_start", "LOOPSPY_PTRACE": "off"})
    result = lab.loopspy("check", "--max-block", "100ms", lab.recording)
    assert "no stack to tell startup from a callback" in result.stdout and result.returncode == 2


def test_without_reading_memory_blocks_and_calls_are_still_recorded(lab):
    report, planted = lab.record(*wrapped(lab, "kill_reads", built(lab, "raw"), *STEPS), env={"LD_PRELOAD": None})
    slept, _ = planted_blocks(report, planted)
    assert (report.finding_of(slept)["call"]["name"], report.finding_of(slept)["culprit"]) == ("nanosleep", None)
    assert report["gaps"]


def test_on_one_core(lab):
    command = ["taskset", "-c", min(os.sched_getaffinity(0)), *wrapped(lab, "plain", built(lab, "raw"), *STEPS)]
    assert_found(*lab.record(*command, env={"LD_PRELOAD": None}))


def in_namespace(lab, *command, **options):
    return lab.record(*container(lab), *command, **options)


def test_as_pid_1_the_recording_is_whole(lab):
    report, planted = in_namespace(lab, *wrapped(lab, "plain", built(lab, "raw"), *STEPS), env={"LD_PRELOAD": None})
    assert_found(report, planted)
    assert [loop["pid"] for loop in report["loops"]] == [1] and report["gaps"] == []


def test_a_child_in_another_pid_namespace(lab):
    assert_found(*in_namespace(lab, built(lab, "unusual"), *STEPS, env={"SHAPE": "in_thread"}))


def test_a_child_in_another_network_namespace_is_a_gap(lab):
    script = f"{built(lab, 'raw')}; unshare --user --net {built(lab, 'raw')} nap:200"
    if lab.run("sh", "-c", script).returncode:
        pytest.skip("an ordinary user cannot make namespaces here")
    result = lab.loopspy("check", "--max-block", "100ms", lab.recording)
    assert result.returncode == 2 and "network namespace" in result.stdout


def test_in_a_read_only_folder(lab):
    result = lab.run(built(lab, "raw"), "nap:100", cwd="/usr", env={"LOOPSPY_OUTPUT": None, "TMPDIR": lab.folder})
    lab.loopspy("report")
    [recording] = Path(lab.folder).glob("loopspy-raw-*.jsonl")
    assert str(recording) in result.stderr
    assert_found(lab.report(recording), truths(result.stdout))


@pytest.mark.parametrize("folder", [".", "/usr"], ids=["writable", "read-only"])
def test_a_command_without_a_loop_leaves_no_trace(lab, folder):
    env = {"LOOPSPY_OUTPUT": None, "TMPDIR": lab.folder}
    result = lab.run("sh", "-c", f"sleep 0.3; ls {lab.folder}", cwd=lab.folder / folder, env=env)
    assert "without an event loop" in lab.loopspy("report").stderr
    assert (result.stdout, result.stderr, list(lab.folder.iterdir())) == ("", "", [])


def test_but_an_older_recording_is_not_taken_for_its_own(lab):
    lab.record(built(lab, "raw"), "nap:100")
    lab.run("sleep", "0.02", env={"LOOPSPY_OUTPUT": None})
    assert "No event loop was seen" in lab.loopspy("report").stdout


def test_a_loop_that_comes_late_and_ends_at_once_is_found(lab):
    lab.run("sh", "-c", f"sleep 2.1; exec {built(lab, 'raw')}", env={"LOOPSPY_OUTPUT": None})
    assert lab.report("--top", "1")["loops"]


def test_a_health_check_leaves_the_servers_path_alone(lab):
    with lab.start(built(lab, "raw"), "100000*rest") as server:
        wait_until(lambda: lab.recording.exists() and lab.report()["loops"], "the server")
        lab.run("sleep", "0.1")
        assert [loop["pid"] for loop in lab.report()["loops"]] == [server.pid]
        assert list(lab.folder.iterdir()) == [lab.recording]


def test_a_run_without_a_loop_takes_the_path_of_one_that_has_ended_meanwhile(lab):
    with lab.start(built(lab, "raw"), "100000*rest") as server:
        wait_until(lambda: lab.recording.exists() and lab.report()["loops"], "the server")
        with lab.start("sh", "-c", "echo; read go", stdin=-1) as later:
            later.stdout.readline()
            lab.report()
            server.kill()
            server.wait()
            lab.report()
            later.communicate("\n")
    assert lab.loopspy("check", "--max-block", "1m", lab.recording).returncode == 2


def test_an_output_that_cannot_be_written_is_named(lab):
    result = lab.run(built(lab, "raw"), "nap:100", env={"LOOPSPY_OUTPUT": "/usr/run.jsonl"})
    assert result.returncode == 0 and "/usr/run.jsonl" in result.stderr


def test_the_output_takes_the_pid_and_the_host(lab):
    lab.run(built(lab, "raw"), env={"LOOPSPY_OUTPUT": "%h-%p.jsonl"})
    [loop] = lab.report("--top", "1")["loops"]
    assert (lab.folder / f"{os.uname().nodename}-{loop['pid']}.jsonl").exists()
