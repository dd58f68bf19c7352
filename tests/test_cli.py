"""The command line: help, bad usage, and how `report` finds its input and writes its output."""

import json
import os
import pty
import re
import shlex
import subprocess

import pytest

from gating import expect_status, with_blocks, work
from recordings import busy_server

COMMANDS = ["run", "report", "check", "diff", "doctor"]


def flags_in_help(lab, command):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", lab.loopspy(command, "--help").stdout, re.MULTILINE))


def complete(lab, *words):
    script = f"""{lab.loopspy("completion").stdout}
        COMP_WORDS=(loopspy {shlex.join(words)}); COMP_CWORD={len(words)}; _loopspy; echo "${{COMPREPLY[@]}}" """
    return set(lab.run("bash", "-c", script, watched=False).stdout.split())


def test_version_and_overview(lab):
    assert re.fullmatch(r"loopspy \d+\.\d+\.\d+\n", expect_status(lab.loopspy("--version"), 0))
    overview = expect_status(lab.loopspy("--help"), 0)
    assert re.findall(r"^  (\w+)  ", overview, re.MULTILINE) == COMMANDS
    assert overview.index("Examples:") < overview.index("Commands:")
    assert lab.loopspy().stderr == overview


@pytest.mark.parametrize("command", COMMANDS[:-1])
def test_help_the_man_page_and_completion_agree(lab, command):
    text = expect_status(lab.loopspy(command, "--help"), 0)
    assert text.startswith(f"Examples:\n  loopspy {command}") and text == lab.loopspy("help", command).stdout
    page = subprocess.run(["groff", "-man", "-Tascii", "-ww", "-P-cbu"], input=lab.loopspy("man").stdout, text=True,
                          capture_output=True, check=True)
    assert page.stderr == ""
    section = re.search(rf"^   {command}\n((?:\n|    .*\n)*)", page.stdout, re.MULTILINE)[1]
    flags = flags_in_help(lab, command)
    assert len(flags) > 3 and flags == complete(lab, command, "--")
    assert [flag for flag in flags if flag not in section] == ["--help"]


def test_completion_offers_commands_and_choices(lab):
    assert complete(lab, "r") == {"run", "report"}
    assert complete(lab, "report", "--format", "p") == {"pprof", "prometheus"}
    assert complete(lab, "run", "--", "node", "--") == set()


@pytest.mark.parametrize("words, named", [
    ("frobnicate", "'frobnicate'"),
    ("report --max-block 1s", "'--max-block'"),
    ("report --format pdf", "--format: 'pdf' is not one of text, json"),
    ("report --top 0", "--top: '0'"),
    ("report --since noon", "--since: 'noon'"),
    ("report --debug-dir nowhere", "--debug-dir: 'nowhere'"),
    ("report -o", "--output needs a value"),
    ("check --max-block -- true", "--max-block needs a value"),
    ("check --max-block=-5ms x", "--max-block: '-5ms'"),
    ("check --max-block 100mss x", "--max-block: '100mss'"),
    ("check --max-queue-depth 1.5 x", "--max-queue-depth: '1.5'"),
    ("check --tolerance much x", "--tolerance: 'much'"),
    ("check --wall=maybe x", "--wall: 'maybe'"),
    ("check --max-block 1s --", "a command must follow"),
    ("run --threshold 500us -- true", "--threshold: '500us' is too small: the least is 1ms"),
    ("run --max-size 1KB -- true", "--max-size: '1KB'"),
    ("run --announce loudly -- true", "--announce: 'loudly'"),
    ("run", "needs a command"),
    ("diff one", "needs two"),
])
def test_bad_usage_exits_2_and_names_the_cause(lab, words, named):
    result = lab.loopspy(*words.split())
    assert (result.returncode, result.stdout) == (2, "") and named in result.stderr


@pytest.mark.parametrize("command", ["run", "check --max-block 1s"])
@pytest.mark.parametrize("variable", ["THRESHOLD", "ANNOUNCE", "MAX_SIZE", "PTRACE", "FOLLOW"])
def test_a_bad_variable_exits_2_before_the_command_runs(lab, command, variable):
    result = lab.loopspy(*command.split(), "--", "touch", "ran", env={f"LOOPSPY_{variable}": "wrong"})
    assert f"LOOPSPY_{variable}: 'wrong'" in expect_status(result, 2) and os.listdir(lab.folder) == []


