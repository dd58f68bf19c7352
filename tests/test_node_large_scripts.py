"""A large script costs no samples, and its lines are right or absent, whatever happens while it is read."""

import base64
import json

import pytest

from node_truth import CLOSE_WATCH
from runtimes import NODES, SYSTEM_NODE

PADDING_LINES = 300_000
SPIN = "function spin(ms) { for (const end = Date.now() + ms; Date.now() < end;); }\n"


def write_mapped(script, call):
    """A script with an inline map of 40 MB, which puts all of its first line at line 7 of big.ts."""
    source_map = {"version": 3, "sources": ["big.ts"], "names": [], "mappings": "AAMA",
                  "sourcesContent": ["x" * 30_000_000]}
    encoded = base64.b64encode(json.dumps(source_map).encode()).decode()
    script.write_text(f"{SPIN}setTimeout(() => {{ {call} }}, 50);\n"
                      f"//# sourceMappingURL=data:application/json;base64,{encoded}\n")


def recorded(lab, kind):
    lab.report()  # waits for the recorder
    return [record for record in map(json.loads, lab.recording.read_text().splitlines()) if record["type"] == kind]


def places(lab, function):
    """Of every frame, since a block in a process with such a string may be blamed on the collector."""
    return {(frame["file"], frame.get("line")) for frame in recorded(lab, "frame") if frame.get("function") == function}


def test_a_large_inline_map_delays_no_sample(lab):
    script = lab.folder / "big.js"
    write_mapped(script, "spin(60); setTimeout(() => {}, 500);")
    lab.record(SYSTEM_NODE, script, env=CLOSE_WATCH)
    assert places(lab, "spin") == {(str(lab.folder / "big.ts"), 7)}
    block = max((block for block in recorded(lab, "block") if block["stage"] == "running"),
                key=lambda block: block["duration_ns"])
    assert sum(count for _, _, _, count, *_ in block["samples"]) >= 3


@pytest.mark.parametrize("ending", ["process.exit()", "process.kill(process.pid, 'SIGKILL')"])
def test_a_process_that_goes_straight_after_its_block(lab, ending):
    script = lab.folder / "big.js"
    write_mapped(script, f"spin(60); {ending};")
    lab.run(SYSTEM_NODE, script, env=CLOSE_WATCH)
    assert places(lab, "spin") == {(str(lab.folder / "big.ts"), 7)}


def test_a_file_that_was_replaced_gives_no_lines_to_a_process_that_has_gone(lab):
    script, later = lab.folder / "big.js", lab.folder / "later.js"
    padding = f"//{'x' * 200}\n" * PADDING_LINES
    start = (f"require('fs').renameSync('{later}', __filename);"
             "setTimeout(() => { spin(30); process.kill(process.pid, 'SIGKILL'); }, 50);\n")
    script.write_text(start + padding + "  " + SPIN)
    later.write_text(start + padding + "\n\n" + SPIN)
    lab.run(SYSTEM_NODE, script, env=CLOSE_WATCH)
    assert places(lab, "spin") in ({(str(script), None)}, {(str(script), PADDING_LINES + 2)})


# Each script is a young string of two-byte characters, past the part that is copied at once. The flags have every
# collection move all that it can.
MOVING = """
function next(round) {
  const type = round % 4 ? 'minor' : 'major';
  const source = `// \\u1234${'-'.repeat(round)}\\n`.repeat(Math.floor(50000 / (round + 5))) +
    `(function work${round}() { for (const end = Date.now() + 30; Date.now() < end;) gc({ type: '${type}' }); })`;
  console.log('truth', JSON.stringify({ name: `work${round}`, line: source.split('\\n').length }));
  require('vm').runInThisContext(source, '/made.js')();
  if (round < 12) setTimeout(next, 5, round + 1);
}
setTimeout(next, 15, 0);
"""


@pytest.mark.parametrize("node", [NODES[0], NODES[-1]])
def test_lines_of_a_source_that_the_collector_moves(lab, node):
    _, truths = lab.record(node, "--expose-gc", "--stress-compaction", "-e", MOVING, env=CLOSE_WATCH)
    found = {(frame["function"], frame["line"]) for frame in recorded(lab, "frame")
             if frame.get("function", "").startswith("work") and "line" in frame}
    assert found <= {(truth["name"], truth["line"]) for truth in truths}
    assert len(found) > len(truths) / 2
