"""Planted blocks in Node programs get their function, line, operation, phase, stage and cause, on every version."""

import os
import signal

import pytest

from harness import wait_until
from node_truth import CLOSE_WATCH, blocks_of, every_build, javascript, marked_place, only_block, place, stripped
from runtimes import SYSTEM_NODE, every_node

REGEXP = "regular expression"
OPERATIONS = {
    "parseCatalog": ("JSON.parse", "poll", {"cpu", "gc"}),
    "login": ("pbkdf2Sync", "poll", {"cpu"}),
    "validate": (REGEXP, "timers", {"cpu"}),
    "validateCompiled": (REGEXP, "timers", {"cpu"}),
    "clean": (REGEXP, "timers", {"cpu"}),
    "readLarge": ("readFileSync", "timers", {"cpu", "file_io"}),
    "runTool": ("execSync", "timers", {"child_process"}),
    "serialize": ("JSON.stringify", "timers", {"cpu"}),
    "compress": ("zlib", "timers", {"cpu"}),
    "rank": ("sort", "timers", {"cpu"}),
    "waitForLock": ("Atomics.wait", "timers", {"lock"}),
    "print": ("console.log", "timers", {"cpu"}),
    "loadDependency": ("require", "timers", {"cpu"}),
    "callDependency": ("render", "timers", {"cpu"}),
}
PHASES = {
    "atTopLevel": ("startup", None, "cpu"),
    "inFirstTimer": ("running", "timers", "cpu"),
    "inImmediate": ("running", "check", "cpu"),
    "inRead": ("running", "poll", "cpu"),
    "inShutdown": ("running", "pending", "cpu"),
    "inClose": ("running", "close", "cpu"),
    "tickAgain": ("running", "next-tick", "many_callbacks"),
    "promiseAgain": ("running", "microtasks", "many_callbacks"),
    "smallJob": ("running", "check", "many_callbacks"),
    "inExitHandler": ("shutdown", None, "cpu"),
}


def record_build(lab, node, strip, script):
    program, variables = stripped(lab, node) if strip else (node, {})
    report, truths = lab.record(program, script, env=CLOSE_WATCH | variables)
    assert report["gaps"] == []
    return report, {truth["name"]: truth["ms"] for truth in truths}


@every_build
def test_operations(lab, node, strip):
    script = lab.app("node/operations.js")
    report, truth_ms = record_build(lab, node, strip, script)
    for name, (operation, phase, causes) in OPERATIONS.items():
        block, finding = only_block(report, script, name)
        assert (finding["operation"], block["phase"], block["stage"]) == (operation, phase, "running"), name
        assert finding["cause"] in causes, name
        assert block["duration_ms"] >= truth_ms[name], name

    assert only_block(report, script, "parseCatalog")[0]["time_ms"]["gc"] > 0
    assert only_block(report, script, "runTool")[1]["call"]["target"] == "sleep"
    assert javascript(only_block(report, script, "callDependency")[1])[0]["file"].endswith("node_modules/slow/index.js")
    # The user's code that runs under an operation is not that operation.
    assert only_block(report, script, "revive")[1]["operation"] is None
    (module,) = [finding for block, finding in blocks_of(report, "(top level)") if block["stage"] == "running"]
    assert (module["culprit"]["file"], module["culprit"]["line"]) == (str(lab.folder / "own.js"), 3)
    assert module["operation"] is None


@every_build
def test_phases_and_stages(lab, node, strip):
    script = lab.app("node/phases.js")
    report, truth_ms = record_build(lab, node, strip, script)
    for name, expected in PHASES.items():
        block, finding = only_block(report, script, name)
        assert (block["stage"], block["phase"], finding["cause"]) == expected, name
        assert finding["operation"] is None, name
    for name in ("inImmediate", "tickAgain", "promiseAgain", "smallJob"):
        assert only_block(report, script, name)[0]["duration_ms"] >= truth_ms[name], name
    chunks = blocks_of(report, "inChunk")
    assert [place(finding["culprit"]) for _, finding in chunks] == 4 * [marked_place(script, "inChunk")]


@every_node
def test_chains_that_only_reschedule(lab, node):
    script = lab.app("node/chains.js")
    report, _ = lab.record(node, script, env=CLOSE_WATCH)
    assert only_block(report, script, "tick")[0]["phase"] == "next-tick"
    assert only_block(report, script, "react")[0]["phase"] == "microtasks"


