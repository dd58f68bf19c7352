"""Several faults in one block or one function: each is shown, and none hides behind a baseline or an allow rule."""

import random

import pytest

from gating import BROKEN, PASSED, ROUTE, check, expect_status, suggested_rules, with_blocks, work
from recordings import frame, js, py, sample

LIMIT = ("--max-block", "100ms")
SLEEP = {"cause": "sleep", "call": "usleep"}
CHILD = {"cause": "child_process", "operation": "execSync", "target": "convert"}
MAIN = frame("main", "/app/main.c", 9)


def under(*names, weight=1, count=10, line=1, **state):
    return sample([js(names[0], line=line), *map(js, names[1:]), ROUTE], weight, count=count, **state)


def contributors_of(lab, *blocks):
    [finding] = lab.report(with_blocks(*blocks).save(lab.recording))["findings"]
    return [(one["culprit"]["function"], one["culprit"]["line"], one["cause"], round(one["total_ms"]))
            for one in finding["contributors"]]


def test_each_slow_call_of_a_real_handler_is_shown_with_its_own_time(lab):
    report, truths = lab.record("node", lab.app("gate/mixture.js"), "known=200", "fresh=160", "again=130")
    parts = [one for finding in report["findings"] if finding["stage"] == "running" for one in finding["contributors"]]
    for truth in truths:
        [part] = [one for one in parts if f"{truth['name']}  " in one["trail"] and one["max_ms"] > truth["ms"] / 2]
        assert part["max_ms"] < truth["ms"] * 1.5
        assert part["cause"] == ("child_process" if truth["name"] == "known" else "lock")


def test_a_real_new_call_does_not_hide_in_a_known_block_that_shrank(lab):
    def run(*steps, flags, expect):
        command = ("check", *LIMIT, *flags, "--", "node", lab.app("gate/mixture.js"), *steps)
        return expect_status(lab.loopspy(*command), expect)

    run("known=600", flags=("--save-baseline", "old.json"), expect=BROKEN)
    run("known=300", flags=("--baseline", "old.json"), expect=PASSED)
    assert "fresh  " in run("known=300", "fresh=150", flags=("--baseline", "old.json"), expect=BROKEN)


@pytest.mark.parametrize("command", [["report"], ["report", "-f", "markdown"], ["report", "--finding", "1"],
                                     ["check", *LIMIT]], ids=" ".join)
def test_every_format_for_people_has_each_contributor(lab, command):
    recording = with_blocks((300, work(line=4, **CHILD)), (450, work(line=5, weight=25, **CHILD),
                                                           work(line=6, weight=20, **SLEEP)))
    output = lab.loopspy(*command, recording.save(lab.recording)).stdout.partition("Made of")[2]
    for words in ("300 ms", "images.js:4", "250 ms", "images.js:5", "200 ms", "sleeping", "images.js:6"):
        assert words in output


def test_two_waits_of_about_one_length_make_one_finding(lab):
    blocks = [(150, under("a", weight=60 + lead, **SLEEP), under("b", weight=60 - lead, **CHILD), under("c", weight=30))
              for lead in (2, -2)]
    assert sorted(contributors_of(lab, *blocks)) == [("a", 1, "sleep", 120), ("b", 1, "child_process", 120),
                                                     ("c", 1, "cpu", 60)]


def test_overloads_that_compute_are_told_apart_and_a_functions_own_lines_are_not(lab):
    def body(line, address):
        return sample([frame("Store::save", "/app/store.cc", line, function_offset=address), MAIN], count=10)

    blocks = (200, body(3, "0x100"), body(3, "0x100"), body(4, "0x100")), (90, body(9, "0x200"))
    assert contributors_of(lab, *blocks) == [("Store::save", 3, "cpu", 200), ("Store::save", 9, "cpu", 90)]


def test_recursion_is_one_contributor(lab):
    levels = [sample([js("walk", line=2), *[js("walk", line=3)] * depth, ROUTE], **SLEEP) for depth in range(4)]
    assert contributors_of(lab, (200, *levels)) == [("walk", 2, "sleep", 200)]


KNOWN = under("known", weight=220, **CHILD)


@pytest.mark.parametrize("old, new, culprit", [
    ([(400, KNOWN)], [(400, KNOWN, under("fresh", weight=180, **SLEEP))], "fresh"),
    ([(400, KNOWN)], [(400, KNOWN, under("fresh", weight=180))], "fresh"),
    ([(400, KNOWN)], [(400, KNOWN, *(under(name, "fresh", weight=55) for name in "abc"))], "fresh"),
    ([(400, under("known", weight=370, **CHILD), under("grown", weight=30))],
     [(400, KNOWN, under("grown", weight=170))], "grown"),
    ([(150, work(line=3, **SLEEP))], [(150, work(line=3, **SLEEP)), (160, work(line=4, **SLEEP))], "images.js:4"),
    ([(200, under("helper", "nightly"))], [(200, under("helper", "nightly")), (200, under("helper", "login"))],
     "login"),
], ids=["a wait", "computing", "spread over callees", "grown", "another line", "another caller"])
def test_a_new_contributor_fails_a_baseline(lab, save, old, new, culprit):
    baseline = save(with_blocks(*old))
    assert culprit in check(lab, with_blocks(*new), *LIMIT, "--baseline", baseline, expect=BROKEN)
    assert culprit in expect_status(lab.loopspy("diff", baseline, lab.recording), 0)
    check(lab, lab.recording, *LIMIT, "--baseline", save(with_blocks(*new), "same"), expect=PASSED)


