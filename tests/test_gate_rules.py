"""loopspy.json and its allow rules."""

import json

import pytest

from gating import BROKEN, PASSED, ROUTE, UNJUDGED, check, suggested_rule, with_blocks, work
from recordings import frame, js, libc, py, sample

HASHING = sample([libc("read"), js("hashSync", "/app/node_modules/bcrypt/bcrypt.js", 90, "dependency"),
                  js("Store.save", "/app/src/store.js", 12), ROUTE],
                 cause="file_io", operation="fs.readFileSync", call="read", target="/dev/urandom")


def allowing(*rules):
    return {"max-block": "100ms", "allow": [{"reason": "known", **rule} for rule in rules]}


@pytest.mark.parametrize("rule", [
    {"function": "Store.save"}, {"function": "save"}, {"function": "upload"}, {"function": "Store.*"},
    {"file": "store.js"}, {"file": "src/store.js"}, {"file": "./src/store.js"}, {"file": "src/"}, {"file": "src/*.js"},
    {"file": "/app/routes.js"}, {"file": "node_modules/bcrypt"}, {"file": "libc.so.6"},
    {"call": "read"}, {"call": "readFileSync"}, {"call": "hashSync"}, {"cause": "file_io"},
    {"function": "save", "file": "store.js", "call": "read", "max": "200ms"},
], ids=str)
def test_a_rule_matches_anywhere_in_the_stack(lab, rule):
    output = check(lab, with_blocks((200, HASHING)), config=allowing(rule), expect=PASSED)
    assert "accepted 1 block of 200 ms: known" in output


@pytest.mark.parametrize("rule", [
    {"function": "ave"}, {"function": "Store"}, {"file": "ore.js"}, {"file": "bcr"}, {"call": "save"}, {"cause": "gc"},
    {"function": "save", "file": "routes.js"}, {"function": "save", "call": "write"},
], ids=str)
def test_a_rule_that_matches_nothing_is_reported(lab, rule):
    assert "matched nothing" in check(lab, with_blocks((200, HASHING)), config=allowing(rule), expect=BROKEN)


def test_a_stale_rule_does_not_fail_the_gate(lab):
    assert "matched nothing" in check(lab, with_blocks(), config=allowing({"function": "gone"}), expect=PASSED)


def test_a_block_over_the_ceiling_fails_and_the_rule_is_offered_with_a_higher_one(lab):
    recording = with_blocks((140, HASHING), (200, HASHING))
    output = check(lab, recording, config=allowing({"function": "save", "max": "150ms"}), expect=BROKEN)
    assert "outgrown its allow rule's 150 ms" in output and "matched nothing" not in output
    assert suggested_rule(output)["reason"] == "known"
    check(lab, recording, config=allowing(suggested_rule(output)), expect=PASSED)


def test_a_regression_cannot_hide_in_an_allowed_block(lab):
    recording = with_blocks((1000, work("render", weight=85), work("parse", "/app/parse.js", 5, weight=15)))
    output = check(lab, recording, config=allowing({"function": "render"}), expect=BROKEN)
    assert "a block of 150 ms" in output and "parse.js:5" in output
    both = allowing({"function": "render", "max": "900ms"}, {"function": "parse", "max": "200ms"})
    check(lab, recording, config=both, expect=PASSED)


def test_time_without_a_core_is_taken_from_the_computing_not_from_a_sleep_beside_it(lab):
    recording = with_blocks()
    recording.block(1150, [work("render", weight=1000), work("nap", weight=150, cause="sleep")],
                    time={"cpu": 250, "runqueue": 750, "wait": 150})
    output = check(lab, recording, config=allowing({"function": "render", "max": "260ms"}), expect=BROKEN)
    assert "a block of 150 ms" in output


def test_collections_and_a_few_failed_samples_go_with_the_allowed_work(lab):
    blind = [sample(None, weight=15), sample([libc("collect")], weight=40, cause="gc")]
    rule = allowing({"function": "render"})
    check(lab, with_blocks((2000, work("render", weight=100), *blind)), config=rule, expect=PASSED)
    check(lab, with_blocks((400, work("render"), sample(None))), config=rule, expect=BROKEN)


def test_what_a_rule_accepts_counts_toward_no_limit(lab):
    recording = with_blocks(*[(200, HASHING)] * 5)
    flags = ("--max-blocked", "300ms", "--max-delay-p99", "50ms")
    check(lab, recording, *flags, config=allowing({"function": "save"}), expect=PASSED)


def test_a_growing_block_is_judged_by_its_last_record(lab):
    recording = with_blocks()
    block = recording.block(120, [work("parse")], start=0, state="growing")
    recording.block(130, [work("render")], start=0, state="growing", id=block)
    assert "accepted 1 block" in check(lab, recording, config=allowing({"function": "render"}), expect=PASSED)
    recording.block(900, [work("render")], start=0, id=block)
    check(lab, recording, config=allowing({"function": "render", "max": "500ms"}), expect=BROKEN)


