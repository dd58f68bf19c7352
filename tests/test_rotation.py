"""A recording goes on when its file is rotated, deleted or cannot be written, and never hides what it has lost."""

import contextlib
import json
import os
import re
import select
import shutil
import socket
import subprocess

import pytest

from harness import wait_until

LIMIT = ("--max-block", "1m")
CONFIGURATIONS = ["create compress", "nocreate compress", "create compress delaycompress", "copytruncate compress"]


def steady(lab, *wrapper, **options):
    return lab.start(*wrapper, "node", lab.app("rotation/steady_blocks.js"), stdin=subprocess.PIPE, **options)


def await_blocks(process, count):
    for _ in range(count):
        assert process.stdout.readline()


def finish(process):
    """Returns how many blocks the program has made, and its stderr."""
    lines = [process.stdout.readline()]
    process.stdin.close()
    lines += process.stdout.readlines()
    assert process.wait() == 0
    return int(lines[-1]), process.stderr.read() if process.stderr else None


def planted(report):
    return sum(one["count"] for one in report["findings"] if (one["culprit"] or {}).get("function") == "planted")


def long_blocks(report):
    """On a busy machine a block may go without samples, so they are told by their length."""
    return [block for block in report.blocks() if block["duration_ms"] >= 30 and block["own_ms"] >= 15]


def logrotate_command(lab, directives):
    configuration = lab.folder / "logrotate.conf"
    configuration.write_text("\n".join([f"{lab.recording} {{", "rotate 99", "missingok", *directives.split(), "}\n"]))
    configuration.chmod(0o644)
    if lab.user:
        os.chown(configuration, lab.user["user"], lab.user["group"])
    return ["logrotate", "--force", "--state", lab.folder / "logrotate.state", configuration]


def logrotate(lab, directives):
    result = lab.run(*logrotate_command(lab, directives), watched=False)
    assert result.returncode == 0, result.stderr


def parts(lab):
    return sorted(lab.folder.glob("run.jsonl*"))


def await_end(lab):
    def has_ended():
        return lab.recording.exists() and b'"is_end":true' in lab.recording.read_bytes()

    wait_until(has_ended, "the end of the run")


def losses(report):
    return [gap for gap in report["gaps"] if gap["kind"] != "detail"]


def assert_whole(lab, made, files):
    report = lab.report(*files)
    assert report["summary"]["complete"] and len(report["recordings"]) == 1 and losses(report) == []
    assert [loop["role"] for loop in report["loops"]].count("main") == 1
    starts = [block["start_ms"] for block in report.blocks()]
    assert len(set(starts)) == len(starts) and all(block["ended"] for block in report.blocks())
    assert planted(report) <= made <= len(long_blocks(report))
    assert lab.loopspy("check", *LIMIT, *files).returncode == 0
    return report


@pytest.mark.parametrize("directives", CONFIGURATIONS)
def test_the_parts_that_logrotate_makes_give_each_block_once(lab, directives):
    with steady(lab) as process:
        for _ in range(4):
            await_blocks(process, 5)
            lab.report()
            logrotate(lab, directives)
            wait_until(lambda: lab.recording.exists() and lab.recording.stat().st_size, "the next part")
        made, stderr = finish(process)
    await_end(lab)
    assert stderr == "" and len(parts(lab)) == 5
    assert_whole(lab, made, parts(lab))
    for left_out in parts(lab) if "copytruncate" not in directives else parts(lab)[-1:]:
        assert lab.loopspy("check", *LIMIT, *set(parts(lab)) - {left_out}).returncode == 2
    for alone in parts(lab):
        assert lab.loopspy("check", *LIMIT, alone).returncode == 2
    assert json.loads(lab.loopspy("report", "--format", "json").stdout)["blocks"] == lab.report(*parts(lab))["blocks"]


def test_a_joined_file_beside_its_parts_doubles_nothing(lab):
    with steady(lab) as process:
        for _ in range(2):
            await_blocks(process, 3)
            lab.report()
            logrotate(lab, "create")
            wait_until(lambda: lab.recording.exists() and lab.recording.stat().st_size, "the next part")
        made, _ = finish(process)
    await_end(lab)
    whole = lab.folder / "whole.jsonl"
    whole.write_bytes(b"".join(part.read_bytes() for part in reversed(parts(lab))))
    assert assert_whole(lab, made, [whole, *parts(lab)])["blocks"] == lab.report(whole)["blocks"]


def test_what_is_written_between_a_copy_and_the_truncation_is_not_lost(lab):
    copy = lab.folder / "run.jsonl.1"
    with steady(lab) as process:
        await_blocks(process, 3)
        copied = len(lab.report()["blocks"])
        copy.write_bytes(lab.recording.read_bytes()[:-20])
        wait_until(lambda: len(lab.report()["blocks"]) >= copied + 3, "blocks that the copy lacks")
        os.truncate(lab.recording, 0)
        made, _ = finish(process)
    await_end(lab)
    whole = assert_whole(lab, made, parts(lab))
    stream = lab.folder / "stream"
    stream.write_bytes(copy.read_bytes().rpartition(b"\n")[0] + b"\n" + lab.recording.read_bytes())
    assert lab.report(stream)["blocks"] == whole["blocks"]
    assert "does not cover its whole run" in lab.loopspy("diff", stream, lab.recording).stderr