@pytest.mark.parametrize("old, new", [
    ([(400, KNOWN)], [(300, KNOWN, under("fresh", weight=80, **SLEEP))]),
    ([(200, work(line=line, **SLEEP)) for line in (3, 4)], [(200, work(line=line, **SLEEP)) for line in (4, 5)]),
    ([(200, under("helper", "nightly"))], [(200, under("helper", "renamed"))]),
    ([(176, *(under(name, "pass") for name in "abcdefgh"))], [(136, *(under(name, "pass") for name in "abcdefgh"))]),
    ([(4000, KNOWN)], [(4000, under("known", weight=95, **CHILD), under("brief", weight=5, count=1, **SLEEP))]),
], ids=["under the limit", "moved lines", "a renamed caller", "callees that fell under the threshold", "one sample"])
def test_these_are_no_new_contributors(lab, save, old, new):
    check(lab, with_blocks(*new), *LIMIT, "--baseline", save(with_blocks(*old)), expect=PASSED)


def test_the_chance_of_sampling_makes_no_new_contributor(lab):
    tree = random.Random(0)
    stacks = [[f"f{tree.randrange(6)}.{depth}" for depth in range(tree.randrange(5))] + ["compile"] for _ in range(40)]
    weights = [tree.paretovariate(1.2) for _ in stacks]

    def run(seed):
        chosen = random.Random(seed).choices(stacks, weights, k=120)
        return with_blocks((1200, *(under(*stack, count=1) for stack in chosen)))

    for seed in range(0, 40, 2):
        check(lab, run(seed), *LIMIT, "--baseline", run(seed + 1).save(lab.folder / "old.jsonl"), expect=PASSED)


def runtime(function, file=None):
    return js(function, file, origin="runtime")


def installed(function, file):
    return py(function, f"/venv/site-packages/{file}", origin="dependency")


GUNICORN = [installed("run", "gunicorn/app.py"), py("<module>", "/venv/bin/gunicorn")]
THREADING = py("wait", "/usr/lib/python3/threading.py", origin="runtime")


@pytest.mark.parametrize("blamed, other", [
    (sample([MAIN]), sample([frame("handle", "/app/main.c", 3), MAIN])),
    (sample([MAIN]), sample([MAIN], **SLEEP)),
    (sample([MAIN], **SLEEP), sample([frame("handle", "/app/main.c", 3), MAIN], **SLEEP)),
    (sample([installed("load", "yaml/load.py"), *GUNICORN]), sample([installed("sign", "jwt/api.py"), *GUNICORN])),
    (sample([installed("load", "yaml/load.py"), *GUNICORN]), sample([py("view"), *GUNICORN])),
    (sample([runtime("(microtasks)")]), sample([ROUTE, runtime("(microtasks)")])),
    (sample([THREADING], cause="lock", operation="GIL"), sample([THREADING], cause="lock", operation="Event.wait")),
    (sample([THREADING], cause="lock"), sample([THREADING, py("view")], cause="lock")),
    (work(**CHILD), work(**SLEEP)),
    (sample([js("run", "/app/node_modules/ajv/lib/index.ts", origin="dependency")]),
     sample([js("run", "/app/node_modules/zod/lib/index.ts", origin="dependency")])),
    (sample([frame(None, module="server", function_offset="0x10")]),
     sample([frame(None, module="server", function_offset="0x90")])),
])
def test_an_offered_rule_does_not_accept_a_later_block(lab, blamed, other):
    config = {"allow": suggested_rules(check(lab, with_blocks((200, blamed)), *LIMIT, expect=BROKEN))}
    output = check(lab, with_blocks((200, blamed)), *LIMIT, config=config, expect=PASSED)
    assert "or more, but for what allow rules accept" in output
    assert "outgrown" not in check(lab, with_blocks((200, other)), *LIMIT, expect=BROKEN)
    check(lab, with_blocks((280, {**blamed, "weight": 160}, {**other, "weight": 120})), *LIMIT, expect=BROKEN)


def test_the_offered_rules_accept_all_of_a_mixed_finding(lab):
    recording = with_blocks((900, under("a", weight=200, **SLEEP), under("b", weight=200, **CHILD),
                             *(under(name, "c", weight=40) for name in "defgh"),
                             *(under(name, weight=30) for name in "ijklmnopqr")))
    config = {"allow": suggested_rules(check(lab, recording, *LIMIT, expect=BROKEN))}
    check(lab, recording, *LIMIT, config=config, expect=PASSED)


def test_an_accepted_call_does_not_carry_a_wait_without_a_frame(lab):
    recording = with_blocks((1000, work(weight=85), sample(None, 15, **SLEEP)))
    check(lab, recording, *LIMIT, config={"allow": [{"function": "resize", "reason": "known"}]}, expect=BROKEN)


def test_the_rule_for_a_real_tail_call_accepts_no_other_callback(lab):
    def run(*words, expect):
        return expect_status(lab.loopspy("check", *LIMIT, "-o", lab.recording, "--", lab.app("gate/tail_call"), *words),
                             expect)

    output = run(expect=BROKEN)
    assert "-fno-optimize-sibling-calls" in output
    check(lab, lab.recording, *LIMIT, config={"allow": suggested_rules(output)}, expect=PASSED)
    assert "later  " in run("and another", expect=BROKEN)
