"""TypeScript and bundles are reported by their original file, line and name."""

import json
import os
import shutil

import pytest

from node_truth import CLOSE_WATCH, COMPILER, blocks_of, javascript, map_gaps, marked_place, only_block, place
from runtimes import SYSTEM_NODE, every_node

BUNDLE = ["esbuild", "src/shop.ts", "--bundle", "--platform=node", "--outfile=dist/shop.js"]


@pytest.fixture
def project(lab):
    shutil.copytree(lab.app("node/typescript"), lab.folder / "src")
    auditor = lab.folder / "node_modules/auditor"
    auditor.mkdir(parents=True)
    (auditor / "index.js").write_text("\nexports.audit = function audit() { for (let i = 0; i < 1e8; i++); };\n")
    return lab.folder


def build(lab, *command):
    result = lab.run(*command, watched=False)
    assert result.returncode == 0, result.stdout + result.stderr


def record(lab, node=SYSTEM_NODE):
    return lab.record(node, "dist/shop.js", env=CLOSE_WATCH)[0]


def assert_original(report, project):
    assert map_gaps(report) == []
    shop, prices = project / "src/shop.ts", project / "src/prices.ts"
    frames = javascript(only_block(report, prices, "totalPrice")[1])
    assert place(frames[1]) == marked_place(shop, "checkOut")
    # A dependency stays one inside a bundle.
    frames = javascript(only_block(report, shop, "review")[1])
    assert (frames[0]["file"], frames[0]["line"]) == (str(project / "node_modules/auditor/index.js"), 2)


def assert_generated(report, project):
    ((_, finding),) = blocks_of(report, "totalPrice")
    generated = project / "dist/shop.js"
    assert finding["culprit"]["file"] == str(generated)
    assert "basket" in generated.read_text().splitlines()[finding["culprit"]["line"] - 1]


@every_node
@pytest.mark.parametrize("where", ["inline", "linked"])
def test_minified_bundle(lab, project, node, where):
    build(lab, *BUNDLE, "--minify", f"--sourcemap={where}")
    assert "totalPrice" not in (project / "dist/shop.js").read_text().partition("//#")[0]
    assert_original(record(lab, node), project)


def test_compiled_files_and_a_report_that_travels(lab, project):
    build(lab, *COMPILER, "src/shop.ts", "--sourceMap")
    record(lab)
    shutil.rmtree(project / "dist")
    assert_original(lab.report(), project)


def test_index_map(lab, project):
    build(lab, *BUNDLE, "--minify", "--sourcemap")
    script, beside = project / "dist/shop.js", project / "dist/shop.js.map"
    script.write_text("// A banner.\nvoid 0;" + script.read_text())
    banner = {"version": 3, "sources": ["banner.js"], "names": ["banner"], "mappings": "AAAAA;AACA"}
    sections = [{"offset": {"line": 0, "column": 0}, "map": banner},
                {"offset": {"line": 1, "column": len("void 0;")}, "map": json.loads(beside.read_text())}]
    beside.write_text(json.dumps({"version": 3, "sections": sections}, indent=1), "utf-8-sig", newline="\r\n")
    assert_original(record(lab), project)


def test_map_without_a_comment_counts_unless_stale(lab, project):
    build(lab, *BUNDLE, "--sourcemap=external")
    assert_original(record(lab), project)
    os.utime(project / "dist/shop.js.map", (1e9, 1e9))
    report = record(lab)
    assert_generated(report, project)
    assert map_gaps(report) == []


@pytest.mark.parametrize("damage", ["missing", "cut", "fifo", "huge"])
def test_unusable_map_leaves_the_generated_line(lab, project, damage):
    build(lab, *BUNDLE, "--sourcemap")
    beside = project / "dist/shop.js.map"
    if damage in ("cut", "huge"):
        os.truncate(beside, 300 if damage == "cut" else 1 << 30)
    else:
        beside.unlink()
    if damage == "fifo":
        os.mkfifo(beside, 0o666)
    report = record(lab)
    assert_generated(report, project)
    assert map_gaps(report) == [f"the original lines of {project}/dist/shop.js"]
