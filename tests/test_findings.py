"""From samples to culprits, causes, findings and advice, on synthetic recordings whose truth is known."""

import random

import pytest

from recordings import Recording, frame, js, libc, py, sample

ROUTE = js("route", "/app/routes.js", 31)
EMIT = js("emit", "node:events", 524, "runtime")
MAIN = [frame("on_request", "/src/server.c", 40), frame("main", "/src/server.c", 90)]


def findings_of(lab, *blocks, runtime="node", **options):
    """Each block is (duration, samples) or (duration, samples, options)."""
    recording = Recording(runtime=runtime, **options)
    for duration, samples, *more in blocks:
        recording.block(duration, samples, **(more[0] if more else {}))
    return lab.report(recording.save(lab.recording))["findings"]


def finding_of(lab, samples, duration=200, runtime="node", **options):
    [finding] = findings_of(lab, (duration, samples, options), runtime=runtime)
    return finding


def place(finding):
    return finding["culprit"]["function"], finding["culprit"]["line"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_larger_part_is_blamed_in_either_order(lab, order):
    samples = [sample([js("heavy", line=5), ROUTE], 80), sample([js("light", line=9), ROUTE], 20)]
    assert place(finding_of(lab, samples[::order])) == ("heavy", 5)


def test_a_function_is_chosen_before_its_line(lab):
    samples = [sample([js("wide", line=line), ROUTE], weight) for line, weight in ((1, 20), (2, 25), (3, 20))]
    assert place(finding_of(lab, [sample([js("narrow"), ROUTE], 35), *samples])) == ("wide", 2)


def test_work_spread_over_callees_is_the_callers(lab):
    samples = [sample([js(f"pass{number}"), js("compile", line=7), ROUTE]) for number in range(5)]
    assert place(finding_of(lab, samples)) == ("compile", 7)


def test_recursion_counts_once(lab):
    deep = sample([*[js("walk")] * 30, ROUTE], 30)
    assert place(finding_of(lab, [deep, sample([js("flat", line=3), ROUTE], 70)])) == ("flat", 3)


def test_users_frame_wins_over_dependency_runtime_and_native(lab):
    stack = [frame("addon_work", "/app/addon.c", 3, module="addon.so"), EMIT,
             js("baseClone", "/app/node_modules/lodash/base.js", 9, "dependency"),
             js("cloneDeep", "/app/node_modules/lodash/clone.js", 4, "dependency"), js("copy", line=12), ROUTE]
    finding = finding_of(lab, [sample(stack)])
    assert place(finding) == ("copy", 12)
    assert finding["dependency"]["function"] == finding["operation"] == "cloneDeep"


def test_dependency_is_blamed_when_the_user_has_little_part(lab):
    parser = js("parse", "/app/node_modules/body/read.js", 9, "dependency")
    assert place(finding_of(lab, [sample([EMIT, parser], 9), sample([ROUTE], 1)])) == ("parse", 9)


def test_callback_is_blamed_though_the_runtime_takes_longer_between_calls(lab):
    samples = [sample([EMIT], 7), sample([js("again", line=4), EMIT], 3)]
    assert place(finding_of(lab, samples)) == ("again", 4)


def test_stopped_samples_do_not_decide(lab):
    finding = finding_of(lab, [sample([js("innocent")], 90, "stopped"), sample([js("guilty", line=2)], 10)], 1000)
    assert (place(finding), finding["cause"]) == (("guilty", 2), "cpu")


def test_many_short_waits_add_up_under_their_caller(lab):
    waits = [sample([frame("save", "/src/db.c", 8), *MAIN], 1, "file_io", call="fsync", target=f"/data/{number}")
             for number in range(7)]
    finding = finding_of(lab, [*waits, sample([frame("hash", "/src/db.c", 20), *MAIN], 3)], runtime="native")
    assert (place(finding), finding["cause"], finding["operation"]) == (("save", 8), "file_io", "fsync")


def test_native_operation_is_the_library_function_but_never_memcpy(lab):
    zlib = {"origin": "dependency", "module": "libz.so.1"}
    pack = frame("pack", "/src/gzip.c", 8)
    deflating = [sample([frame(name, **zlib), frame("deflate", **zlib), pack]) for name in ("longest_match", "crc32")]
    assert finding_of(lab, deflating, runtime="native")["operation"] == "deflate"
    copying = [sample([libc("memcpy"), pack], 9), sample([pack], 1)]
    assert finding_of(lab, copying, runtime="native")["operation"] is None


def stripped(function_offset, offset):
    return frame(None, module="redis-server", function_offset=hex(function_offset), offset=hex(offset))


def test_stripped_frames_group_by_function_under_the_nearest_name(lab):
    keys = frame("keysCommand", module="redis-server")
    samples = [sample([stripped(0x5000, 0x5000 + step), stripped(0x6000, 0x6008), keys]) for step in range(1, 5)]
    finding = finding_of(lab, [*samples, sample([stripped(0x7000, 0x7001), keys], 2)], runtime="native")
    assert finding["culprit"]["function_offset"] == "0x5000"
    assert finding["under"]["function"] == "keysCommand"
    text = lab.loopspy("report", lab.recording).stdout
    assert "CPU under keysCommand" in text and "redis-server+0x5000" in text


def test_full_collection_is_not_pinned_on_the_line_that_allocated(lab):
    blocks = [(300, [sample([js(name)], 2), sample([js(name)], 98, "gc")]) for name in ("one", "another")]
    [finding] = findings_of(lab, *blocks)
    assert (finding["cause"], finding["culprit"], finding["count"]) == ("gc", None, 2)


@pytest.mark.parametrize("gc_share", [45, 80])
def test_parsing_keeps_the_blame_for_its_garbage(lab, gc_share):
    samples = [sample([ROUTE], weight, cause, operation="JSON.parse")
               for weight, cause in ((100 - gc_share, "cpu"), (gc_share, "gc"))]
    finding = finding_of(lab, samples, 600)
    assert (finding["cause"], finding["operation"], place(finding)) == ("cpu", "JSON.parse", ("route", 31))
    assert f"{gc_share}% of it garbage collection" in finding["headline"]


@pytest.mark.parametrize("part, throttled, cause, words", [
    ("runqueue", False, "cpu_starved", "core"), ("runqueue", True, "cpu_starved", "quota"),
    ("stopped", False, "stopped", "stopped")])
def test_lost_time_accuses_no_code(lab, part, throttled, cause, words):
    finding = finding_of(lab, [sample([ROUTE])], time={"cpu": 3, part: 197}, throttled=throttled)
    assert (finding["cause"], finding["culprit"], finding["own_ms"]) == (cause, None, 3)
    assert words in finding["headline"] and words in finding["advice"]


def test_lost_time_excuses_no_real_block(lab):
    finding = finding_of(lab, [sample([ROUTE])], time={"cpu": 30, "runqueue": 170})
    assert (finding["cause"], place(finding)) == ("cpu", ("route", 31))


def test_block_without_stacks_keeps_its_call(lab):
    finding = finding_of(lab, [sample(None, cause="dns", call="getaddrinfo", target="db.test")])
    assert (finding["cause"], finding["culprit"]) == ("dns", None)
    assert finding["call"] == {"name": "getaddrinfo", "target": "db.test"}


def test_many_callbacks_name_the_dominant_one_and_are_not_one_slow_callback(lab):
    samples = [sample([frame(name, "/src/a.c", 1), *MAIN], weight) for name, weight in (("a", 3), ("b", 4), ("c", 3))]
    findings = findings_of(lab, (200, samples, {"many_callbacks": True}), (100, samples[1:2]), runtime="native")
    assert [finding["cause"] for finding in findings] == ["many_callbacks", "cpu"]
    assert [place(finding) for finding in findings] == [("b", 1)] * 2


def sparse_blocks(seed, functions, weights, **options):
    """Short blocks, with three samples each of the same mix of work."""
    rng = random.Random(seed)
    return [(25, [sample([js(name), ROUTE]) for name in rng.choices(functions, weights, k=3)], options)
            for _ in range(1000)]


@pytest.mark.parametrize("seed", range(3))
def test_same_spread_fault_a_thousand_times_is_one_finding(lab, seed):
    [finding] = findings_of(lab, *sparse_blocks(seed, "abcde", [3, 2, 2, 2, 1]))
    assert (place(finding), finding["count"]) == (("route", 31), 1000)


@pytest.mark.parametrize("share, culprit", [(0.5, "compile"), (0.6, "emit")])
def test_callee_with_about_half_of_each_block_makes_one_finding(lab, share, culprit):
    rng = random.Random(1)
    emitting = [[js(f"print{number}"), js("emit"), js("compile"), ROUTE] for number in range(9)]
    checking = [[js(f"check{number}"), js("compile"), ROUTE] for number in range(9)]
    blocks = [(400, [sample(rng.choice(emitting if rng.random() < share else checking)) for _ in range(60)])
              for _ in range(40)]
    [finding] = findings_of(lab, *blocks)
    assert finding["culprit"]["function"] == culprit


def test_helper_that_is_called_from_all_over_does_not_split_the_vote(lab):
    each, emit = js("forEach"), js("emit")
    samples = [sample([js("a"), each, emit, ROUTE], 28), sample([js("b"), emit, each, ROUTE], 30),
               sample([js("c"), emit, ROUTE], 4), sample([js("check"), ROUTE], 38)]
    assert finding_of(lab, samples)["culprit"]["function"] == "emit"


def test_function_that_blocks_alone_is_not_lost_in_its_callers_finding(lab):
    alone = (100, [sample([js("a"), ROUTE], count=20)])
    shared = (100, [sample([js(name), ROUTE], count=10) for name in "ab"])
    assert len(findings_of(lab, *[alone] * 5, *[shared] * 5)) == 2


def test_saturated_server_is_one_finding(lab):
    [finding] = findings_of(lab, *sparse_blocks(1, "abcde", [2, 3.5, 2, 2, 1], many_callbacks=True))
    assert (finding["cause"], finding["culprit"]["function"]) == ("many_callbacks", "b")


def test_same_lopsided_fault_a_thousand_times_is_one_finding(lab):
    [finding] = findings_of(lab, *sparse_blocks(1, "ab", [80, 20]))
    assert (finding["culprit"]["function"], finding["count"]) == ("a", 1000)


def test_two_faults_under_one_handler_are_two(lab):
    findings = findings_of(lab, *sparse_blocks(1, "a", [1]), *sparse_blocks(1, "b", [1]))
    assert {finding["culprit"]["function"]: finding["count"] for finding in findings} == {"a": 1000, "b": 1000}
    operations = [(50, [sample([ROUTE], operation=operation)]) for operation in ("JSON.parse", "pbkdf2Sync")]
    assert len(findings_of(lab, *operations)) == 2


def ids_of(lab, *stacks, cause="cpu", **options):
    blocks = [(900 - rank, [sample(stack, cause=cause)]) for rank, stack in enumerate(stacks)]
    return [finding["id"] for finding in findings_of(lab, *blocks, **options)]


@pytest.mark.parametrize("before, after", [
    ([js("f", "/ci/a/src/x.js", 5), ROUTE], [js("f", "/home/b/src/x.js", 50), js("renamed")]),
    ([js(None, "/a/x.js", 5, fingerprint=7)], [js(None, "/b/x.js", 9, fingerprint=7)]),
    ([frame("parse.isra.0", "/a/p.c", 5, offset="0x10", build_id="a")], [frame("parse", offset="0x99", build_id="b")]),
    ([frame("app::run::h0123456789abcdef")], [frame("app::run::hfedcba9876543210")]),
    ([stripped(0x100, 0x101), frame("keysCommand")], [stripped(0x900, 0x905), frame("keysCommand")])])
def test_id_survives_checkouts_rebuilds_moved_lines_and_causes(lab, before, after):
    assert ids_of(lab, before) == ids_of(lab, after, cause="page_faults", directory="/elsewhere", host="other")


def test_namesakes_are_told_apart_alike_in_every_checkout(lab):
    def stacks(root):
        return [[js(None, f"{root}/x.js", 5, fingerprint=1)], [js(None, f"{root}/x.js", 5, fingerprint=2)],
                [js("handler", f"{root}/users/index.js")], [js("handler", f"{root}/orders/index.js")]]

    ids = ids_of(lab, *stacks("/one"))
    assert len(set(ids)) == 4
    assert ids == ids_of(lab, *stacks("/another/place"))


def test_stages_and_roles_stay_apart_and_the_last_role_holds(lab):
    recording = Recording()
    worker, helper = recording.loop(), recording.loop()
    for duration, options in ((900, {"stage": "startup"}), (800, {"stage": "shutdown"}), (700, {"loop": worker}),
                              (600, {"loop": helper}), (50, {})):
        recording.block(duration, [sample([ROUTE])], **options)
    recording.loop(role="worker", id=worker)
    recording.loop(role="helper", id=helper)
    report = lab.report(recording.save(lab.recording))
    assert [(finding["stage"], finding["role"]) for finding in report["findings"]] == [
        ("startup", "main"), ("shutdown", "main"), ("running", "worker"), ("running", "main")]
    assert len({finding["id"] for finding in report["findings"]}) == 4
    assert (report["summary"]["block_count"], report["summary"]["max_block_ms"]) == (1, 50)


@pytest.mark.parametrize("runtime, state, words", [
    ("node", {"cause": "file_io", "operation": "readFileSync"}, "fs.promises.readFile"),
    ("node", {"cause": "child_process", "operation": "execSync"}, "execFile"),
    ("node", {"cause": "file_io", "operation": "statSync"}, "asynchronous form"),
    ("python", {"cause": "sleep", "operation": "time.sleep"}, "asyncio.sleep"),
    ("python", {"cause": "network_io", "call": "poll"}, "asyncio"),
    ("native", {"cause": "sleep", "call": "usleep"}, "timer")])
def test_advice_suits_the_runtime_and_the_operation(lab, runtime, state, words):
    assert words in finding_of(lab, [sample([py("f")], **state)], runtime=runtime)["advice"]


SQLITE_STEP = frame("sqlite3_step", module="better_sqlite3.node", origin="dependency")


def in_package(path):
    return py("run", f"/venv/site-packages/{path}", origin="dependency")


@pytest.mark.parametrize("runtime, stack, state, words", [
    ("node", [js("f")], {"operation": "zlib"}, "zlib function of the same name"),
    ("node", [SQLITE_STEP, js("f")], {"cause": "sleep", "call": "nanosleep"}, "another connection's lock"),
    ("node", [SQLITE_STEP, js("f")], {"cause": "file_io", "call": "fsync"}, "one transaction"),
    ("python", [py("f")], {"operation": "starlette.json"}, "Limit the data's size"),
    ("python", [py("f"), in_package("trio/_core/_run.py")], {"cause": "sleep"}, "trio.sleep"),
    ("python", [py("f"), in_package("trio/_core/_run.py")], {"cause": "file_io"}, "trio.to_thread"),
    ("python", [py("f"), in_package("trio/_core/_run.py")], {}, "ProcessPoolExecutor"),
    ("python", [py("f"), frame(None, module="_gevent_c.so", origin="dependency")], {"cause": "sleep"}, "gevent"),
    ("python", [py("f"), in_package("twisted/internet/base.py")], {"cause": "sleep"}, "callLater"),
    ("python", [py("f"), in_package("tornado/ioloop.py")], {"cause": "sleep"}, "call_later"),
    ("native", [libc("pthread_mutex_lock"), *MAIN], {"cause": "lock"}, "Hold the lock"),
    ("native", MAIN, {"cause": "unknown", "call": "poll"}, "at this line")])
def test_advice_suits_the_stack(lab, runtime, stack, state, words):
    time = {"wait": 200} if "cause" in state else None
    advice = finding_of(lab, [sample(stack, **state)], runtime=runtime, time=time)["advice"]
    assert words in advice and "asyncio" not in advice


@pytest.mark.parametrize("function, target", [
    ("__pthread_clockjoin_ex", None), ("__new_sem_wait_slow64", None), ("std::future<int>::get", None),
    ("read", "eventfd")])
def test_a_wait_for_a_thread_is_not_called_a_lock(lab, function, target):
    finding = finding_of(lab, [sample([libc(function), *MAIN], cause="lock", call="futex", target=target)],
                         runtime="native")
    assert "lock" not in finding["headline"] + finding["advice"] and "another thread" in finding["headline"]


def test_one_of_many_targets_does_not_get_the_blame_for_all(lab):
    syncs = [sample(MAIN, cause="file_io", call="fsync", target=f"/data/{number}") for number in range(30)]
    assert finding_of(lab, syncs)["headline"].endswith("and others")
    assert findings_of(lab, *((30, [one]) for one in syncs))[0]["headline"].endswith("and others")
    assert finding_of(lab, syncs[:1])["headline"].endswith("/data/0")


def test_a_named_library_function_is_the_operation_behind_stripped_ones(lab):
    stack = [frame(None, module="libcrypt.so", origin="dependency"),
             frame("crypt_r", module="libcrypt.so", origin="dependency"),
             frame(None, module="mod_auth.so", origin="dependency"), stripped(0x100, 0x101)]
    assert finding_of(lab, [sample(stack)], runtime="native")["headline"] == "CPU in crypt_r"


def test_calls_that_are_findings_do_not_add_up_again(lab):
    def short_calls(brief):
        recording = Recording()
        recording.block(150, [sample(MAIN, cause="sleep", call="usleep")])
        recording.block(150, [sample(MAIN, cause="sleep", call="usleep")])
        recording.calls("usleep", None, [150, 150, *brief], MAIN)
        return lab.loopspy("report", recording.save(lab.recording)).stdout.partition("add up")[2]

    assert not short_calls([0.1] * 50)
    assert "100 ms" in short_calls([1] * 100) and "on_request" not in short_calls([1] * 100)
