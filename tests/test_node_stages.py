"""Where a Node program's start ends and its shutdown begins."""

import pytest

from node_truth import CLOSE_WATCH, blocks_of, every_build, only_block, stripped
from runtimes import SYSTEM_NODE, every_node


@every_build
def test_a_top_level_loop_with_a_backlog_is_running(lab, node, strip):
    program, variables = stripped(lab, node) if strip else (node, {})
    report, truths = lab.record(program, lab.app("node/consumer.mjs"), env=CLOSE_WATCH | variables)
    assert [block["stage"] for block, _ in blocks_of(report, "firstEvaluation")] == ["startup"]
    consumed = [block for block, _ in blocks_of(report, "consume")]
    assert {block["stage"] for block in consumed} == {"running"}
    # Chunks that the stream has read ahead are consumed in one iteration.
    assert sum(block["duration_ms"] for block in consumed) >= sum(truth["ms"] for truth in truths[1:])


@every_build
def test_one_fetch_is_no_block(lab, node, strip):
    program, variables = stripped(lab, node) if strip else (node, {})
    report, _ = lab.record(program, lab.app("node/fetch.js"), env=CLOSE_WATCH | variables)
    stages = {finding["stage"] for finding in report["findings"] if finding["operation"] == "loading fetch"}
    assert stages == {"startup"}
    for block in report.own_blocks():
        assert not any("DrainTasks" in (frame["function"] or "") for frame in report.finding_of(block)["stack"])


def check_boot(lab, node, scene, function, expected):
    script = lab.folder / ("boot.test.js" if scene == "test" else "boot.js")
    script.write_bytes(lab.app("node/boot.js").read_bytes())
    report, _ = lab.record(node, script, scene, env=CLOSE_WATCH)
    assert [block["stage"] for block, _ in blocks_of(report, function)] == [expected]
    if scene != "neverListens":
        assert only_block(report, script, "loadLate")[0]["stage"] == "running"


@every_node
def test_loading_before_the_first_listen_is_startup(lab, node):
    check_boot(lab, node, "requires", "loadEarly", "startup")


@pytest.mark.parametrize("scene, function, expected", [
    ("framework", "compileRoutes", "startup"),
    ("works", "ownWork", "running"),
    ("timer", "loadEarly", "running"),
    ("test", "loadEarly", "running"),
    ("neverListens", "loadEarly", "running"),
])
def test_only_a_boot_is_excused_by_a_listen(lab, scene, function, expected):
    check_boot(lab, SYSTEM_NODE, scene, function, expected)
