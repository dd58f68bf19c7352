"""Python's blocks, on every version, against the programs' own clocks and lines."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from runtimes import SYSTEM_PYTHON, every_python

both_loops = pytest.mark.parametrize("loop", ["asyncio", "uvloop"])

# By function: cause, operation.
BLOCKS = {
    "nap": ("sleep", "time.sleep"),
    "fetch": ("network_io", "urllib.request.urlopen"),
    "shout": ("pipe_io", "print"),
    "update_cache": ("lock", "Lock.acquire"),
    "parse": ("cpu", "json.loads"),
    "validate": ("cpu", "regular expression"),
    "log_in": ("cpu", "hashlib.pbkdf2_hmac"),
    "convert": ("child_process", "subprocess.run"),
    "shell_out": ("child_process", "os.system"),
    "crunch": ("cpu", None),
}


def place(frame):
    return frame and (frame["function"], frame["file"], frame["line"])


def find_block(report, truth):
    """The one block whose culprit is the truth's line, and its finding."""
    found = [(block, report.finding_of(block)) for block in report.blocks()]
    found = [(block, finding) for block, finding in found if place(finding["culprit"]) == place(truth)]
    assert len(found) == 1, (truth, [place(finding["culprit"]) for finding in report["findings"]])
    block, finding = found[0]
    # The iteration holds a little more than the planted call, and the machine may take the core away there too.
    assert truth["ms"] - 1 <= block["duration_ms"]
    assert block["own_ms"] <= truth["ms"] + 10
    assert finding["culprit"]["language"] == "python"
    return block, finding


def cause_of(block, finding):
    """On a crowded machine, a block that computes may wait longer for a core than it runs."""
    time = block["time_ms"]
    if finding["cause"] == "cpu_starved" and time["runqueue"] >= block["own_ms"] / 2:
        return "gc" if time["gc"] > time["cpu"] else "cpu"
    return finding["cause"]


def python_frames(finding):
    return [frame for frame in finding["stack"] if frame["language"] == "python"]


def check_blocks(report, truths):
    findings = {}
    for truth in truths:
        block, finding = find_block(report, truth)
        findings[truth["function"]] = finding
        assert (cause_of(block, finding), finding["operation"]) == BLOCKS[truth["function"]]
        if "peer" in truth:
            assert truth["peer"] in finding["call"]["target"]
    assert findings.keys() == BLOCKS.keys()
    assert findings["convert"]["call"]["target"] == "sleep"
    assert findings["shout"]["call"]["name"] == "write"
    assert len(report.own_blocks()) == len(BLOCKS)
    assert [(loop["runtime"], loop["role"]) for loop in report["loops"]] == [("python", "main")]
    assert report["gaps"] == []


@every_python
@both_loops
def test_usual_blocks(lab, python, loop):
    check_blocks(*lab.record(python, lab.app("python/blocks.py"), loop))


@pytest.mark.parametrize("loop", ["poll", "select"])
def test_other_selectors(lab, loop):
    check_blocks(*lab.record(SYSTEM_PYTHON, lab.app("python/blocks.py"), loop))


@every_python
def test_unusual_code(lab, python):
    folder = lab.folder / "données 数据"
    shutil.copytree(lab.app("python"), folder)
    report, truths = lab.record(python, folder / "shapes.py", "asyncio")
    findings = {truth["line"]: find_block(report, truth)[1] for truth in truths}
    assert len({finding["id"] for finding in findings.values()}) == len(truths) == 13
    by_name = {finding["culprit"]["function"]: finding for finding in findings.values()}
    del by_name["through_generated_code"]  # which calls time.sleep through a partial
    assert {finding["operation"] for finding in by_name.values()} == {"time.sleep"}

    deep = [frame["function"] for frame in python_frames(by_name["recurse"])]
    assert len(by_name["recurse"]["stack"]) >= 256 and (deep[0], deep[-1]) == ("recurse", "<module>")

    # sorted, in C, calls a Python function: the evaluation loop is entered again between the two.
    merged = [frame["function"] for frame in by_name["leaf"]["stack"]]
    assert merged[merged.index("leaf") + 1].startswith("_PyEval_EvalFrame")
    assert merged.index("through_c") > merged.index("leaf") + 2