@every_node
@pytest.mark.parametrize("kind", ["plain", "awaits"])
def test_es_module(lab, node, kind):
    folder = lab.folder / "a b%é"  # which its file: URL escapes
    folder.mkdir()
    for name in ("module.mjs", "planted.js"):
        (folder / name).write_bytes(lab.app(f"node/{name}").read_bytes())
    report, _ = lab.record(node, folder / "module.mjs", kind, env=CLOSE_WATCH)
    stages = {"atTopLevel": "startup", "inTimer": "running", "beforeExit": "running", "underExit": "shutdown"}
    assert {name: only_block(report, folder / "module.mjs", name)[0]["stage"] for name in stages} == stages


@every_node
@pytest.mark.parametrize("kind", ["sync", "async"])
def test_a_test_is_running(lab, node, kind):
    script = lab.app("node/suite.js")
    report, _ = lab.record(node, script, kind, env=CLOSE_WATCH)
    assert only_block(report, script, "inTest")[0]["stage"] == "running"


@every_node
def test_code_that_vm_runs_is_blamed_on_its_caller(lab, node):
    script = lab.app("node/contexts.js")
    report, _ = lab.record(node, script, env=CLOSE_WATCH)
    assert only_block(report, script, "runRule")[1]["operation"] == "vm"


@every_node
def test_read_that_never_ends(lab, node):
    script, fifo = lab.app("node/fifo.js"), lab.folder / "settings"
    os.mkfifo(fifo, 0o666)
    with lab.start(node, script, fifo) as process:
        wait_until(lambda: lab.recording.exists() and "readSettings" in lab.recording.read_text(), "the block")
        process.send_signal(signal.SIGKILL)
        process.wait()
    block, finding = only_block(lab.report(), script, "readSettings")
    assert (block["ended"], finding["operation"], finding["call"]["target"]) == (False, "readFileSync", str(fifo))


@every_node
def test_workers_and_cluster(lab, node):
    script = lab.app("node/loops.js")
    report, _ = lab.record(node, script, env=CLOSE_WATCH)
    loops = {loop["id"]: loop for loop in report["loops"]}
    worker, server, forked = (loops[only_block(report, script, name)[0]["loop"]]
                              for name in ("inWorker", "inServingWorker", "inClusterWorker"))
    assert [loop["role"] for loop in (worker, server, forked)] == ["worker", "main", "main"]
    assert worker["pid"] == server["pid"] != forked["pid"] == forked["tid"]
    assert len({worker["pid"], worker["tid"], server["tid"]}) == 3
    assert sum(loop["role"] != "helper" for loop in loops.values()) == 4


@pytest.mark.parametrize("package, is_block", [("piscina", False), ("mutex", True)])
def test_a_pools_worker_that_waits_for_a_job_is_idle(lab, package, is_block):
    worker = lab.folder / "node_modules" / package / "worker.js"
    worker.parent.mkdir(parents=True)
    worker.write_text("setTimeout(function waits() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);"
                      " setTimeout(() => {}, 10); }, 20);")
    report, _ = lab.record(SYSTEM_NODE, "-e", f"new worker_threads.Worker('{worker}')", env=CLOSE_WATCH)
    assert "worker" in [loop["role"] for loop in report["loops"]]
    assert len(blocks_of(report, "waits")) == is_block


@every_build
def test_full_collection(lab, node, strip):
    program, variables = stripped(lab, node) if strip else (node, {})
    report, (truth,) = lab.record(program, "--expose-gc", "--single-threaded-gc", lab.app("node/collect.js"),
                                  env=CLOSE_WATCH | variables)
    block = max(report.blocks(), key=lambda block: block["time_ms"]["gc"])
    assert (report.finding_of(block)["cause"], report.finding_of(block)["culprit"]) == ("gc", None)
    assert block["duration_ms"] >= truth["ms"]
    assert block["time_ms"]["gc"] > block["own_ms"] / 2


@pytest.mark.parametrize("how", ["eval", "data"])
def test_inline_source_stays_out(lab, how):
    source = "setTimeout(function inline() { 'hunter2'; for (let i = 0; i < 2e8; i++); }, 15)"
    arguments = ["-e", source if how == "eval" else f'import("data:text/javascript,{source}")']
    report, _ = lab.record(SYSTEM_NODE, *arguments, env=CLOSE_WATCH)
    ((_, finding),) = blocks_of(report, "inline")
    assert finding["culprit"]["file"] == ("[eval]" if how == "eval" else "[inline]")
    assert "hunter2" not in lab.recording.read_text()
