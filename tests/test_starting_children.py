"""However libc starts a program, the program is watched or the gate knows that it is not. It starts unharmed."""

import os
import shutil

import pytest

from gating import BROKEN, UNJUDGED, expect_status

WAYS = ["posix_spawn", "old_posix_spawn", "old_posix_spawnp", "pidfd_spawn", "pidfd_spawnp", "addchdir", "fork",
        "_Fork", "clone", "fexecve", "execveat", "SYS_execve", "SYS_execveat"]
# These take the environment from a variable that every thread shares, so the library cannot be put back in it.
SHELL_WAYS = ["system", "popen", "wordexp"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def check(lab, way, environment, *flags, program=None, **options):
    """The child blocks its loop for longer than the limit."""
    return lab.loopspy("check", "--max-block", "50ms", "--wall", *flags, "--", lab.app("zoo/starter"), way, environment,
                       program or lab.app("loops/raw"), "compute:100", **options)


@pytest.mark.parametrize("way", WAYS + SHELL_WAYS)
def test_a_child_that_keeps_the_library_is_judged(lab, way):
    expect_status(check(lab, way, "kept"), BROKEN)


@pytest.mark.parametrize("way", WAYS + SHELL_WAYS)
def test_a_child_that_loses_the_library_does_not_pass(lab, way):
    assert "raw was not watched" in expect_status(check(lab, way, "cleared", "--max-block", "1m"), UNJUDGED)


@pytest.mark.parametrize("way", WAYS)
def test_follow_puts_the_library_back(lab, way):
    assert "was not watched" not in expect_status(check(lab, way, "cleared", "--follow"), BROKEN)


def test_a_child_that_would_start_its_own_recorder_joins_or_does_not_pass(lab):
    expect_status(check(lab, "posix_spawn", "preload"), BROKEN)
    expect_status(check(lab, "popen", "preload", "--max-block", "1m"), UNJUDGED)


@pytest.mark.parametrize("way", ["pidfd_spawn", "pidfd_spawnp"])
def test_a_libc_that_has_pidfd_spawn_is_called(lab, way):
    result = lab.run(lab.app("zoo/starter"), way, "cleared", lab.app("loops/raw"), "compute:1",
                     env={"LD_PRELOAD": f"{lab.library}:{lab.app('zoo/new_libc.so')}"})
    assert result.returncode == 0 and f"the real {way}\n" in result.stdout
    assert "raw was not watched" in expect_status(lab.loopspy("check", "--max-block", "1m", lab.recording), UNJUDGED)


def test_a_program_that_may_be_run_but_not_read_does_not_pass(lab):
    program = shutil.copy(lab.app("loops/raw"), lab.folder)
    os.chmod(program, 0o111)
    expect_status(check(lab, "posix_spawn", "cleared", "--max-block", "1m", program=program), UNJUDGED)


def test_a_launcher_that_filters_itself_unseen_is_not_killed_and_does_not_pass(lab):
    result = lab.run(lab.app("zoo/starter"), "filtered", "kept", "/bin/echo", "hello")
    assert (result.returncode, result.stdout) == (0, "hello\n")
    assert "seccomp" in expect_status(lab.loopspy("check", "--max-block", "1m", lab.recording), UNJUDGED)


def test_the_old_posix_spawn_still_runs_a_script_without_a_first_line(lab):
    script = lab.folder / "script"
    script.write_text("exit 7\n")
    script.chmod(0o755)
    statuses = [lab.run(lab.app("zoo/starter"), way, "kept", script, "").returncode
                for way in ("old_posix_spawn", "posix_spawn")]
    assert statuses == [7, 99]


@pytest.mark.parametrize("count", [2000, 20000])
def test_a_small_stack_and_a_huge_environment(lab, count):
    result = lab.run(lab.app("zoo/starter"), "small_stack", "kept", "/bin/echo", "hello",
                     env={f"V{number}": number for number in range(count)})
    assert (result.returncode, result.stdout, result.stderr) == (0, "hello\n", "")


def test_a_musl_child_is_spared_the_library(lab):
    script = lab.folder / "script"
    script.write_text(f"#!{lab.app('zoo/preloads-musl')}\n")
    script.chmod(0o755)
    result = lab.run("sh", "-c", f"{lab.app('zoo/preloads-musl')} && ./script")
    assert (result.returncode, result.stdout, result.stderr) == (0, "none\nnone\n", "")
    assert any("musl" in gap["why"] for gap in lab.report()["gaps"])


@pytest.mark.parametrize("preloads", ["{library}:libm.so.6 libz.so.1", "libm.so.6:{library} libz.so.1"])
def test_a_child_that_cannot_read_the_library_keeps_its_other_preloads(lab, preloads):
    for name in ("loopspy", "libloopspy.so"):
        shutil.copy(lab.stage / name, lab.folder)
    result = lab.run("sh", "-c", f"rm -f libloopspy.so; {lab.app('zoo/preloads')}",
                     env={"LD_PRELOAD": preloads.format(library=lab.folder / "libloopspy.so")})
    assert (result.stdout.replace(":", " "), result.stderr) == ("libm.so.6 libz.so.1\n", "")
    assert any("could not have read the library" in gap["why"] for gap in lab.report()["gaps"])


@needs_root
@pytest.mark.parametrize("privilege, reason", [("chown 54321 raw && chmod u+s raw", "set-uid"),
                                               ("setcap cap_net_bind_service=p raw", "capabilities")])
def test_a_privileged_child_does_not_pass(lab, privilege, reason):
    program = shutil.copy(lab.app("loops/raw"), lab.folder)
    lab.run("sh", "-c", privilege, watched=False, user=0).check_returncode()
    assert reason in expect_status(check(lab, "fork", "kept", "--max-block", "1m", program=program), UNJUDGED)


def test_a_program_that_is_run_through_the_loader_is_not_called_static(lab):
    report, _ = lab.record("/lib64/ld-linux-x86-64.so.2", lab.app("loops/raw"), "compute:1")
    assert not [gap for gap in report["gaps"] if "not watched" in gap["what"]]