def test_ids_survive_moved_lines(lab):
    shutil.copytree(lab.app("python"), lab.folder / "app")
    script = lab.folder / "app/shapes.py"
    ids = []
    for _ in range(2):
        report, truths = lab.record(SYSTEM_PYTHON, script, "asyncio")
        ids.append([find_block(report, truth)[1]["id"] for truth in truths])
        script.write_text("\n\n" + script.read_text())
    assert ids[0] == ids[1]


@every_python
@both_loops
def test_many_callbacks(lab, python, loop):
    report, _ = lab.record(python, lab.app("python/callbacks.py"), loop)
    many, one = report.own_blocks()
    assert report.finding_of(many)["culprit"]["function"] == report.finding_of(one)["culprit"]["function"] == "work"
    assert (many["cause"], cause_of(one, one)) == ("many_callbacks", "cpu")


@every_python
@both_loops
def test_collections(lab, python, loop):
    report, (collection, *others) = lab.record(python, lab.app("python/collect.py"), loop)
    block = report.own_blocks()[0]
    assert block["duration_ms"] >= collection["ms"] - 1
    assert cause_of(block, report.finding_of(block)) == "gc"
    assert [find_block(report, truth)[0]["time_ms"]["gc"] for truth in others] == [0, 0]


@every_python
def test_collection_time_agrees_with_the_interpreters_clock(lab, python):
    report, (truth,) = lab.record(python, lab.app("python/garbage.py"), "asyncio", env={"LOOPSPY_INTERVAL": "2ms"})
    time = max(report.own_blocks(), key=lambda block: block["own_ms"])["time_ms"]
    assert 0.15 < truth["gc_share"] < 0.85
    assert time["gc"] / (time["gc"] + time["cpu"]) == pytest.approx(truth["gc_share"], abs=0.15)


PARSES_MUCH = """import asyncio, json
text = json.dumps([[{}]] * 500000)
async def main():
    await asyncio.sleep(0.1)
    return json.loads(text)
kept = asyncio.run(main())
"""


def test_a_call_keeps_the_collections_that_it_causes(lab):
    report, _ = lab.record(SYSTEM_PYTHON, "-c", PARSES_MUCH, env={"LOOPSPY_INTERVAL": "4ms"})
    block = max(report.blocks(), key=lambda block: block["time_ms"]["gc"])
    finding = report.finding_of(block)
    assert block["time_ms"]["gc"] > 0
    assert {part["operation"] for part in (finding, *finding["contributors"])} == {"json.loads"}


@every_python
@both_loops
def test_waiting_for_the_gil(lab, python, loop):
    report, (truth,) = lab.record(python, lab.app("python/gil.py"), loop)
    _, finding = find_block(report, truth)
    assert (finding["cause"], finding["operation"]) == ("lock", "GIL")


@every_python
@pytest.mark.parametrize("company", ["alone", "beside_a_thread"])
def test_taking_a_free_gil_is_no_wait(lab, python, company):
    report, (truth,) = lab.record(python, lab.app("python/free_gil.py"), "asyncio", company,
                                  env={"LOOPSPY_INTERVAL": "1ms"})
    find_block(report, truth)
    assert '"GIL"' not in lab.recording.read_text()


@both_loops
@pytest.mark.parametrize("scene", ["two_runs", "one_loop_twice", "unclosed_loop", "slow_start_and_exit",
                                   "client_thread", "process_pool", "loop_in_a_thread",
                                   "selector_in_an_executor", "mock_server_thread", "loop_after_a_selector"])
def test_only_the_guilty_are_accused(lab, loop, scene):
    report, (truth,) = lab.record(SYSTEM_PYTHON, lab.app("python/innocent.py"), loop, scene)
    block, _ = find_block(report, truth)
    assert report.own_blocks() == [block]


@every_python
def test_a_pause_between_runs_is_no_block(lab, python):
    report, (truth,) = lab.record(python, lab.app("python/innocent.py"), "uvloop", "one_loop_twice")
    assert report.own_blocks() == [find_block(report, truth)[0]]


@pytest.mark.parametrize("selector", ["EpollSelector", "PollSelector", "SelectSelector"])
def test_a_server_with_its_own_loop(lab, selector):
    report, (truth,) = lab.record(SYSTEM_PYTHON, lab.app("python/own_loop.py"), selector)
    assert report.own_blocks() == [find_block(report, truth)[0]]


