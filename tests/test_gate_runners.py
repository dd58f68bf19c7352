"""How `check` divides a test runner's long iteration. On synthetic recordings."""

import pytest

from gating import BROKEN, PASSED, UNJUDGED, check, with_blocks
from recordings import js, sample

LIMIT = ("--max-block", "100ms")


def package(function, path):
    return js(function, f"/app/node_modules/{path}", origin="dependency")


CALL = package("callAsyncCircusFn", "jest-circus/build/utils.js")
REPORT = package("dispatch", "jest-circus/build/state.js")
REQUIRE = package("requireModule", "jest-runtime/build/index.js")
TRANSFORM = [package("parse", "@babel/parser/lib/index.js"), package("transform", "@jest/transform/build/index.js")]
APP = js("resize", "/app/images.js", 17)
TEST = js("(anonymous)", "/app/images.test.js", 5, fingerprint=1)
OTHER_TEST = js("(anonymous)", "/app/images.test.js", 9, fingerprint=2)


def run_of(*spans, step=2.5):
    """One block of Jest's, from (duration, stack, callbacks before it)."""
    samples = [sample(stack, weight=duration, count=max(round(duration / step), 1), callbacks=callbacks)
               for duration, stack, callbacks in spans]
    return with_blocks((sum(span[0] for span in spans), *samples), program="node jest")


@pytest.mark.parametrize("stack", [
    [APP, REQUIRE, TEST, REQUIRE], [*TRANSFORM, REQUIRE, TEST, CALL], TRANSFORM[:1], [REPORT], [REPORT, CALL],
    [APP, package("runModule", "vite-node/dist/client.mjs")],
], ids=["loading", "compiling in a test", "a cut stack", "the runner", "the runner after a test", "Vitest's loading"])
def test_the_runners_work_is_left_out(lab, stack):
    assert "test runner" in check(lab, run_of((900, stack, 0)), *LIMIT, expect=PASSED)
    check(lab, lab.recording, *LIMIT, "--include-startup", expect=BROKEN)


@pytest.mark.parametrize("stack", [
    [APP, TEST, CALL], [APP, TEST, CALL, REQUIRE], [APP], [package("hash", "bcryptjs/index.js")],
    [APP, REQUIRE, APP, TEST, CALL], [TRANSFORM[0], APP, TEST, CALL], None,
], ids=["a test", "a test run while loading", "after an await", "a dependency", "a lazy require", "its own compiler",
        "no stack"])
def test_the_work_of_a_test_counts(lab, stack):
    assert "150 ms" in check(lab, run_of((300, [APP, REQUIRE], 0), (150, stack, 1)), *LIMIT, expect=BROKEN)


def test_a_server_gets_no_excuse_for_loading(lab):
    loader = js("evaluate", "node:internal/modules/esm/module_job", origin="runtime")
    check(lab, with_blocks((150, sample([APP, loader]))), *LIMIT, expect=BROKEN)


@pytest.mark.parametrize("spans, status", [
    ([(60, [APP, TEST], 0), (60, [APP, OTHER_TEST], 0)], PASSED),
    ([(60, [APP], 0), (2, [REPORT], 1), (60, [APP], 1)], PASSED),
    ([(2, [APP, TEST, CALL], 1)] * 100, PASSED),
    ([(60, [APP], 70), (60, [APP], 73)], PASSED),
    ([(5, [APP], 8)] * 100, PASSED),
    ([(20, [APP], 2)] * 10, BROKEN),
    ([(2.5, [APP], 25)] * 60, BROKEN),
    ([(5, [APP], 10 + number % 9) for number in range(40)], BROKEN),
    ([(60, [APP, TEST, CALL], 0), (9, [*TRANSFORM, REQUIRE, TEST, CALL], 0), (60, [APP, TEST, CALL], 0)], BROKEN),
], ids=["two tests", "the runner between", "one test called often", "long async tests", "short async tests",
        "awaits in one test", "a chain", "a chain on a busy machine", "compiling in the middle"])
def test_each_test_is_judged_apart(lab, spans, status):
    check(lab, run_of(*spans), *LIMIT, expect=status)


@pytest.mark.parametrize("pieces, status", [
    ([([APP], 1), ([APP], 1), ([APP], 1)], BROKEN), ([([APP], 1), ([APP], None), ([APP], 1)], BROKEN),
    ([([APP, TEST], 1), ([APP, OTHER_TEST], 1), ([APP, TEST], 1)], BROKEN),
    ([([APP], 1), ([REPORT], None), ([APP], 1), ([APP], 1)], BROKEN),
    ([([APP], 1), ([APP], 2), ([APP], 3)], PASSED), ([([APP], 1), ([APP], None), ([APP], None)], PASSED),
    ([([APP], 1), ([APP, TEST, CALL], None), ([APP, TEST, CALL], None), ([APP], 1)], PASSED),
], ids=["one call", "not always seen", "helpers in the test's file", "a mock", "three calls", "seen once", "subtests"])
def test_one_async_call_is_not_divided(lab, pieces, status):
    samples = [sample(stack, count=16, callbacks=20, task=task) for stack, task in pieces]
    check(lab, with_blocks((40 * len(samples), *samples), program="node jest"), *LIMIT, expect=status)


