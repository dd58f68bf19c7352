"""A loop that waits without libc is a gap, and a run that has one does not pass."""

import json

import pytest

from gating import PASSED, UNJUDGED, expect_status
from runtimes import OFFLINE, every_bun

# It never sleeps, so it cannot be caught in its wait.
BUSY = "setImmediate(() => { for (const end = Date.now() + 50; Date.now() < end;); console.log('ran'); });"


def check(lab, *command):
    return lab.loopspy("check", "--max-block", "1m", "--", *command, env=OFFLINE)


def check_beside_node(lab, *command):
    """The child's input ends after a second."""
    (lab.folder / "main.js").write_text(f"""
        const [program, ...words] = {json.dumps([str(word) for word in command])};
        const child = require('child_process').spawn(program, words, {{stdio: ['pipe', 'inherit', 'inherit']}});
        const timer = setTimeout(() => child.stdin.end(), 1000);
        child.on('exit', (status) => {{ process.exitCode = status ?? 1; clearTimeout(timer); }});""")
    return check(lab, "node", "main.js")


def assert_blames_bun(result):
    assert "it runs on Bun" in expect_status(result, UNJUDGED) and "ran\n" in result.stdout


@every_bun
def test_bun_has_a_gap_and_no_block(lab, bun):
    report, _ = lab.record(bun, "-e", BUSY + "setTimeout(() => {}, 300)", env=OFFLINE)
    assert [gap["what"] for gap in report["gaps"] if "not watched" in gap["what"]] == ["bun was not watched"]
    assert report["blocks"] == []
    assert "it runs on Bun" in expect_status(lab.loopspy("check", "--max-block", "1m", lab.recording), UNJUDGED)


@every_bun
def test_bun_does_not_pass_beside_node(lab, bun):
    script = lab.folder / "tool"
    script.write_text(f"#!{bun}\n{BUSY}")
    script.chmod(0o755)
    assert_blames_bun(check_beside_node(lab, bun, "-e", BUSY))
    assert_blames_bun(check_beside_node(lab, script))
    assert_blames_bun(check(lab, script))


@every_bun
def test_what_bun_compiles_does_not_pass(lab, bun):
    (lab.folder / "app.js").write_text(BUSY)
    lab.run(bun, "build", "--compile", "app.js", "--outfile", "git", watched=False, env=OFFLINE).check_returncode()
    assert_blames_bun(check(lab, "./git"))
    assert_blames_bun(check_beside_node(lab, "./git"))


@pytest.mark.parametrize("maker", ["libc", "raw"])
def test_any_program_that_waits_by_its_own_system_call_does_not_pass(lab, maker):
    output = expect_status(check_beside_node(lab, lab.app("zoo/raw_wait"), maker), UNJUDGED)
    assert "by a system call of its own" in output


def test_a_program_that_makes_an_epoll_fd_and_never_waits_on_it_passes(lab):
    expect_status(check_beside_node(lab, lab.app("zoo/raw_wait"), "tool"), PASSED)


def test_a_wait_through_libcs_syscall_is_seen(lab):
    assert "of 2 loops" in expect_status(check_beside_node(lab, lab.app("zoo/raw_wait"), "syscall"), PASSED)
