"""Nothing is lost and nothing runs away, whatever happens to the recorder, the host or the disk."""

import contextlib
import os
import random
import re
import resource
import select
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import truths, wait_until
from planted import assert_found, built

KEEN = {"LOOPSPY_THRESHOLD": "1ms"}


@contextlib.contextmanager
def session(lab, *command, **options):
    """Yields the program, which has not begun, its recorder's pid and the recorder's address."""
    script = 'echo "$LOOPSPY_SESSION"; read go; exec "$@"'
    with lab.start("sh", "-c", script, "sh", *command, stdin=subprocess.PIPE, **options) as process:
        address, *_, recorder = (int(field, 16) for field in process.stdout.readline().split("-"))
        lab.report()
        yield process, recorder, f"\0loopspy-{address}"


def begin(process):
    process.stdin.write("go\n")
    process.stdin.flush()


def status(pid, field):
    return re.search(rf"^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]


@pytest.mark.parametrize("seed", range(6))
def test_the_host_outlives_a_killed_recorder(lab, seed):
    with session(lab, built(lab, "raw"), "60*spin_then_nap:6", env=KEEN) as (process, recorder, _):
        begin(process)
        time.sleep(random.Random(seed).uniform(0.1, 0.4))
        os.kill(recorder, signal.SIGKILL)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, len(truths(stdout))) == (0, 60)
    assert stderr.count("\n") == 1 and "the recorder has gone" in stderr
    assert lab.loopspy("check", "--max-block", "1m", lab.recording).returncode == 2


def test_children_say_nothing_of_a_recorder_that_has_gone(lab):
    source = """const say = (text) => require('fs').writeSync(1, text + '\\n');
    setTimeout(() => say('looping'), 10);
    process.stdin.on('end', () => setTimeout(() => {
      const command = process.execPath + ' -e "setTimeout(console.log, 10, 1)" 2>&1';
      say(JSON.stringify(require('child_process').execSync(command, { encoding: 'utf8' })));
    }, 100)).resume();"""
    with session(lab, "node", "-e", source) as (process, recorder, _):
        begin(process)
        process.stdout.readline()
        wait_until(lambda: lab.report()["loops"], "the loop")
        pidfd = os.pidfd_open(recorder)
        os.kill(recorder, signal.SIGKILL)
        select.select([pidfd], [], [])
        os.close(pidfd)
        stdout, stderr = process.communicate(timeout=60)
    assert stdout == '"1\\n"\n' and stderr.count("the recorder has gone") == 1


def test_a_child_with_the_session_of_an_earlier_run_joins_this_one(lab):
    with session(lab, "true") as (process, recorder, _):
        pidfd = os.pidfd_open(recorder)
        earlier = Path(f"/proc/{recorder}/environ").read_text().split("LOOPSPY_SESSION=")[1].split("\0")[0]
        begin(process)
        select.select([pidfd], [], [])
        os.close(pidfd)
    assert_found(*lab.record("env", f"LOOPSPY_SESSION={earlier}", built(lab, "raw"), "nap:100"))


def test_a_recording_that_is_copied_and_emptied_goes_on_and_merges_with_its_copy(lab):
    copy = lab.folder / "run.jsonl.1"
    with lab.start(lab.app("hosts/crowd"), "threads", 2, 1, 3, 30000, stdin=subprocess.PIPE) as process:
        wait_until(lambda: lab.recording.exists() and len(lab.report()["blocks"]) >= 3, "the first wave")
        shutil.copy(lab.recording, copy)
        copy.chmod(0o644)
        os.truncate(lab.recording, 0)
        wait_until(lambda: lab.loopspy("report", copy).returncode == 0 and lab.recording.stat().st_size, "a new start")
        process.communicate("\n\n")
    assert (len(lab.report().own_blocks()), len(lab.report(copy, lab.recording).own_blocks())) == (3, 6)
    assert lab.loopspy("check", "--max-block", "1m", lab.recording).returncode == 2


