"""`check --baseline` and `diff`."""

import json

import pytest

from gating import BROKEN, PASSED, UNJUDGED, check, expect_status, with_blocks, work
from recordings import Recording


def test_only_new_and_worse_findings_fail(lab, save):
    flags = ("--max-block", "100ms", "--baseline", save(with_blocks((200, work()))))
    moved = work(file="/builds/7/images.js", line=90)
    assert "no worse" in check(lab, with_blocks((250, moved), (90, work("parse"))), *flags, expect=PASSED)
    assert "the longest 200 ms" in check(lab, with_blocks((251, moved)), *flags, expect=BROKEN)
    output = check(lab, with_blocks((200, moved), (110, work("parse"))), *flags, expect=BROKEN)
    assert "New" in output and "parse" in output and "resize" not in output


@pytest.mark.parametrize("tolerance, kept", [("50%", 300), ("30ms", 230), ("0%", 200), ("1%", 210)])
def test_tolerance(lab, save, tolerance, kept):
    flags = ("--baseline", save(with_blocks((200, work()))), "--tolerance", tolerance)
    check(lab, with_blocks((kept, work())), *flags, expect=PASSED)
    check(lab, with_blocks((kept + 1, work())), *flags, expect=BROKEN)


def test_a_baseline_alone_fails_on_a_new_finding_unless_it_is_near_the_threshold(lab, save):
    old = save(with_blocks())
    check(lab, with_blocks((25, work())), "--baseline", old, expect=PASSED)
    check(lab, with_blocks((45, work())), "--baseline", old, expect=BROKEN)


def test_a_finding_that_became_frequent_breaks_only_the_sums(lab, save):
    old = save(with_blocks(*[(200, work())] * 2))
    check(lab, with_blocks(*[(200, work())] * 2), "--baseline", old, "--max-blocked", "100", expect=PASSED)
    check(lab, with_blocks(*[(200, work())] * 9), "--baseline", old, "--max-block", "100", expect=PASSED)
    check(lab, with_blocks(*[(200, work())] * 9), "--baseline", old, "--max-blocked", "100", expect=BROKEN)
    check(lab, with_blocks(*[(200, work())] * 9), "--baseline", old, "--max-delay-p99", "100", expect=BROKEN)


def test_a_noisy_or_unjudged_baseline_excuses_nothing(lab, save):
    old = with_blocks()
    old.block(900, [work()], time={"cpu": 110, "runqueue": 790})
    old.block(900, [work()], loop=old.loop(old.process("node npm")))
    check(lab, with_blocks((300, work())), "--baseline", save(old), expect=BROKEN)


def test_two_culprits_that_share_a_block_may_swap_places(lab, save):
    def shared(weight):
        return with_blocks((300, work("parse", weight=weight), work("render", weight=100 - weight)))

    old = with_blocks()
    halves = work("parse", weight=55), work("render", weight=45)
    old.block(300, [{**one, "stack": one["stack"][:1]} for one in halves])
    check(lab, shared(45), "--baseline", save(old), expect=PASSED)
    check(lab, shared(5), "--baseline", save(old), expect=BROKEN)


def test_a_known_function_with_a_new_operation_is_new(lab, save):
    old = save(with_blocks((200, work())))
    check(lab, with_blocks((200, work(cause="child_process", operation="execSync"))), "--baseline", old, expect=BROKEN)


def test_a_baseline_does_not_excuse_an_unmeasured_run(lab, save):
    check(lab, Recording(runtime=None), "--baseline", save(with_blocks()), expect=UNJUDGED)


@pytest.mark.parametrize("content, cause", [(None, "No such file"), ("{}", "neither a recording nor"),
                                            ('{"schema_version": 2}', "newer"), ("hello", "not valid JSON")])
def test_a_bad_baseline_is_refused_before_the_command_runs(lab, content, cause):
    if content:
        (lab.folder / "old.json").write_text(content)
    output = expect_status(lab.loopspy("check", "--baseline", "old.json", "--", "touch", "ran"), UNJUDGED)
    assert "old.json" in output and cause in output and not (lab.folder / "ran").exists()


def test_diff_shows_new_worse_better_and_gone(lab, save):
    old = save(with_blocks(*((100, work(name)) for name in ("slower", "faster", "removed", "steady"))))
    new = save(with_blocks((300, work("slower")), (50, work("faster")), (105, work("steady", line=3)),
                           (70, work("added"))), "new")
    lists = json.loads(expect_status(lab.loopspy("diff", old, new, "--format", "json"), 0))
    assert {kind: [one["culprit"]["function"] for one in changes] for kind, changes in lists.items()} == {
        "new": ["added"], "worse": ["slower"], "better": ["faster"], "gone": ["removed"], "same": ["steady"]}
    assert (lists["worse"][0]["before"]["max_ms"], lists["worse"][0]["after"]["max_ms"]) == (100, 300)
    paragraphs = expect_status(lab.loopspy("diff", old, new), 0).split("\n\n")[1:]
    assert [(text.split()[0], text.splitlines()[1].split()[:2]) for text in paragraphs] == [
        (kind, [name, "images.js:17"])
        for kind, name in (("new", "added"), ("worse", "slower"), ("better", "faster"), ("gone", "removed"))]
    assert "No difference in 4 findings" in lab.loopspy("diff", old, old).stdout


def test_diff_does_not_take_what_was_not_measured_for_an_improvement(lab, save):
    old = save(with_blocks((100, work())))
    assert "no event loop" in expect_status(lab.loopspy("diff", old, save(Recording(runtime=None), "new")), 2)
    cut = with_blocks().save(lab.folder / "cut.jsonl", complete=False)
    assert "cut.jsonl does not cover its whole run" in lab.loopspy("diff", old, cut).stderr
