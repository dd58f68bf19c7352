"""What the tests of Node share: the truth of the programs in testapps/node, and altered copies of a Node."""

import re
import subprocess
from pathlib import Path

import pytest

from runtimes import NODES, SYSTEM_NODE

# On a busy machine too, a planted block is then the program's own and has many samples.
CLOSE_WATCH = {"LOOPSPY_THRESHOLD": "10ms", "LOOPSPY_INTERVAL": "4ms"}

COMPILER = [SYSTEM_NODE, "/usr/share/nodejs/typescript/bin/tsc", "--outDir", "dist", "--lib", "es5", "--skipLibCheck"]

# Stripped copies of the oldest and the newest have neither the names of V8's insides nor those of libuv's.
every_build = pytest.mark.parametrize("node, strip", [
    *(pytest.param(*node.values, False, id=node.id, marks=node.marks) for node in NODES),
    *(pytest.param(*node.values, True, id=f"{node.id}-stripped", marks=node.marks) for node in (NODES[0], NODES[-1]))])


def marked_line(script, name):
    lines = Path(script).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"// blocks: {name}")]
    return number


def place(frame):
    return frame["function"], frame["file"], frame["line"]


def marked_place(script, name):
    return name, str(script), marked_line(script, name)


def blocks_of(report, function):
    """The blocks whose culprit is this function, each with its finding."""
    pairs = [(block, report.finding_of(block)) for block in report["blocks"] if block["finding"]]
    return [(block, finding) for block, finding in pairs if (finding["culprit"] or {}).get("function") == function]


def only_block(report, script, name):
    """The one block that is blamed on a function, which must be at its marked line, and its finding."""
    found = blocks_of(report, name)
    assert len(found) == 1, (name, [(finding["culprit"], finding["total_ms"]) for finding in report["findings"]])
    assert place(found[0][1]["culprit"]) == marked_place(script, name)
    return found[0]


def javascript(finding):
    return [frame for frame in finding["stack"] if frame["language"] == "javascript"]


def map_gaps(report):
    return [gap["what"] for gap in report["gaps"] if "source map" in gap["why"]]


def copy_of_v8(lab, node, alter):
    """Has `alter` write a copy of the file that holds V8. Returns the command and the variables that run it."""
    libraries = subprocess.run(["ldd", node], capture_output=True, text=True, check=True).stdout
    shared = re.search(r"libnode\S* => (\S+)", libraries)
    original = Path(shared[1] if shared else node)
    copy = lab.folder / original.name
    alter(original, copy)
    copy.chmod(0o755)
    if shared:
        return node, {"LD_PRELOAD": f"{lab.library}:{copy}", "LD_LIBRARY_PATH": original.parent}
    return copy, {}


def stripped(lab, node):
    return copy_of_v8(lab, node, lambda original, copy: subprocess.run(["strip", "-o", copy, original], check=True))