def test_a_hang_across_rotations_is_one_block_and_is_in_each_part(lab):
    with steady(lab) as process:
        await_blocks(process, 1)
        process.stdin.write("go\n")
        process.stdin.flush()
        wait_until(lambda: any(not one["ended"] and one["duration_ms"] > 300 for one in lab.report().blocks()),
                   "the hang")
        for _ in range(2):
            logrotate(lab, "create compress")
            wait_until(lambda: lab.recording.stat().st_size, "the next part")
        [hang] = [block for block in lab.report(lab.folder / "run.jsonl.1.gz").blocks() if not block["ended"]]
        (lab.folder / "go").touch()
        made, _ = finish(process)
    await_end(lab)
    report = assert_whole(lab, made, parts(lab))
    [ended] = [block for block in report.blocks() if block["start_ms"] == hang["start_ms"]]
    assert ended["duration_ms"] >= hang["duration_ms"]


def test_the_empty_files_of_later_rotations_are_passed_over_and_no_other_is(lab):
    with steady(lab) as process:
        made, _ = finish(process)
    await_end(lab)
    for _ in range(2):
        logrotate(lab, "create compress")
    assert_whole(lab, made, parts(lab))
    (lab.folder / "other.jsonl").touch()
    assert lab.loopspy("check", *LIMIT, *parts(lab), "other.jsonl").returncode == 2


@pytest.mark.parametrize("directives", ["create compress", "nocreate compress", "copytruncate"])
@pytest.mark.parametrize("wrapper", ["run", "check --max-block 1m"])
def test_a_rotation_just_before_the_exit_leaves_the_summary_and_the_verdict_whole(lab, wrapper, directives):
    script = 'node -e "setTimeout(function nap() { for (const end = Date.now() + 150; Date.now() < end;); }, 20)"; "$@"'
    result = lab.loopspy(*wrapper.split(), "--", "sh", "-c", script, "sh", *logrotate_command(lab, directives),
                         env={"LOOPSPY_OUTPUT": lab.recording})
    text = result.stdout + result.stderr
    assert result.returncode == 0 and len(parts(lab)) == 2, text
    assert "incomplete" not in text and "rotated" not in text and (wrapper != "run" or "nap" in text)


@pytest.mark.parametrize("victim", ["logs/run.jsonl", "logs"])
def test_after_a_deletion_it_goes_on_in_a_new_file_and_says_so_once(lab, victim):
    lab.recording = lab.folder / "logs/run.jsonl"
    lab.run("mkdir", "logs", watched=False)
    with steady(lab) as process:
        for _ in range(2):
            await_blocks(process, 3)
            lab.report()
            (shutil.rmtree if victim == "logs" else os.unlink)(lab.folder / victim)
            wait_until(lambda: lab.recording.exists() and lab.recording.stat().st_size, "a new file")
        wait_until(lambda: planted(lab.report()) >= 3, "blocks in the new file")
        _, stderr = finish(process)
    report = lab.report()
    [gap] = losses(report)
    assert report["summary"]["complete"] and "deleted" in gap["why"] and "from 0.0 s to" in gap["what"]
    assert stderr.count("\n") == 1 and f"{lab.recording} was deleted" in stderr
    assert lab.recording.stat().st_mode & 0o777 == 0o600 and lab.loopspy("check", *LIMIT, lab.recording).returncode == 2


def test_two_runs_with_one_path_leave_each_other_alone(lab):
    with steady(lab) as older:
        await_blocks(older, 1)
        lab.report()
        with steady(lab) as newer:
            await_blocks(newer, 5)
            made = {"run.1.jsonl": finish(older)[0], "run.jsonl": finish(newer)[0]}
    assert {path.name for path in lab.folder.glob("run*")} == set(made)
    for name, count in made.items():
        assert_whole(lab, count, [lab.folder / name])


def test_a_symlink_put_at_the_path_is_not_followed(lab):
    target = lab.folder / "target"
    target.touch()
    target.chmod(0o666)
    with steady(lab) as process:
        await_blocks(process, 1)
        lab.report()
        (lab.folder / "link").symlink_to(target)
        (lab.folder / "link").rename(lab.recording)
        wait_until((lab.folder / "run.1.jsonl").exists, "a file beside it")
        finish(process)
    assert target.stat().st_size == 0 and lab.report(lab.folder / "run.1.jsonl")["summary"]["complete"]