@pytest.mark.parametrize("threads, role", [(None, "helper"), ("python3", "main")])
def test_a_selector_on_a_thread_is_a_loop_only_when_it_is_named(lab, threads, role):
    program = "import runpy, sys, threading; threading.Thread(target=runpy.run_path, args=[sys.argv.pop()]).start()"
    report, _ = lab.record(SYSTEM_PYTHON, "-c", program, "EpollSelector", lab.app("python/own_loop.py"),
                           env={"PYTHONPATH": lab.app("python"), "LOOPSPY_THREADS": threads})
    assert [loop["role"] for loop in report["loops"] if loop["tid"] != loop["pid"]] == [role]
    assert len(report.own_blocks()) == (role == "main")


def test_a_loop_of_a_c_library_on_a_thread_is_a_loop(lab):
    report, (truth,) = lab.record(SYSTEM_PYTHON, lab.app("python/glib_thread.py"))
    assert report.own_blocks() == [find_block(report, truth)[0]]


@both_loops
def test_a_dependency_is_the_culprit_only_when_no_code_of_the_user_called_it(lab, loop):
    package = lab.folder / "site-packages/slowlib"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("import time\ndef query():\n    time.sleep(0.08)\n")
    script = lab.folder / "app.py"
    script.write_text("import asyncio, slowlib, truth\n"
                      "async def main():\n"
                      "    slowlib.query()\n"
                      "    asyncio.get_running_loop().call_later(0.01, slowlib.query)\n"
                      "    await asyncio.sleep(0.2)\n"
                      "truth.serve(main)\n")
    report, _ = lab.record(SYSTEM_PYTHON, script, loop, env={"PYTHONPATH": f"{package.parent}:{lab.app('python')}"})
    called, alone = (report.finding_of(block) for block in report.own_blocks())
    assert (place(called["culprit"]), called["operation"]) == (("main", str(script), 3), "slowlib.query")
    assert (place(alone["culprit"]), alone["operation"]) == (("query", str(package / "__init__.py"), 3), "time.sleep")


INLINE_PROGRAM = """import asyncio, time
async def main():
    await asyncio.sleep(0.1)
    time.sleep(len("hunter2") / 100)
    await asyncio.sleep(0.01)
asyncio.run(main())
"""


@every_python
def test_inline_source_is_not_recorded(lab, python):
    report, _ = lab.record(python, "-c", INLINE_PROGRAM)
    (block,) = report.own_blocks()
    assert place(report.finding_of(block)["culprit"]) == ("main", "<string>", 4)
    assert "hunter2" not in lab.recording.read_text()


CLAIMS_TO_BE_3_99 = """import ctypes, mmap
version = ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version"))
ctypes.CDLL(None).mprotect(ctypes.c_void_p(version & -mmap.PAGESIZE), 1, mmap.PROT_READ | mmap.PROT_WRITE)
ctypes.c_ulong.from_address(version).value = 0x036300F0
"""


@every_python
def test_an_unknown_version_gives_native_frames_and_a_gap(lab, python):
    if "3.10" in subprocess.check_output([python, "-V"], text=True):
        pytest.skip("3.10 has no Py_Version to change")
    report, _ = lab.record(python, "-c", CLAIMS_TO_BE_3_99 + INLINE_PROGRAM)
    (block,) = report.own_blocks()
    finding = report.finding_of(block)
    assert finding["cause"] == "sleep" and finding["stack"] and not python_frames(finding)
    assert any("CPython 3.99" in gap["why"] for gap in report["gaps"])


@every_python
def test_rows_agree_with_the_headers(python):
    versions = ROOT / "analyzer/stacks/cpython/versions"
    ask = "import sys, sysconfig; print(sys.version_info.minor, sysconfig.get_path('include'))"
    minor, include = subprocess.check_output([python, "-c", ask], text=True).split()
    if not Path(include, "Python.h").exists():
        pytest.skip(f"{python} has no headers")
    row = subprocess.check_output([python, versions / "print_row.py"], text=True)
    assert row == (versions / f"python_3_{minor}.c").read_text()