def test_the_recorder_keeps_no_folder_busy(lab):
    with session(lab, "true") as (_, recorder, _):
        wait_until(lambda: os.readlink(f"/proc/{recorder}/cwd") == "/", "the recorder to leave the folder")


def test_a_recorder_that_is_stopped_while_it_holds_the_host_lets_go(lab):
    with session(lab, built(lab, "raw"), "100000*spin:4", env=KEEN) as (process, recorder, _):
        def catch_it_holding():
            for _ in range(200):
                os.kill(recorder, signal.SIGSTOP)
                while status(recorder, "State") != "T":
                    os.sched_yield()
                if status(process.pid, "State") == "t":
                    return True
                os.kill(recorder, signal.SIGCONT)
                time.sleep(random.uniform(0, 0.0005))

        random.seed(1)
        begin(process)
        wait_until(catch_it_holding, "a stop")
        wait_until(lambda: status(process.pid, "TracerPid") == "0", "the host's release")
        assert process.poll() is None and status(process.pid, "State") in "RS"


def test_blocks_that_overflow_the_ring_of_a_stopped_recorder_still_count(lab):
    command = [lab.app("hosts/crowd"), "threads", 2, 1, 1500, 1100]
    with session(lab, "sh", "-c", 'exec "$@"', "sh", *command, env=KEEN) as (process, recorder, _):
        os.kill(recorder, signal.SIGSTOP)
        try:
            begin(process)
            assert len(process.stdout.readline()) == 1501
        finally:
            os.kill(recorder, signal.SIGCONT)
        process.kill()
        process.wait()
    report = lab.report()
    assert report["summary"]["block_count"] in (1500, 1501)  # the last stretch, too, may be slow
    assert lab.loopspy("check", "--max-block", "1ms", lab.recording).returncode == 1


@pytest.mark.parametrize("seed", range(6))
def test_every_block_that_ended_before_a_kill_is_recorded(lab, seed):
    with lab.start(lab.app("hosts/crowd"), "threads", 1, 1, 100000, 2000, env=KEEN) as process:
        ended = len(process.stdout.read(1))
        time.sleep(random.Random(seed).uniform(0, 0.3))
        process.kill()
        ended += len(process.communicate()[0])
    report = lab.report()
    assert ended <= sum(block["ended"] for block in report.blocks()) <= ended + 1
    assert "the recording is incomplete" not in [gap["what"] for gap in report["gaps"]]


def test_a_missing_recorder_costs_one_line(lab):
    alone = shutil.copy(lab.library, lab.folder / "libloopspy.so")
    result = lab.run(built(lab, "raw"), "nap:30", env={"LD_PRELOAD": alone})
    assert result.returncode == 0 and truths(result.stdout)
    assert result.stderr.count("\n") == 1 and "nothing is being recorded" in result.stderr


@pytest.mark.parametrize("limit", [0, 1000, 100_000])
def test_a_file_size_limit_never_reaches_the_host(lab, limit):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    result = lab.run(built(lab, "raw"), "nap:30", preexec_fn=restrict)
    assert result.returncode == 0 and truths(result.stdout)
    assert lab.loopspy("check", "--max-block", "1m", lab.recording).returncode == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to mount a small disk")
def test_a_full_disk_never_reaches_the_host(lab):
    lab.user = {}
    (lab.folder / "disk").mkdir()
    script = f"""mount -t tmpfs -o size=8k none disk || exit 77
        LOOPSPY_OUTPUT=disk/r.jsonl LD_PRELOAD={lab.library} {built(lab, "raw")} '200*nap:2' || exit 9
        {lab.command} check --max-block 1m disk/r.jsonl"""
    result = lab.run("unshare", "--mount", "sh", "-c", script, watched=False, env=KEEN)
    if result.returncode == 77 or "unshare failed" in result.stderr:
        pytest.skip("cannot mount here")
    assert (result.returncode, len(truths(result.stdout))) == (2, 200)


