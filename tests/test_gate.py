"""The limits, what `check` leaves out, and the runs that it refuses to pass. On synthetic recordings."""

import pytest

from gating import BROKEN, PASSED, UNJUDGED, check, expect_status, with_blocks, work
from recordings import Recording, js

LIMIT = ("--max-block", "100ms")


def test_a_failure_gives_the_limit_the_value_and_the_line(lab):
    output = check(lab, with_blocks((212, work()), (90, work("parse"))), *LIMIT, expect=BROKEN)
    for expected in ("--max-block 100 ms", "212 ms", "resize", "images.js:17", "node server.js"):
        assert expected in output
    assert "parse" not in output


def test_the_limit_itself_passes_and_a_hair_over_shows_its_digits(lab):
    check(lab, with_blocks((100, work())), *LIMIT, expect=PASSED)
    assert "100.200 ms" in check(lab, with_blocks((100.2, work())), *LIMIT, expect=BROKEN)


def test_the_total_names_the_findings_that_it_takes_to_break_it(lab):
    recording = with_blocks(*[(60, work())] * 5, (80, work("parse")))
    output = check(lab, recording, "--max-blocked", "300ms", expect=BROKEN)
    assert "380 ms" in output and "resize" in output and "parse" not in output
    check(lab, recording, "--max-blocked", "380ms", expect=PASSED)


def test_delay_is_weighted_by_time(lab):
    recording = with_blocks((300, work()))
    assert "images.js:17" in check(lab, recording, "--max-delay-p99", "100ms", expect=BROKEN)
    recording.iterations(recording.now, 60_000, [1])
    check(lab, recording, "--max-delay-p99", "100ms", expect=PASSED)


def test_a_delay_under_the_threshold_is_judged_from_the_iterations(lab):
    recording = Recording()
    recording.iterations(0, 1000, [15] * 40)
    assert "under the threshold" in check(lab, recording, "--max-delay-p99", "5ms", expect=BROKEN)


@pytest.mark.parametrize("limit", ["--max-block", "--max-blocked", "--max-delay-p99"])
@pytest.mark.parametrize("lost, words", [("runqueue", "without a core"), ("stopped", "time stopped")])
def test_lost_time_counts_only_with_wall(lab, limit, lost, words):
    recording = with_blocks()
    for _ in range(30):
        recording.block(400, [work()], time={"cpu": 10, lost: 390})
    assert words in check(lab, recording, limit, "100ms", expect=PASSED)
    check(lab, recording, limit, "100ms", "--wall", expect=BROKEN)


@pytest.mark.parametrize("when", ["startup", "shutdown"])
def test_startup_and_shutdown_count_only_when_included(lab, when):
    recording = with_blocks()
    recording.block(500, [work()], stage=when)
    assert f"{when}: 1 block of 500 ms" in check(lab, recording, *LIMIT, expect=PASSED)
    check(lab, recording, *LIMIT, "--include-startup", expect=BROKEN)


def test_workers_count_only_when_included_and_helpers_never(lab):
    recording = with_blocks()
    recording.block(500, [work()], loop=recording.loop(role="helper"))
    check(lab, recording, *LIMIT, "--include-workers", expect=PASSED)
    recording.block(500, [work()], loop=recording.loop(role="worker"))
    assert "worker threads" in check(lab, recording, *LIMIT, expect=PASSED)
    check(lab, recording, *LIMIT, "--include-workers", expect=BROKEN)


def test_warmup_leaves_out_the_blocks_that_ended_in_it(lab):
    recording = with_blocks()
    recording.block(300, [work()], start=1000)
    recording.iterations(1000, 5000, [1])
    assert "warm-up" in check(lab, recording, *LIMIT, "--warmup", "2s", expect=PASSED)
    check(lab, recording, *LIMIT, "--warmup", "1.1s", expect=BROKEN)


@pytest.mark.parametrize("name", ["node npm-cli.js", "node npm", "npm test", "node npx", "node npx-cli.js", "node yarn",
                                  "node yarn.js", "node yarn-4.1.0.cjs", "node pnpm.cjs", "pnpm", "node corepack.js",
                                  "node c8", "node nyc.js", "node eslint"])
def test_package_managers_and_tools_are_judged_only_by_name(lab, name):
    recording = with_blocks()
    recording.block(500, [work()], loop=recording.loop(recording.process(name, pid=7)))
    assert f"tools' own loops ({name})" in check(lab, recording, *LIMIT, expect=PASSED)
    check(lab, recording, *LIMIT, "--process", "node", expect=PASSED)
    check(lab, recording, *LIMIT, "--process", name, expect=BROKEN)
    check(lab, recording, *LIMIT, "--process", "7", expect=BROKEN)


