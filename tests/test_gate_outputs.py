"""The verdict as JUnit XML, SARIF and GitHub's annotations and step summary."""

import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import markdown_it
import pytest

from gating import BROKEN, PASSED, UNJUDGED, check, with_blocks, work
from recordings import Recording

FLAGS = ("--max-block", "100ms", "--max-blocked", "9s", "--junit", "out/junit.xml", "--sarif", "out/log.sarif")
ODD_NAME = '::warning::<b>&"]]>{0}[x](y)\x1b[2J\uffff\udcff\n::error::%0A\r##[error]\n```\n# `h` |'


@pytest.fixture
def outputs(lab):
    """Checks a recording as a GitHub job would, from a package of a repository."""
    package = lab.folder / "api"
    package.mkdir()
    package.chmod(0o777)
    summary = lab.folder / "summary.md"

    def run(recording, status):
        env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": lab.folder, "GITHUB_STEP_SUMMARY": summary}
        log = check(lab, recording, *FLAGS, cwd=package, env=env, expect=status)
        suite = ElementTree.parse(package / "out/junit.xml").find("testsuite")
        assert [int(suite.get(count)) for count in ("tests", "failures", "errors")] == [
            len(suite.findall(path)) for path in ("testcase", "*/failure", "*/error")]
        sarif = json.loads((package / "out/log.sarif").read_text())
        assert sarif["version"] == "2.1.0"
        return log, suite, sarif["runs"][0], summary.read_text()
    return run


def commands(log):
    """The lines that GitHub's runner would obey."""
    return [line for line in log.splitlines() if line.strip().startswith("::") or "##[" in line]


def place_of(result):
    location = result["locations"][0]["physicalLocation"]
    return unquote(location["artifactLocation"]["uri"]), location["region"]["startLine"]


def test_each_output_holds_the_finding(lab, outputs):
    log, suite, run, summary = outputs(with_blocks((212, work(file=f"{lab.folder}/api/a b,c.js"))), BROKEN)
    [annotation] = commands(log)
    assert re.fullmatch(r"::error file=api/a b%2Cc\.js,line=17,title=[^:,]*212 ms[^:,]*::.*resize.*", annotation)
    failed = suite.find("testcase[failure]")
    assert (failed.get("file"), failed.get("line")) == ("api/a b,c.js", "17")
    assert "212 ms" in failed[0].get("message") and '"function":"resize"' in failed[0].text
    assert len(suite.find("testcase[@name='max-blocked']")) == 0
    [result] = run["results"]
    assert result["ruleId"] == "max-block" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert place_of(result) == ("api/a b,c.js", 17) and "212 ms" in result["message"]["text"]
    assert list(result["partialFingerprints"].values()) == [lab.report()["findings"][0]["id"]]
    assert "FAILED" in summary and "c.js:17" in summary


def test_a_path_recorded_in_a_container_is_found_in_the_repository(lab, outputs):
    (lab.folder / "api/src").mkdir()
    (lab.folder / "api/src/images.js").touch()
    blocks = (300, work(file="/srv/app/src/images.js")), (200, work("other", file="/srv/app/elsewhere.js"))
    log, _, run, _ = outputs(with_blocks(*blocks), BROKEN)
    assert [place_of(result) for result in run["results"]] == [("api/src/images.js", 17), ("loopspy.json", 1)]
    assert ["file=" in line for line in commands(log)] == [True, False]


def test_a_pass_has_no_finding_and_warns_of_a_stale_rule(lab, outputs):
    (lab.folder / "loopspy.json").write_text('{"allow": [{"function": "gone", "reason": "r"}]}')
    log, suite, run, summary = outputs(with_blocks(), PASSED)
    assert [line.split()[0] for line in commands(log)] == ["::warning"]
    assert (suite.get("tests"), suite.get("failures"), run["results"]) == ("2", "0", [])
    assert run["invocations"][0]["executionSuccessful"] and "passed" in summary


def test_an_unjudged_run_passes_in_no_output(outputs):
    log, suite, run, summary = outputs(Recording(runtime=None), UNJUDGED)
    assert "no event loop" in commands(log)[0]
    assert (suite.get("tests"), suite.get("errors")) == ("1", "1")
    assert not run["invocations"][0]["executionSuccessful"] and "CANNOT JUDGE" in summary


def test_text_from_the_program_stays_text(lab, outputs):
    blamed = work(ODD_NAME, f"{lab.folder}/{ODD_NAME}", cause="file_io", call="read", target=ODD_NAME)
    blamed["texts"][1] = ODD_NAME
    recording = with_blocks((212, blamed), program=ODD_NAME)
    recording.gap(ODD_NAME, ODD_NAME, ODD_NAME)
    recording.gap(ODD_NAME, ODD_NAME, ODD_NAME, kind="loops")
    log, suite, run, summary = outputs(recording, BROKEN)
    assert [line.split()[0] for line in commands(log)] == ["::error", "::error"] and "\x1b" not in log
    assert all("%250A" in line for line in commands(log))
    assert '<b>&"]]>' in suite.find("*/failure").text
    assert r"{{0}}\[x\](y)" in run["results"][0]["message"]["text"]
    blocks = [token.type for token in markdown_it.MarkdownIt().parse(summary)]
    assert blocks == ["heading_open", "inline", "heading_close", "code_block"]


def test_the_step_summary_is_added_to(lab, outputs):
    outputs(with_blocks(), PASSED)
    assert outputs(with_blocks(), PASSED)[3].count("### loopspy check") == 2


def test_outside_github_there_are_no_annotations(lab):
    assert commands(check(lab, with_blocks((212, work())), *FLAGS, expect=BROKEN)) == []


@pytest.mark.parametrize("path, cause", [("/dev/full", "No space"), ("run.jsonl", "is a recording"),
                                         ("loopspy.json", "is an input")])
def test_a_file_that_cannot_be_written_is_an_error(lab, path, cause):
    assert cause in check(lab, with_blocks(), "--junit", path, config={"max-block": 100}, expect=UNJUDGED)
    check(lab, lab.recording, expect=PASSED)