def test_report_takes_the_newest_recording_and_says_which(lab):
    assert "no recording in this folder" in expect_status(lab.loopspy("report"), 2)
    for age, name in enumerate(["notes.jsonl", "b.rec", "a.jsonl", "c.jsonl"]):
        with_blocks((100, work(f"in_{name[0]}"))).save(lab.folder / name)
        os.utime(lab.folder / name, (0, 1000 - age))
    (lab.folder / "notes.jsonl").write_text('{"note": 1}\n')
    os.mkfifo(lab.folder / "pipe")
    result = lab.loopspy("report")
    assert "b.rec" in result.stderr and "in_b" in result.stdout


def test_report_reads_a_pipe(lab):
    with_blocks((100, work())).save(lab.recording)
    assert "resize" in expect_status(lab.run("sh", "-c", f"cat run.jsonl | {lab.command} report -", watched=False), 0)


def test_a_long_read_shows_progress_on_a_terminal_only(lab):
    assert busy_server(5000).save(lab.recording).stat().st_size > 1_500_000
    line = ("sh", "-c", f"(head -c 200000; sleep 0.4; cat) <run.jsonl | {lab.command} report -")
    assert lab.run(*line, watched=False).stderr == ""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        lab.run(*line, watched=False, stderr=terminal)
        terminal.write(b"$")
        terminal.flush()
        shown = b""
        while not shown.endswith(b"$"):
            shown += screen.read(4096)
    assert re.fullmatch(rb"(\rloopspy: reading)+\r\x1b\[K\$", shown)


@pytest.mark.parametrize("flags, start", [("-o r.json", b"{"), ("-o new/R.HTML", b"<!"), ("-o r.odd", b"node"),
                                          ("-o r.html --format JSON", b"{"), ("-o r.pprof", b"\x1f\x8b")])
def test_the_extension_implies_the_format(lab, flags, start):
    assert expect_status(lab.loopspy("report", with_blocks().save(lab.recording), *flags.split()), 0) == ""
    assert (lab.folder / flags.split()[1]).read_bytes().startswith(start)


@pytest.mark.parametrize("path", ["run.jsonl", "link.json", "other.jsonl"])
def test_a_recording_is_never_overwritten(lab, path):
    content = with_blocks().save(lab.recording).read_bytes()
    with_blocks().save(lab.folder / "other.jsonl").chmod(0o666)
    lab.recording.chmod(0o666)
    (lab.folder / "link.json").symlink_to("run.jsonl")
    assert "is a recording" in expect_status(lab.loopspy("report", "run.jsonl", "-o", path), 2)
    assert (lab.folder / path).read_bytes() == content


def test_a_failed_read_leaves_the_old_report(lab):
    (lab.folder / "r.json").write_text("old")
    (lab.folder / "r.json").chmod(0o666)
    assert "missing.jsonl" in expect_status(lab.loopspy("report", "missing.jsonl", "-o", "r.json"), 2)
    assert (lab.folder / "r.json").read_text() == "old"


@pytest.mark.parametrize("line", ["{} -o /dev/full", "{} >/dev/full", "{} -o /proc/r.txt", "ulimit -f 0; {} -o r.txt"])
def test_a_write_error_is_an_error(lab, line):
    with_blocks((100, work())).save(lab.recording)
    result = lab.run("sh", "-c", line.format(f"{lab.command} report run.jsonl"), watched=False)
    assert "cannot write" in expect_status(result, 2)


def test_report_selects_by_time_process_and_rank(lab):
    recording = with_blocks()
    recording.block(300, [work("early")], start=1000)
    recording.block(200, [work("late")], start=5000)
    recording.block(100, [work("other")], start=3000, loop=recording.loop(recording.process("node worker.js")))
    recording.save(lab.recording)

    def culprits(*flags):
        report = json.loads(expect_status(lab.loopspy("report", "run.jsonl", "-fjson", *flags, env={"TZ": "UTC"}), 0))
        return [finding["culprit"]["function"] for finding in report["findings"]]

    assert culprits("--since", "2s") == ["late", "other"]
    assert culprits("--since", "08:00:02", "--until=2027-01-15T08:00:04Z") == ["other"]
    assert culprits("--process", "worker") == ["other"]
    assert culprits("--top", "1") == ["early"]
    in_full = lab.loopspy("report", "run.jsonl", "--finding", "2").stdout
    assert "late" in in_full and "early" not in in_full
    for flags in ("--finding 9", "--finding 1 -f json", "--process nobody", "--since 1h", "--since 4s --until 2s"):
        assert flags.split()[0] in expect_status(lab.loopspy("report", "run.jsonl", *flags.split()), 2)