@pytest.mark.parametrize("name", ["node npm-audit-server.js", "node yarn-shop.js", "python3 npm", "npmd"])
def test_a_program_with_a_similar_name_is_judged(lab, name):
    check(lab, with_blocks((500, work()), program=name), *LIMIT, expect=BROKEN)


def test_process_picks_what_is_judged(lab):
    recording = with_blocks()
    recording.block(500, [work()], loop=recording.loop(recording.process("node load.js")))
    assert "node load.js" in check(lab, recording, *LIMIT, "--process", "server", expect=PASSED)
    check(lab, recording, *LIMIT, "--process", "server", "--process", "load", expect=BROKEN)


def test_several_recordings_are_judged_together(lab):
    first = with_blocks((80, work())).save(lab.folder / "first.jsonl")
    check(lab, with_blocks((80, work())), "--max-blocked", "100ms", first, expect=BROKEN)


def test_blocks_without_detail_count(lab):
    dropped = with_blocks()
    dropped.iterations(1000, 2000, dropped=[30, 150, 40])
    assert "no allow rule can" in check(lab, dropped, *LIMIT, expect=BROKEN)
    assert "220 ms" in check(lab, dropped, "--max-blocked", "200ms", expect=BROKEN)
    check(lab, with_blocks((150,)), *LIMIT, expect=BROKEN)


def test_shed_blocks_count(lab):
    recording = with_blocks()
    shed = {"duration_ns": {"max": 50_000_000, "buckets": [[359, 20]]}, "time": {"cpu_ns": 1_000_000_000}}
    recording.block(60, [work()], shed=shed)
    assert "21 blocks" in check(lab, recording, "--max-blocked", "1s", expect=BROKEN)


@pytest.mark.parametrize("state", ["growing", "cut_off"])
def test_a_block_that_never_ended_counts_as_far_as_it_went(lab, state):
    recording = with_blocks()
    recording.block(50, [work()], state=state)
    assert "Cut off" in check(lab, recording, *LIMIT, expect=PASSED)
    recording.block(150, [work()], state=state)
    assert "never ended" in check(lab, recording, *LIMIT, expect=BROKEN)


def starved_pool(recording, process=0):
    pool = recording.pool(process=process)
    recording.jobs(0, {0: 500, 13: 480}, {"fs.open": [(480, 1)], "crypto.pbkdf2": [(0, 120)] * 16}, pool)
    recording.starvation(500, 480, [("crypto.pbkdf2", 16, 120, [js("hashAll", "/app/auth.js", 44)])],
                         [("fs.open", 1, 480, None)], pool)
    return recording


@pytest.mark.parametrize("limit, kept, broken", [("--max-queue-depth", 13, 12), ("--max-queue-wait", 480, 479)])
def test_limits_on_pools(lab, limit, kept, broken):
    recording = starved_pool(with_blocks())
    check(lab, recording, limit, kept, expect=PASSED)
    output = check(lab, recording, limit, broken, expect=BROKEN)
    assert str(kept) in output and "auth.js:44" in output


def test_a_package_managers_pool_is_left_out(lab):
    recording = with_blocks()
    npm = recording.process("node npm")
    recording.gap("a pool was missed", kind="pool", process="node npm")
    check(lab, starved_pool(recording, npm), "--max-queue-depth", "1", expect=PASSED)


@pytest.mark.parametrize("runtime, status", [("node", PASSED), ("python", PASSED), ("native", UNJUDGED)])
def test_no_pool_passes_only_where_one_would_have_been_seen(lab, runtime, status):
    check(lab, with_blocks(runtime=runtime), "--max-queue-wait", "1s", expect=status)


def test_a_pool_gap_concerns_only_limits_on_pools(lab):
    recording = with_blocks()
    recording.gap("files bypass the pool", remedy="Turn io_uring off.", kind="pool", process="node server.js")
    check(lab, recording, *LIMIT, expect=PASSED)
    assert "Turn io_uring off." in check(lab, recording, "--max-queue-depth", "9", expect=UNJUDGED)
    check(lab, recording, "--max-queue-depth", "9", "--process", "100", expect=UNJUDGED)


def test_a_pool_whose_waits_are_unknown_cannot_pass_a_limit_on_them(lab):
    recording = with_blocks(runtime="python")
    recording.jobs(0, {3: 500}, {}, recording.pool(kind="ThreadPoolExecutor", sampled=True))
    check(lab, recording, "--max-queue-depth", "9", expect=PASSED)
    check(lab, recording, "--max-queue-wait", "9s", expect=UNJUDGED)


