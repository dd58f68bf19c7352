"""Allow rules and baselines under the limits on thread pools."""

import pytest

from gating import BROKEN, PASSED, UNJUDGED, check, suggested_rules, with_blocks, work
from recordings import js

WAIT = ("--max-queue-wait", "100ms")


def hashing(function):
    return "crypto.pbkdf2", 16, 120, [js(function, "/app/auth.js", 44)]


def starved(*starvations, depth=12, blocks=()):
    """Each is (the longest wait, holder...)."""
    recording = with_blocks(*blocks)
    recording.pool()
    recording.jobs(0, {0: 900, depth: 100}, {"fs.open": [(wait, 1) for wait, *_ in starvations]})
    for number, (wait, *holders) in enumerate(starvations):
        recording.starvation(number * 1000, wait, [*holders, ("fs.open", 1, 1, None)], [("fs.open", 1, wait, None)])
    return recording


def test_the_offered_rule_accepts_that_starvation_and_no_other(lab):
    known = (480, hashing("hashAll"))
    config = {"allow": suggested_rules(check(lab, starved(known), *WAIT, expect=BROKEN))}
    assert "accepted 1 starvation" in check(lab, starved(known), *WAIT, config=config, expect=PASSED)
    assert "a queue wait of 150 ms" in check(lab, starved(known, (150, hashing("login"))), *WAIT, expect=BROKEN)
    check(lab, starved((*known, hashing("login"))), *WAIT, expect=BROKEN)
    check(lab, starved((900, hashing("hashAll"))), *WAIT, expect=BROKEN)
    check(lab, starved(known), "--max-queue-wait", "5ms", expect=UNJUDGED)


def test_rules_for_pools_and_for_blocks_do_not_cross(lab):
    recording = starved((480, hashing("resize")), blocks=[(200, work())])
    rule = {"function": "resize", "reason": "known"}
    check(lab, recording, *WAIT, config={"allow": [rule]}, expect=BROKEN)
    check(lab, recording, "--max-block", "100ms", config={"allow": [{**rule, "pool": "libuv"}]}, expect=BROKEN)


@pytest.mark.parametrize("limit", [WAIT, ("--max-queue-depth", "4")], ids=["wait", "depth"])
def test_a_pool_that_is_no_worse_than_in_the_baseline_passes(lab, save, limit):
    flags = (*limit, "--baseline", save(starved((400, hashing("hashAll")))))
    assert "no worse" in check(lab, starved((500, hashing("hashAll")), depth=15), *flags, expect=PASSED)
    assert "Worse than" in check(lab, starved((510, hashing("hashAll")), depth=16), *flags, expect=BROKEN)
    check(lab, starved((400, hashing("hashAll"))), *limit, "--baseline", save(with_blocks()), expect=BROKEN)


def test_a_known_starvation_does_not_hide_a_shorter_one_by_other_jobs(lab, save):
    known, export = (700, hashing("login")), ("crypto.scrypt", 8, 200, [js("exportKeys")])
    flags = (*WAIT, "--baseline", save(starved(known)))
    check(lab, starved(known, (400, hashing("signUp")), (90, export)), *flags, expect=PASSED)
    assert "exportKeys" in check(lab, starved(known, (400, export)), *flags, expect=BROKEN)
    check(lab, starved(known, (400, export)), *WAIT, "--baseline", save(starved(known, (350, export))), expect=PASSED)