NODE_TEST = js("postRun", "node:internal/test_runner/test", origin="runtime")


@pytest.mark.parametrize("runners, timers, status", [
    ([REPORT], [1, 1, 1], BROKEN), ([REPORT], [1, 2, 3], PASSED), ([REPORT], [None] * 3, PASSED),
    ([NODE_TEST], [1, 1, 1], PASSED), ([REPORT, NODE_TEST], [1, 1, 1], PASSED),
], ids=["no timer started", "a timer each", "not known", "node:test", "node:test with Jest's mocks"])
def test_a_runners_timers_tell_where_tests_begin(lab, runners, timers, status):
    samples = [*(sample([runner]) for runner in runners),
               *(sample([APP], weight=40, count=16, callbacks=20, timer=timer) for timer in timers)]
    output = check(lab, with_blocks((120 + len(runners), *samples)), *LIMIT, expect=status)
    assert ("seemed to be several tests: 1 block of 120 ms" in output) == (NODE_TEST in runners)


@pytest.mark.parametrize("second_timer, status", [(1, BROKEN), (2, PASSED)])
def test_two_functions_of_a_test_file_are_two_tests_only_with_a_timer_between(lab, second_timer, status):
    samples = [sample([APP, function], count=24, callbacks=1, timer=timer)
               for function, timer in ((TEST, 1), (OTHER_TEST, second_timer))]
    check(lab, with_blocks((120, *samples), program="node jest"), *LIMIT, expect=status)


def test_samples_too_sparse_to_find_a_test_do_not_pass(lab):
    recording = run_of((9000, [APP, REQUIRE], 0), step=250)
    assert "LOOPSPY_INTERVAL=2.5ms" in check(lab, recording, *LIMIT, expect=UNJUDGED)


def test_a_saved_baseline_knows_a_slow_test_that_loading_outweighs(lab):
    def suite(test_ms):
        return run_of((900, [REPORT], 0), (test_ms, [APP, TEST, CALL], 1))

    check(lab, suite(150), *LIMIT, "--save-baseline", "main.json", expect=BROKEN)
    check(lab, suite(160), *LIMIT, "--baseline", "main.json", expect=PASSED)
    check(lab, suite(300), *LIMIT, "--baseline", "main.json", expect=BROKEN)


@pytest.mark.parametrize("test_cpu, status", [(150, BROKEN), (50, PASSED)])
def test_a_spell_without_a_core_is_taken_from_the_part_that_had_it(lab, test_cpu, status):
    recording = with_blocks(program="node jest")
    test_ms = 150 if status == BROKEN else 900
    samples = [sample([REPORT], 1200 - test_ms, count=300, cpu=400 - test_cpu),
               sample([APP, TEST, CALL], test_ms, count=60, cpu=test_cpu)]
    recording.block(1200, samples, time={"cpu": 400, "runqueue": 800})
    assert f"block is {test_cpu} ms" in check(lab, recording, *LIMIT, expect=status)


def test_a_sleep_shares_its_waiting_with_no_read_from_the_cache(lab):
    recording = with_blocks(program="node jest")
    samples = [sample([APP, REQUIRE], 600, count=240, cause="file_io", cpu=400),
               sample([APP, TEST, CALL], 150, count=60, cause="lock", callbacks=1)]
    recording.block(750, samples, time={"cpu": 400, "wait": 150, "runqueue": 200})
    assert "150 ms" in check(lab, recording, *LIMIT, expect=BROKEN)


AVA_CALL = package("callFn", "ava/lib/test.js")
MESSAGE = js("exports.emitMessage", "node:internal/per_context/messageport", origin="runtime")


@pytest.mark.parametrize("program, stack, status", [
    ("node ava", [APP, TEST, AVA_CALL], BROKEN), ("node cli.mjs", [APP, TEST, AVA_CALL], BROKEN),
    ("node vitest", [APP, TEST, package("runTest", "@vitest/runner/dist/index.js")], BROKEN),
    ("node vitest", [APP], BROKEN), ("node vitest", [APP, MESSAGE], PASSED), ("node mocha", [APP], PASSED),
    ("node ava", [APP, js("require", "node:internal/modules/helpers", origin="runtime"), package("run", "ava/a.js")],
     PASSED),
    ("node build.js", [APP, package("execMethod", "jest-worker/build/threadChild.js")], PASSED),
], ids=["AVA", "AVA by its frames", "Vitest", "after an await", "a test's own worker", "a runner without workers",
        "loading", "a build's workers"])
def test_tests_in_a_runners_worker_threads_are_judged(lab, program, stack, status):
    recording = with_blocks(program=program)
    worker = recording.loop(role="worker")
    recording.block(200, [sample(stack, count=80)], loop=worker)
    recording.loop(role="worker", id=worker)
    check(lab, recording, *LIMIT, expect=status)