@pytest.mark.parametrize("closing", ["2>&-", "<&- 2>&-"])
def test_a_closed_stderr_never_reaches_the_host(lab, closing):
    script = f"LD_PRELOAD={lab.library} exec {built(lab, 'raw')} nap:100 {closing}"
    env = {"LD_PRELOAD": None, "LOOPSPY_ANNOUNCE": "always", "LOOPSPY_THRESHOLD": "soon"}
    assert_found(*lab.record("sh", "-c", script, env=env))


def test_a_stderr_that_nobody_reads_never_reaches_the_host(lab):
    read_end, write_end = os.pipe()
    os.close(read_end)
    env = {"LOOPSPY_ANNOUNCE": "always", "LOOPSPY_THRESHOLD": "soon"}
    assert_found(*lab.record(built(lab, "raw"), "nap:100", stderr=write_end, env=env))
    os.close(write_end)


def test_a_bad_threshold_is_named_and_the_default_taken(lab):
    result = lab.run(built(lab, "raw"), env={"LOOPSPY_THRESHOLD": "10 parsecs"})
    assert "LOOPSPY_THRESHOLD=10 parsecs" in result.stderr
    assert lab.report()["summary"]["threshold_ms"] == 20


def test_canaries_appear_in_no_recording_and_no_report(lab):
    inline = """const canary = 'CANARY_inline';
      setTimeout(() => {
        require('child_process').execSync('PASSWORD=CANARY_shell sleep 0.1 # CANARY_comment');
        require('fs').existsSync(process.env.TOKEN);
        require('fs').writeFileSync('out', 'CANARY_payload'.repeat(3e6));
        new Function("/* CANARY_eval */ for (const end = Date.now() + 100; Date.now() < end;);")();
        import('data:text/javascript,/*CANARY_data*/for (const end = Date.now() + 100; Date.now() < end;);');
      }, 20)"""
    python = "import asyncio, time\nasync def main(): time.sleep(0.1) # CANARY_python\nasyncio.run(main())"
    script = 'node -e "$1" -- --token=CANARY_option CANARY_argument; python3 -c "$2" CANARY_argument # CANARY_script'
    report, _ = lab.record("sh", "-c", script, "sh", inline, python, env={"TOKEN": "CANARY_environment"})
    assert {loop["runtime"] for loop in report["loops"]} == {"node", "python"} and report.own_blocks()
    formats = ["text", "json", "html", "markdown", "folded", "trace", "prometheus"]
    outputs = [lab.loopspy("report", "--format", name, lab.recording).stdout for name in formats]
    assert all(outputs) and "CANARY" not in lab.recording.read_text() + "".join(outputs)


def footprint(recorder):
    return int(status(recorder, "RssAnon")), len(os.listdir(f"/proc/{recorder}/fd"))


def run_crowd(lab, kind, waves, size, blocks, block_us):
    """Returns the recorder's memory in KB and its fds, after each wave."""
    footprints = []
    # The first stack and the first clean-up load an unwinder, libc's names and a disassembler, once. Blocks as short
    # as the crowd's are seldom sampled, and would leave that to any wave.
    warm_up = f"{built(lab, 'raw')} compute:100 && {built(lab, 'endings')} serve_then_clean_up dawdle"
    crowd = [lab.app("hosts/crowd"), kind, waves, size, blocks, block_us]
    with session(lab, "sh", "-c", f'({warm_up}) >/dev/null && exec "$@"', "sh", *crowd, env=KEEN) as (
            process, recorder, _):
        begin(process)
        for _ in range(waves):
            assert len(process.stdout.readline()) == size * blocks + 1
            lab.loopspy("report", "--top", "1", lab.recording)
            footprints.append(footprint(recorder))
            begin(process)
        process.wait()
    return footprints


