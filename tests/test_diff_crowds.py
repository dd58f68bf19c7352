"""Among thousands of callers of one helper, renamed ones are told from new ones. bench/reports.py has the speed."""

import random

import pytest

from crowds import crowd
from gating import BROKEN, PASSED, expect_status


@pytest.mark.parametrize("shape", ["callers", "hang"])
def test_each_old_caller_stands_for_the_one_renamed_caller_that_is_nearest_in_time(lab, shape):
    durations = random.Random(1).choices([110, 120, 300, 310, 900, 2000], k=2000)
    old = crowd(shape, durations).save(lab.folder / "old.jsonl")
    command = ("check", "--max-block", "100ms", "--baseline", old)
    expect_status(lab.loopspy(*command, crowd(shape, durations, True).save(lab.recording)), PASSED)
    text = expect_status(lab.loopspy(*command, crowd(shape, [*durations, 600], True).save(lab.recording)), BROKEN)
    assert "function2000" in text


def test_each_loops_delay_is_explained_by_its_own_blocks(lab):
    recording = crowd("loops", [900 if index == 700 else 50 for index in range(1000)]).save(lab.recording)
    text = expect_status(lab.loopspy("check", "--max-delay-p99", "500ms", recording), BROKEN)
    assert "worker700.js" in text and "function700" in text and "function701" not in text