# The folder is a disk of its own, in a mount namespace that ends with the script.
FULL_DISK = """mount -t tmpfs -o size=1m,nr_inodes=8 none disk || exit 77
fill() { cat /dev/zero >disk/filler; for name in $(seq 8); do touch disk/filler$name; done; } 2>/dev/null
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to mount a small disk")
@pytest.mark.parametrize("before", ["await ended;", ""], ids=["later", "from the start"])
def test_after_a_full_disk_it_resumes_with_a_gap(lab, before):
    lab.user = {}
    (lab.folder / "disk").mkdir()
    program = f"LOOPSPY_OUTPUT=disk/run.jsonl LD_PRELOAD={lab.library} node {lab.app('rotation/steady_blocks.js')}"
    script = f"""{FULL_DISK}
        await() {{ until grep -qs "$1" disk/run.jsonl stderr; do sleep 0.02; done; }}
        {"" if before else "fill"}
        {{ {before} fill; await 'cannot write'; sleep 1; rm disk/filler*; await 'could not be written'; sleep 0.3
        }} | {program} >made 2>stderr
        {lab.command} report disk/run.jsonl >/dev/null; cp disk/run.jsonl ."""
    result = lab.run("unshare", "--mount", "sh", "-c", script, watched=False)
    if result.returncode == 77 or "unshare failed" in result.stderr:
        pytest.skip("cannot mount here")
    [line] = (lab.folder / "stderr").read_text().splitlines()
    assert "No space left" in line
    made = len((lab.folder / "made").read_text().split())
    report = lab.report()
    [gap] = losses(report)
    start_s, end_s, lost = map(float, re.search(r"from (\S+) s to (\S+) s .*: (\d+) block", gap["what"]).groups())
    assert report["summary"]["complete"] and end_s - start_s >= 0.9
    assert planted(report) < made <= len(long_blocks(report)) + lost
    assert all(block["ended"] for block in report.blocks())
    assert report.blocks()[-1]["start_ms"] > 1000 * end_s
    assert lab.loopspy("check", *LIMIT, lab.recording).returncode == 2


def stderr_of_kind(lab, kind):
    """Returns the fd to read and the fd to give. The pipe that a test's root makes is not the program's to open."""
    if kind == "socket":
        return [end.detach() for end in socket.socketpair()]
    if kind == "file":
        given = os.open(lab.folder / "stderr", os.O_WRONLY | os.O_CREAT)
        return os.open(lab.folder / "stderr", os.O_RDONLY), given
    ends = os.pipe()
    if kind == "own pipe" and lab.user:
        os.fchown(ends[1], lab.user["user"], lab.user["group"])
    return ends


@pytest.mark.parametrize("kind", ["own pipe", "pipe", "socket", "file"])
def test_a_loss_is_said_once_between_the_programs_own_lines(lab, kind):
    ours, theirs = stderr_of_kind(lab, kind)
    script = 'echo before >&2; read go 2>/dev/null; echo after >&2'
    with lab.start("sh", "-c", script, stdin=subprocess.PIPE, stderr=theirs) as process, open(ours) as stderr:
        os.close(theirs)
        wait_until(lambda: lab.recording.exists() and lab.recording.stat().st_size, "the recorder")
        lab.recording.unlink()
        wait_until(lambda: lab.recording.exists() and lab.recording.stat().st_size, "a new file")
        lab.report()
        process.communicate("\n")
        assert re.fullmatch(r"before\nloopspy: the recording \S+ was deleted.*\nafter\n", stderr.read())


def test_the_journal_is_told_of_a_loss_after_a_daemons_parent_has_gone(lab):
    (lab.folder / "systemd/journal").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as journal, socket.socket(socket.AF_UNIX) as theirs:
        journal.bind(str(lab.folder / "systemd/journal/stdout"))
        journal.listen()
        theirs.connect(journal.getsockname())
        with lab.start("sh", "-c", "sleep 1000 &", stderr=theirs) as process, journal.accept()[0] as ours:
            process.wait()
            lab.report()
            lab.recording.unlink()
            ours.settimeout(30)
            assert b"was deleted" in ours.recv(4096)


@pytest.mark.parametrize("kind, announce", [("own pipe", "auto"), ("pipe", "auto"), ("socket", "auto"),
                                            ("pipe", "always")])
def test_stderr_ends_when_a_program_that_lives_on_lets_go_of_it(lab, kind, announce):
    ours, theirs = stderr_of_kind(lab, kind)
    with lab.start("sh", "-c", "read go; exec sleep 1000 2>/dev/null", stdin=subprocess.PIPE, stderr=theirs,
                   env={"LOOPSPY_ANNOUNCE": announce}) as process, open(ours) as stderr:
        os.close(theirs)
        lab.report()
        process.stdin.close()
        assert select.select([stderr], [], [], 30)[0] and stderr.read() == "" and process.poll() is None


@pytest.mark.parametrize("kind", ["own pipe", "pipe", "socket"])
def test_a_full_stderr_stops_nothing_and_gets_the_line_later(lab, kind):
    ours, theirs = stderr_of_kind(lab, kind)
    os.set_blocking(theirs, False)
    with contextlib.suppress(BlockingIOError):
        while os.write(theirs, b"\n" * 4096):
            pass
    os.set_blocking(theirs, True)
    with steady(lab, stderr=theirs) as process, open(ours) as stderr:
        os.close(theirs)
        await_blocks(process, 1)
        lab.report()
        lab.recording.unlink()
        wait_until(lambda: lab.loopspy("report", lab.recording).returncode == 0 and planted(lab.report()), "blocks")
        assert "was deleted" in next(line for line in stderr if line != "\n")
