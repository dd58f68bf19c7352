"""The report's numbers, its filters and merging, against the values that synthetic recordings were made from."""

import bisect
import itertools
import math
import random

import pytest

from harness import Report
from recordings import STARTED_UNIX_S, Recording, busy_server, js, sample

HASH_ALL = [js("hashAll", "/app/auth.js", 44)]


def delays_at_even_instants(durations, observed):
    ends = list(itertools.accumulate(durations))
    instants = (observed * (step + 0.5) / 100_000 for step in range(100_000))
    return sorted(ends[bisect.bisect(ends, instant)] - instant if instant < ends[-1] else 0 for instant in instants)


@pytest.mark.parametrize("seed", range(4))
def test_percentiles_match_a_brute_force_count(lab, seed):
    rng = random.Random(seed)
    short = [min(rng.lognormvariate(-1, 1.5), 19) for _ in range(5000)]
    long = [20 + rng.expovariate(1 / 150) for _ in range(rng.randint(1, 60))]
    observed = sum(short + long) * rng.uniform(1.1, 1.8)
    recording = Recording()
    recording.iterations(0, observed, short)
    for duration in long:
        recording.block(duration, start=1)
    [loop] = lab.report(recording.save(lab.recording))["loops"]
    assert loop["iterations"] == len(short + long)
    assert loop["utilization"] == pytest.approx(sum(short + long) / observed, abs=1e-4)
    delays, ordered = delays_at_even_instants(short + long, observed), sorted(short + long)
    for name, quantile in (("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p999", 0.999), ("max", 1)):
        rank = math.ceil(quantile * len(ordered)) - 1
        assert loop["iteration_ms"][name] == pytest.approx(ordered[rank], rel=0.04)
        assert loop["delay_ms"][name] == pytest.approx(delays[round(quantile * 99_999)], rel=0.02, abs=0.01)


def test_startup_is_neither_busy_nor_idle_time(lab):
    recording = Recording()
    recording.iterations(0, 3000, [10] * 25)
    recording.block(2000, start=0, stage="startup")
    [loop] = lab.report(recording.save(lab.recording))["loops"]
    assert (loop["utilization"], loop["delay_ms"]["max"]) == (0.25, 10)


def test_growing_blocks_are_replaced_withdrawn_or_cut_off(lab):
    recording = Recording()
    for start, last_state in ((0, "ended"), (1000, "withdrawn"), (2000, "growing")):
        block = recording.block(20, start=start, state="growing")
        recording.block(300, start=start, state=last_state, id=block)
    report = lab.report(recording.save(lab.recording))
    assert [(block["start_ms"], block["duration_ms"], block["ended"]) for block in report["blocks"]] == [
        (0, 300, True), (2000, 300, False)]
    assert report["loops"][0]["iterations"] == 2


def test_dropped_blocks_count_and_are_a_gap(lab):
    recording = Recording()
    recording.iterations(0, 1000, dropped=[30, 200, 40])
    report = lab.report(recording.save(lab.recording))
    assert [report["summary"][key] for key in ("block_count", "blocked_ms", "max_block_ms")] == [3, 270, 200]
    assert report["blocks"][0]["stands_for"] == {"count": 3, "total_ms": 270, "max_ms": 200}
    assert [gap["kind"] for gap in report["gaps"]] == ["detail"]


def test_time_that_is_not_placed_is_the_blocks_own(lab):
    recording = Recording()
    recording.block(200, time={"cpu": 5, "runqueue": 15})
    assert lab.report(recording.save(lab.recording))["blocks"][0]["own_ms"] == 185


def test_calls_add_up_across_loops_but_not_helpers(lab):
    recording = Recording()
    for loop in (0, recording.loop(), recording.loop(role="helper")):
        recording.calls("fsync", "/log", [1, 3], None, loop)
        recording.calls("fsync", "/log", [2], [js("log", line=9)], loop)
    recording.calls("fsync", "/other", [1])
    calls = lab.report(recording.save(lab.recording))["calls"]
    assert [[call[key] for key in ("target", "count", "total_ms", "max_ms")] for call in calls] == [
        ["/log", 6, 12, 3], ["/other", 1, 1, 1]]
    assert calls[0]["caller"]["function"] == "log"


def starved_pool(lab, cores=4, holder="crypto.pbkdf2", **starvation):
    recording = Recording(cores=cores)
    recording.pool()
    recording.jobs(0, {0: 800, 5: 100, 1: 100}, {"crypto.pbkdf2": [(0, 100)] * 4 + [(100, 100)] * 4})
    recording.jobs(1000, {0: 1000}, {"fs.stat": [(200, 0.1)]})
    recording.starvation(800, 200, [(holder, 8, 100, HASH_ALL)],
                         [("crypto.pbkdf2", 4, 100, None), ("fs.stat", 1, 200, None)], **starvation)
    return lab.report(recording.save(lab.recording))["threadpools"][0]


def test_an_addon_that_waits_may_be_computing_on_threads_of_its_own(lab):
    assert "only if cores are idle" in starved_pool(lab, holder="addon sharp.node", computing=0.1)["advice"]