@pytest.mark.parametrize("blamed, other", [
    (work(), work("parse")),
    (work('odd "name" \\ é'), work()),
    (sample([js(None, fingerprint=7)]), sample([js(None, fingerprint=8)])),
    (sample([py("<lambda>", fingerprint=7)]), sample([py("<lambda>", fingerprint=8)])),
    (sample([frame("ns::Cache<int>::load(char const*)", "cache.cc", 9)]), sample([frame("ns::store", "cache.cc", 2)])),
    (sample([frame(None, module="server", offset="0x1200")], cause="file_io", call="fsync"),
     sample([frame(None, module="server", offset="0x1200")])),
    (sample(None, cause="dns", call="getaddrinfo"), sample(None, cause="file_io", call="read")),
    (sample([libc("collect")], cause="gc"), work()),
])
def test_the_offered_rule_accepts_the_finding_and_no_other(lab, blamed, other):
    rule = suggested_rule(check(lab, with_blocks((200, blamed)), "--max-block", "100ms", expect=BROKEN))
    check(lab, with_blocks((220, blamed)), config=allowing(rule), expect=PASSED)
    check(lab, with_blocks((900, blamed)), expect=BROKEN)
    check(lab, with_blocks((200, other)), expect=BROKEN)


def test_many_callbacks_are_accepted_as_such(lab):
    recording = with_blocks()
    recording.block(300, [work("a"), work("b"), work("c")], many_callbacks=True)
    rule = suggested_rule(check(lab, recording, "--max-block", "100ms", expect=BROKEN))
    check(lab, recording, config=allowing(rule), expect=PASSED)


def test_flags_win_over_the_file(lab):
    recording = with_blocks()
    recording.block(400, [work()], time={"cpu": 150, "runqueue": 250})
    check(lab, recording, config={"max-block": 200, "wall": True, "process": ["server.js"]}, expect=BROKEN)
    check(lab, recording, "--wall=off", expect=PASSED)
    check(lab, recording, "--max-block", "1s", expect=PASSED)
    check(lab, recording, "--max-block", "1s", "--process", "other", expect=UNJUDGED)


def test_the_file_is_found_up_to_the_root_of_the_repository_and_no_further(lab):
    package = lab.folder / "repo/packages/api"
    package.mkdir(parents=True)
    (lab.folder / "repo/.git").mkdir()
    recording = with_blocks((200, work()))
    assert "needs a limit" in check(lab, recording, config={"max-block": "1s"}, cwd=package, expect=UNJUDGED)
    recording.save(lab.folder / "repo/old.jsonl")
    (lab.folder / "repo/loopspy.json").write_text('{"max-block": "100ms", "baseline": "old.jsonl"}')
    assert "no worse" in check(lab, recording, cwd=package, expect=PASSED)
    assert "--max-block 1.0 s" in check(lab, recording, "--config", "../../../loopspy.json", cwd=package, expect=PASSED)


def test_a_file_saved_on_windows_reads_the_same(lab):
    text = json.dumps(allowing({"function": "größe"}), indent="\t", ensure_ascii=False) + "\n\n"
    (lab.folder / "loopspy.json").write_text(text, "utf-8-sig", newline="\r\n")
    check(lab, with_blocks((200, work("größe"))), expect=PASSED)
    check(lab, with_blocks((200, work())), expect=BROKEN)


@pytest.mark.parametrize("content, message", [
    (b'{\r\n  "max-block": "100ms",\r\n  "wall" true\r\n}', "loopspy.json:3:"),
    (b'{\n  "max-block": "100ms"\n  "wall": true\n}', "loopspy.json:3:"),
    (b'{\n  // why\n  "wall": true\n}', "loopspy.json:2:"),
    (b'{"max-block": "100ms"}\n{"wall": true}', "loopspy.json:2:"),
    (b'{\n"max-block": "100ms"\n', "loopspy.json:2:"),
    ('{"max-block": "100ms"}'.encode("utf-16"), "not UTF-8"),
    (b"", "empty"),
    (b" " * 2_000_000, "limit of 1 MB"),
    (b"[]", "must be an object"),
    (b'{"maxBlock": "100ms"}', 'unknown key "maxBlock"; the keys are max-block,'),
    (b'{"max-block": "1ms", "max-block": "9s"}', '"max-block" is there twice'),
    (b'{"max-block": "fast"}', "\"max-block\": 'fast' is not a duration"),
    (b'{"max-block": null}', "\"max-block\": 'null'"),
    (b'{"max-queue-depth": -1}', "'-1' is not a whole number"),
    (b'{"allow": {}}', "must be a list"),
    (b'{"allow": [{"function": "f"}]}', 'allow rule 1: needs a "reason"'),
    (b'{"allow": [{"reason": "r"}]}', 'allow rule 1: needs a "function"'),
    (b'{"allow": [{"function": "", "reason": "r"}]}', '"function" must be a string, and not empty'),
    (b'{"allow": [{"file": "f", "reason": "r"}, {"func": "f"}]}', 'allow rule 2: "func": unknown key'),
    (b'{"allow": [{"file": "f", "reason": "r", "max": "1 day"}]}', "\"max\": '1 day' is not a duration"),
    (b'{"allow": [{"cause": "slow", "reason": "r"}]}', "'slow' is not one of cpu, gc"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_faulty_file_is_refused_with_its_cause(lab, content, message):
    (lab.folder / "loopspy.json").write_bytes(content)
    assert message in check(lab, with_blocks(), "--max-block", "100ms", expect=UNJUDGED)