def assert_flat(lab, footprints):
    (early_kb, early_fds), (last_kb, last_fds) = footprints[len(footprints) // 2 - 1], footprints[-1]
    assert last_fds <= early_fds + 2, footprints
    if not lab.is_sanitized():  # ASan keeps what was freed
        assert last_kb <= early_kb + 2048, footprints


def stress(*values):
    return pytest.param(*values, marks=pytest.mark.stress)


@pytest.mark.parametrize("kind, waves, size, blocks", [
    ("threads", 4, 256, 4), ("processes", 6, 100, 1), ("threads", 6, 16, 200),
    stress("threads", 40, 250, 1), stress("processes", 100, 100, 1), stress("threads", 10, 16, 6250),
])
def test_memory_and_fds_stay_flat(lab, kind, waves, size, blocks):
    assert_flat(lab, run_crowd(lab, kind, waves, size, blocks, 1100))
    summary = lab.loopspy("report", "--format", "prometheus", lab.recording).stdout
    counted = sum(float(line.split()[-1]) for line in summary.splitlines()
                  if line.startswith("loopspy_blocks_total") and "crowd" in line)
    assert counted >= waves * size * blocks


GENERATES_FOR_EVER = """const vm = require('vm'), cell = new Int32Array(new SharedArrayBuffer(4));
let count = 0;
function generate() {
  let work = () => Atomics.wait(cell, 0, 0, 8);
  for (let i = 0; i < 200; i++)
    work = vm.runInThisContext('(inner) => () => inner() + 1', { filename: `/${count++}`.padEnd(1000, 'x') })(work);
  setTimeout(work, 1);
  setTimeout(count % 100000 ? generate : () => console.log(count), 5);
}
process.stdin.on('data', generate);
generate();"""


@pytest.mark.stress
def test_code_that_is_generated_for_ever_does_not_grow_the_recorder_for_ever(lab):
    sizes_kb = []
    with session(lab, "node", "-e", GENERATES_FOR_EVER, env=KEEN | {"LOOPSPY_INTERVAL": "2ms"}) as (node, recorder, _):
        for _ in range(8):
            begin(node)
            node.stdout.readline()
            sizes_kb.append(footprint(recorder)[0])
    assert sizes_kb[-1] < sizes_kb[-3] + 8192, sizes_kb  # without a limit, each wave adds 35 MB
    assert any("has no names" in gap["what"] for gap in lab.report("--top", "1", lab.recording)["gaps"])


@pytest.mark.parametrize("seconds", [3, stress(600)])
def test_garbage_in_shared_memory_harms_nobody(lab, seconds):
    secret_program = shutil.copy(built(lab, "raw"), lab.folder / "bystander-program")
    with lab.start("nice", secret_program, "hang", watched=False) as bystander:
        script = f"{lab.app('hosts/vandal')} 1 {seconds} {bystander.pid} && exec {built(lab, 'raw')} nap:2000"
        with lab.start("sh", "-c", script, env=KEEN) as process:
            while process.poll() is None:
                assert status(bystander.pid, "TracerPid") == "0"
                time.sleep(0.002)
        assert process.returncode == 0
        switches = status(bystander.pid, "voluntary_ctxt_switches")
    report = lab.report()
    assert int(switches) < 100  # each stop would add one
    assert "the recording is incomplete" not in [gap["what"] for gap in report["gaps"]]
    assert "nap" in [finding["culprit"]["function"] for finding in report["findings"] if finding["culprit"]]
    assert "bystander-program" not in lab.recording.read_text()


def test_strangers_are_turned_away(lab):
    noise = random.Random(1)
    with session(lab, built(lab, "raw"), "nap:100") as (process, _, address), contextlib.ExitStack() as strangers:
        for count in range(600):
            stranger = strangers.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            stranger.connect(address)
            if count % 2:
                # A message's size and a small type, with the wrong secret; then anything.
                message = noise.randbytes(8) + bytes([count // 2 % 10, 0, 0, 0]) + noise.randbytes(140)
                socket.send_fds(stranger, [message if count < 300 else noise.randbytes(count)], [0] * (count % 5))
        begin(process)
        stdout, _ = process.communicate()
    report = lab.report()
    assert_found(report, truths(stdout))
    assert report["gaps"] == [] and len(report["loops"]) == 1