def test_pool_figures_are_weighted_by_time(lab):
    pool = starved_pool(lab)
    assert pool["queue_depth"] == {"mean": 0.3, "p99": 5, "max": 5}
    assert pool["busy_workers"] == {"mean": pytest.approx(0.4, abs=0.001), "max": 4}
    assert (pool["jobs"], pool["wait_ms"]["max"], pool["wait_ms"]["p50"]) == (9, 200, pytest.approx(100, rel=0.04))
    assert [(kind["kind"], kind["jobs"], kind["run_ms"]["max"]) for kind in pool["by_kind"]] == [
        ("crypto.pbkdf2", 8, 100), ("fs.stat", 1, 0.1)]
    assert pool["starvations"][0]["holders"][0]["submitter"]["function"] == "hashAll"
    text = lab.loopspy("report", lab.recording).stdout
    assert "fs.stat waited 200 ms behind 8 crypto.pbkdf2 from hashAll  auth.js:44" in text


@pytest.mark.parametrize("figures, size", [
    ({"computing": 1}, None), ({"computing": 1, "cores": 16}, 16), ({"computing": 0.1}, 9),
    ({"computing": 1, "lookups_only": True}, 14)])
def test_larger_pool_is_advised_only_when_it_would_help(lab, figures, size):
    advice = starved_pool(lab, **figures)["advice"]
    assert f"UV_THREADPOOL_SIZE to {size}," in advice if size else "UV_THREADPOOL_SIZE" not in advice


def ten_seconds(lab):
    recording = Recording()
    other = recording.loop(recording.process("nginx", "native", pid=777))
    for second in range(10):
        recording.iterations(second * 1000, (second + 1) * 1000, [1] * 10)
        recording.block(100 + second, [sample([js(f"f{second}")])], start=second * 1000 + 950 - 500 * (second == 9))
    recording.block(50, start=0, loop=other)
    return recording.save(lab.recording)


@pytest.mark.parametrize("since, until", [
    ("3s", "6s"), ("2027-01-15T08:00:03Z", "2027-01-15 09:00:06+01:00"), ("8:00:03", "08:00:06")])
def test_window_keeps_the_blocks_that_overlap_it(lab, since, until):
    window = ["--since", since, "--until", until]
    report = Report(lab.loopspy("report", "--format", "json", ten_seconds(lab), *window, env={"TZ": "UTC"}).stdout)
    assert [block["duration_ms"] for block in report["blocks"]] == [102, 103, 104, 105]
    assert (report["summary"]["start_ms"], report["summary"]["duration_ms"]) == (3000, 3000)
    assert report["loops"][0]["iterations"] == 34


@pytest.mark.parametrize("pattern", ["777", "ngi", "ng*x"])
def test_process_filter(lab, pattern):
    report = lab.report(ten_seconds(lab), "--process", pattern)
    assert [loop["process"] for loop in report["loops"]] == ["nginx"]
    assert report["summary"]["blocked_ms"] == 50


def test_top_keeps_the_worst_and_the_whole_summary(lab):
    report = lab.report(ten_seconds(lab), "--top", "2")
    assert [report.finding_of(block)["culprit"]["function"] for block in report["blocks"]] == ["f8", "f9"]
    assert (report["summary"]["block_count"], report["summary"]["omitted_findings"]) == (11, 9)


def test_two_hundred_recordings_merge_exactly(lab):
    paths, durations = [], []
    for number in range(200):
        recording = Recording(host=f"web-{number % 5}", started_s=STARTED_UNIX_S - number)
        recording.iterations(0, 1000, [0.5] * number)
        durations += [20 + number, 400]
        recording.block(20 + number, [sample([js("f", f"/releases/{number}/a.js", number + 1)])], start=100)
        recording.block(400, [sample([js("g")])], start=500)
        paths.append(recording.save(lab.folder / f"{number}.jsonl"))
    report = lab.report(*paths)
    assert [finding["count"] for finding in report["findings"]] == [200, 200]
    assert (report["summary"]["blocked_ms"], report["summary"]["duration_ms"]) == (sum(durations), 200_000)
    assert report["summary"]["iterations"] == sum(range(200)) + 400
    assert report["summary"]["iteration_ms"]["p999"] == 400
    assert len({loop["host"] for loop in report["loops"]}) == 5
    first = report["blocks"][0]
    assert first["start_ms"] == 100
    assert report["recordings"][report["loops"][first["loop"]]["recording"]]["path"] == str(paths[-1])


def test_every_block_is_in_exactly_one_finding(lab):
    report = lab.report(busy_server(400, seed=5).save(lab.recording))
    for finding in report["findings"]:
        durations = [block["duration_ms"] for block in report["blocks"] if block["finding"] == finding["id"]]
        assert (len(durations), max(durations)) == (finding["count"], finding["max_ms"])
        assert sum(durations) == pytest.approx(finding["total_ms"], abs=0.1)
    assert sum(finding["count"] for finding in report["findings"]) == report["summary"]["block_count"] == 400