def test_a_missed_loop_cannot_pass_unless_its_process_is_left_out(lab):
    recording = with_blocks()
    recording.gap("esbuild was not watched", "it is static", "Link it dynamically.", kind="loops", process="esbuild")
    output = check(lab, recording, *LIMIT, expect=UNJUDGED)
    assert "it is static" in output and "Link it dynamically." in output
    assert "esbuild" in check(lab, recording, *LIMIT, "--process", "server.js", expect=PASSED)


def test_missing_detail_is_said_but_passes(lab):
    recording = with_blocks()
    recording.gap("no stacks were taken")
    assert "no stacks were taken" in check(lab, recording, *LIMIT, expect=PASSED)


def only_a_worker():
    recording = Recording(runtime=None)
    recording.loop(recording.process("node server.js"), role="worker")
    return recording


@pytest.mark.parametrize("recording, flags, cause", [
    (Recording(runtime=None), [], "no event loop"),
    (only_a_worker(), [], "no event loop"),
    (with_blocks(program="node npm"), [], "but a package manager's"),
    (with_blocks(), ["--process", "sever"], "--process sever matches no"),
    (with_blocks(), ["--process", "server", "--process", "wroker"], "--process wroker matches no"),
    (with_blocks((500, work())), ["--warmup", "1m"], "warm-up"),
    (with_blocks((500, work())), ["--warmup", "1m", "--process", "server"], "warm-up"),
    (with_blocks(threshold=200), [], "LOOPSPY_THRESHOLD=100ms"),
    (with_blocks(), ["--max-blocked", "5ms"], "LOOPSPY_THRESHOLD=5ms"),
])
def test_what_was_not_measured_does_not_pass(lab, recording, flags, cause):
    output = check(lab, recording, *LIMIT, *flags, expect=UNJUDGED)
    assert cause in output and output.count("Not measured") == 1


def test_one_recording_without_a_judged_loop_spoils_several(lab):
    other = with_blocks(program="node npm").save(lab.folder / "other.jsonl")
    assert "other.jsonl" in check(lab, with_blocks(), *LIMIT, other, expect=UNJUDGED)


def test_a_recording_cut_anywhere_never_passes_and_a_broken_limit_stays_broken(lab):
    whole = with_blocks((150, work())).save(lab.recording).read_bytes()
    block_end = whole.index(b"\n", whole.index(b'"block"'))
    for size in [*range(0, block_end, 61), *range(block_end + 1, len(whole) - 2, 37)]:
        lab.recording.write_bytes(whole[:size])
        check(lab, lab.recording, *LIMIT, expect=BROKEN if size > block_end else UNJUDGED)
        check(lab, lab.recording, "--max-block", "1s", expect=UNJUDGED)


def test_a_damaged_line_does_not_pass(lab):
    text = with_blocks((150, work())).save(lab.recording).read_text()
    lab.recording.write_text(text.replace('{"type":"block"', '{"type:"block"'))
    check(lab, lab.recording, *LIMIT, expect=UNJUDGED)


@pytest.mark.parametrize("words, cause", [
    (["run.jsonl"], "needs a limit"),
    ([*LIMIT], "needs a recording"),
    ([*LIMIT, "missing.jsonl"], "missing.jsonl"),
    ([*LIMIT, "run.jsonl", "--", "true"], "not both"),
    ([*LIMIT, "--threshold", "5ms", "run.jsonl"], "--threshold"),
])
def test_check_never_guesses(lab, words, cause):
    with_blocks().save(lab.recording)
    assert cause in expect_status(lab.loopspy("check", *words), UNJUDGED)


def test_a_recording_that_is_given_twice_counts_once(lab):
    lab.run("node", "-e", "setTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100), 20)")
    blocked_ms = lab.report()["summary"]["blocked_ms"]
    (lab.folder / "copy.jsonl").write_bytes(lab.recording.read_bytes())
    paths = (lab.recording, "./run.jsonl", "copy.jsonl")
    assert lab.report(*paths)["summary"]["blocked_ms"] == blocked_ms
    assert "counted once" in check(lab, lab.recording, "--max-blocked", f"{blocked_ms + 1:.0f}", *paths, expect=PASSED)


def test_a_command_without_its_divider_is_told_so(lab):
    result = lab.loopspy("check", "--max-block", "100ms", "node", "--test")
    assert result.returncode == UNJUDGED and "put '--' before it" in result.stderr
