"""JavaScript frames are right in each of V8's tiers, at any depth, and agree with V8's own."""

import re
import struct
import subprocess

import pytest

from node_truth import CLOSE_WATCH, blocks_of, copy_of_v8, javascript, marked_place, only_block, place
from runtimes import SYSTEM_NODE, every_node

TYPESCRIPT = "/usr/share/nodejs/typescript"
NEVER_OPTIMISE = ["--max-optimized-bytecode-size=0", "--no-maglev"]
TIERS = {
    "interpreter": [*NEVER_OPTIMISE, "--no-sparkplug"],
    "interpreter-for-perf": [*NEVER_OPTIMISE, "--no-sparkplug", "--interpreted-frames-native-stack"],
    "baseline": [*NEVER_OPTIMISE, "--always-sparkplug"],
    "maglev": ["--maglev", "--no-turbofan"],
    "turbofan": ["--no-maglev"],
}


def major_version(node):
    return int(subprocess.check_output([node, "--version"], text=True)[1:].partition(".")[0])


@every_node
@pytest.mark.parametrize("tier", TIERS)
def test_tier(lab, node, tier):
    flags = TIERS[tier]
    if major_version(node) < 22:
        if tier == "maglev":
            pytest.skip("Maglev came with Node 22")
        flags = [flag for flag in flags if "maglev" not in flag]
    script = lab.app("node/tiers.js")
    report, _ = lab.record(node, *flags, script, env=CLOSE_WATCH)
    frames = javascript(only_block(report, script, "mix")[1])
    assert [place(frame) for frame in frames[:4]] == [marked_place(script, name)
                                                      for name in ("mix", "step", "round", "crunch")]


@every_node
def test_under_code_coverage(lab, node):
    script = lab.app("node/tiers.js")
    report, _ = lab.record(node, script, env=CLOSE_WATCH | {"NODE_V8_COVERAGE": lab.folder})
    assert place(javascript(only_block(report, script, "mix")[1])[1]) == marked_place(script, "step")


@every_node
def test_short_lived_closures_keep_their_names(lab, node):
    lab.record(node, lab.app("node/churn.js"), env=CLOSE_WATCH | {"LOOPSPY_INTERVAL": "1ms"})
    folded = lab.loopspy("report", "--format", "folded", lab.recording).stdout
    calls = set(re.findall(r"\b(\w+)Outer [^;]*;(\w+)Inner ", folded))
    assert calls == {("red", "red"), ("blue", "blue")}


@every_node
@pytest.mark.parametrize("depth", [200, 5000])
def test_deep_stack_keeps_its_order_and_both_ends(lab, node, depth):
    script = lab.app("node/deep.js")
    report, _ = lab.record(node, script, depth, env=CLOSE_WATCH)
    names = [frame["function"] or "?" for frame in only_block(report, script, "bottom")[1]["stack"]]
    assert names.count("descend") == depth if depth == 200 else names.count("descend") >= 250
    in_order = ["bottom", "descend", "reviver", "JSON.parse", "outermost", "processTimers", "uv_run"]
    assert sorted(in_order, key=names.index) == in_order
    between = names[names.index("reviver") + 1:names.index("JSON.parse")]
    assert any(name.startswith("v8::internal::") for name in between)


def stack_of(line):
    fields = line.split("\t")[1:]
    unnamed = {"(anonymous)": "", "(top level)": ""}
    return [(unnamed.get(name, name), file, number) for name, file, number in zip(*[iter(fields)] * 3)]


@every_node
def test_typescript_compiler_agrees_with_v8(lab, node):
    oracle = lab.app("node/oracle")
    result = lab.run(oracle / "probe", node, oracle / "compile.js", oracle / "addon.node", TYPESCRIPT, watched=False)
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    pairs = [(stack_of(ours)[:200], stack_of(v8s)[:200]) for ours, v8s in zip(lines[::2], lines[1::2])]
    different = [(ours[:3], v8s[:3]) for ours, v8s in pairs if ours != v8s or not v8s]
    assert len(pairs) >= 100
    assert len(different) <= 0.01 * len(pairs), different[:5]


@every_node
def test_3_ms_block_gets_its_function(lab, node):
    report, _ = lab.record(node, lab.app("node/brief.js"), env={"LOOPSPY_THRESHOLD": "2ms"})
    named = sorted((block["start_ms"], name) for name in ("early", "late") for block, _ in blocks_of(report, name)
                   if block["stage"] == "running")  # at startup the program times the same functions
    names = [name for _, name in named]
    assert names == sorted(names)
    assert 45 <= len(names) <= 50


def anonymous_findings(lab, source):
    script = lab.folder / "closures.js"
    script.write_text(source.replace("./planted", str(lab.app("node/planted"))))
    report, _ = lab.record(SYSTEM_NODE, script, env=CLOSE_WATCH)
    return [finding["id"] for _, finding in blocks_of(report, "(anonymous)")]


def test_anonymous_functions_differ_and_survive_moved_lines(lab):
    source = lab.app("node/closures.js").read_text()
    before = anonymous_findings(lab, source)
    assert len(set(before)) == 3
    moved = "\n\n" + source.replace("() => {\n", "() => {\n  // A new comment.\n\n").replace("\n", "\r\n")
    assert anonymous_findings(lab, moved) == before


def test_lines_count_as_javascript_does(lab):
    script = lab.folder / "endings.js"
    four_lines = "\ufeff// 𝄞 été\r\n\r/*\u2028*/\n"
    script.write_bytes(f"{four_lines}setTimeout(function été() {{ for (let i = 0; i < 2e8; i++); }}, 15);".encode())
    report, _ = lab.record(SYSTEM_NODE, script, env=CLOSE_WATCH)
    assert [place(finding["culprit"]) for _, finding in blocks_of(report, "été")] == [("été", str(script), 5)]


def claim_small_pointers(original, copy):
    listing = subprocess.check_output(["objdump", "-hT", original], text=True)
    address, section = re.search(r"^(\w+) .* (\.\S+)\t.* v8dbg_TaggedSize$", listing, re.MULTILINE).groups()
    start, offset = re.search(rf" {re.escape(section)} +\w+ +(\w+) +\w+ +(\w+)", listing).groups()
    content = bytearray(original.read_bytes())
    struct.pack_into("i", content, int(address, 16) - int(start, 16) + int(offset, 16), 4)
    copy.write_bytes(content)


def test_unknown_layout_gives_native_frames_and_a_gap(lab):
    program, variables = copy_of_v8(lab, SYSTEM_NODE, claim_small_pointers)
    report, (truth,) = lab.record(program, lab.app("node/tiers.js"), env=CLOSE_WATCH | variables)
    assert any("compresses pointers" in gap["why"] for gap in report["gaps"])
    assert report["summary"]["max_block_ms"] >= truth["ms"]
    assert not any(javascript(finding) for finding in report["findings"])
    assert any(finding["stack"] for finding in report["findings"])
