"""Each export, as the program that people would give it to reads it."""

import collections
import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT
from incidents import HOSTILE, INDEX, PARSE, hostile, incident, without_samples, write_report
from recordings import Recording, busy_server, js, sample

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
DEVTOOLS = ROOT / "tests/devtools"
FILES = ["a.txt", "a.json", "a.html", "a.md", "a.pb.gz", "a.folded", "a.trace.json", "a.prom"]


def needs(name, is_there):
    return pytest.mark.skipif(not is_there, reason=f"{name} is not installed (make ci-deps)")


needs_go = needs("go", shutil.which("go"))
needs_promtool = needs("promtool", shutil.which("promtool"))
needs_flamegraph = needs("flamegraph.pl", FLAMEGRAPH.exists())
needs_devtools = needs("DevTools' trace engine", (DEVTOOLS / "node_modules").exists())


def consume(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def text_of(path):
    content = path.read_bytes()
    return gzip.decompress(content).decode(errors="replace") if path.suffix == ".gz" else content.decode()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("arguments, kept", [
    ([], {"parseCatalog", "makeThumbnail", "loadSettings"}),
    (["--since", "3s"], {"makeThumbnail", "loadSettings"}),
    (["--until", "5s"], {"parseCatalog", "makeThumbnail"}),
    (["--process", "mailer"], {"loadSettings"}),
    (["--top", "1"], {"parseCatalog"}),
], ids=["all", "since", "until", "process", "top"])
def test_filters_work_for_every_format(lab, name, arguments, kept):
    text = text_of(write_report(lab, incident(), name, *arguments))
    assert {culprit for culprit in ("parseCatalog", "makeThumbnail", "loadSettings") if culprit in text} == kept


@pytest.mark.parametrize("name", FILES)
def test_a_run_without_a_loop_has_a_report_in_every_format(lab, name):
    assert write_report(lab, Recording(runtime=None), name).stat().st_size > 0 or name == "a.folded"


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.folded", "a.trace.json", "a.prom"])
def test_hostile_names_leave_valid_text_without_escape_sequences(lab, name):
    assert not re.search("[\x00-\x09\x0b-\x1f]", text_of(write_report(lab, hostile(), name)))


def pprof_top(path, *options):
    """Maps each function to its flat and cumulative milliseconds."""
    table = consume("go", "tool", "pprof", "-top", "-unit=ms", "-nodefraction=0", "-nodecount=1000", *options, path)
    rows = re.findall(r"^ *([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)(?:ms)? +\S+% +(.*)$", table, re.MULTILINE)
    return {name: (float(flat), float(cumulative)) for flat, cumulative, name in rows}


@needs_go
def test_pprof_reads_times_lines_and_labels(lab):
    path = write_report(lab, incident(), "a.pb.gz")
    top = pprof_top(path)
    assert (top["parseCatalog"], top["indexCatalog"], top["route"]) == ((450, 450), (150, 150), (0, 1000))
    assert top["[startup]"] == (0, 300)
    assert pprof_top(path, "-lines")["makeThumbnail /app/images.js:17"] == (0, 400)
    assert pprof_top(path, "-tagfocus=cause=file_io") == {"read": (100, 100), "loadSettings": (0, 100)}
    assert "loadModels" not in pprof_top(path, "-tagfocus=stage=running")


@needs_go
def test_pprof_tells_anonymous_functions_apart_and_loses_no_time(lab):
    recording = without_samples()
    for line in (3, 40):
        recording.block(line * 10, [sample([js(None, line=line, fingerprint=line)])])
    assert pprof_top(write_report(lab, recording, "a.pprof")) == {
        "[no stack]": (250, 250), "(anonymous) server.js:3": (30, 30), "(anonymous) server.js:40": (400, 400)}


@needs_go
def test_pprof_keeps_hostile_names_apart(lab):
    top = pprof_top(write_report(lab, hostile(), "a.pprof"))
    assert list(top.values()) == [(100, 100)] * len(HOSTILE)
    assert HOSTILE[0] in top and not any("\x1b" in name for name in top)


def flame_boxes(path):
    """Maps each box's name to its microseconds."""
    svg = ElementTree.fromstring(consume("perl", FLAMEGRAPH, "--countname", "us", path))
    boxes = collections.Counter()
    for title in svg.iter("{http://www.w3.org/2000/svg}title"):
        name, count = re.fullmatch(r"(.*) \(([\d,]+) us, [\d.]+%\)", title.text).groups()
        boxes[name] += int(count.replace(",", ""))
    return boxes


@needs_flamegraph
def test_flamegraph_draws_folded_stacks(lab):
    boxes = flame_boxes(write_report(lab, incident(), "a.folded"))
    assert boxes["all"] == 1_400_000
    assert (boxes["node mailer.js"], boxes["[startup]"], boxes["route (routes.js:31)"]) == (100_000, 300_000, 1_000_000)
    assert boxes["parseCatalog (catalog.js:5)"] == 450_000


@needs_flamegraph
def test_hostile_names_make_no_frames_of_their_own(lab):
    path = write_report(lab, hostile(), "a.folded")
    assert [line.count(";") for line in path.read_text().splitlines()] == [1] * len(HOSTILE)
    assert flame_boxes(path)["all"] == 100_000 * len(HOSTILE)


def test_folded_stacks_add_up_to_the_report(lab):
    lines = [line.rsplit(" ", 1) for line in write_report(lab, busy_server(2000), "a.folded").read_text().splitlines()]
    assert len({stack for stack, _ in lines}) == len(lines)
    assert sum(int(count) for _, count in lines) == pytest.approx(1000 * lab.report()["summary"]["blocked_ms"],
                                                                  abs=len(lines))


def test_time_that_is_not_the_code_s_fault_is_marked_in_profiles(lab):
    recording = Recording()
    recording.block(100, [sample([js("allocate")], cause="gc")])
    recording.block(200, [sample([js("innocent")])], time={"cpu": 2, "runqueue": 198})
    assert write_report(lab, recording, "a.folded").read_text().splitlines() == [
        "node server.js;allocate (server.js:1);[gc] 100000",
        "node server.js;innocent (server.js:1);[cpu_starved] 200000"]


def devtools_threads(path):
    return [thread for thread in json.loads(consume("node", DEVTOOLS / "read_trace.mjs", path)) if thread["name"]]


@needs_devtools
def test_devtools_nests_samples_under_their_block(lab):
    recording = Recording()
    recording.block(700, [PARSE, INDEX, PARSE], start=1000)
    [thread] = devtools_threads(write_report(lab, recording, "a.trace.json"))
    assert (thread["name"], thread["pid"]) == ("main (main loop)", 100)

    def parse(start):
        return ["parseCatalog catalog.js:5", start, 300_000, [["JSON.parse", start, 300_000, []]]]

    assert thread["slices"] == [[f"block {lab.report()['findings'][0]['id']}", 1_000_000, 700_000, [
        ["route routes.js:31", 1_000_000, 700_000,
         [parse(1_000_000), ["indexCatalog catalog.js:19", 1_300_000, 100_000, []], parse(1_400_000)]]]]]


@needs_devtools
def test_devtools_finds_every_block_of_hosts_with_the_same_pids(lab):
    other = busy_server(300, seed=2, host="web-2").save(lab.folder / "other.jsonl")
    threads = devtools_threads(write_report(lab, busy_server(200), "a.trace.json", other))
    assert len({thread["pid"] for thread in threads}) == 8
    assert [name[:6] for thread in threads for name, *_ in thread["slices"]] == ["block "] * 500


def test_the_trace_has_queue_depth_as_a_counter(lab):
    events = json.loads(write_report(lab, incident(), "a.trace.json").read_text())["traceEvents"]
    depths = [(event["ts"] / 1e6, event["args"]["jobs"]) for event in events if "queue depth" in event["name"]]
    assert [depth for _, depth in depths] == [0, 13, 0]
    assert [time for time, _ in depths] == pytest.approx([0, 2, 3], abs=0.05)
    assert [(event["ph"], event["ts"]) for event in events if event["cat"] == "starvation"] == [
        ("b", 2_000_000), ("e", 2_480_000)]


def test_hostile_names_are_whole_in_the_trace(lab):
    events = json.loads(write_report(lab, hostile(), "a.trace.json").read_text())["traceEvents"]
    assert [event["args"]["target"] for event in events if event["cat"] == "block"][:-1] == HOSTILE[:-1]


@needs_promtool
@pytest.mark.parametrize("recording", [incident, hostile, without_samples, lambda: Recording(runtime=None)])
def test_promtool_accepts_the_metrics(lab, recording):
    other = incident(host="web-2").save(lab.folder / "other.jsonl")
    for others in ([], [other]):
        text = write_report(lab, recording(), "a.prom", *others).read_text()
        assert consume("promtool", "check", "metrics", input=text) == ""
        series = [line.rpartition(" ")[0] for line in text.split("\n") if line.startswith("loopspy_")]
        assert len(set(series)) == len(series) > 0


@needs_promtool
def test_queries_give_the_recording_s_figures(lab):
    server = '{process="node server.js"}'
    expected = {
        "sum(loopspy_blocks_total)": 4,
        f"loopspy_blocked_seconds_total{server}": 1,
        "max(loopspy_longest_block_seconds)": 0.6,
        'sum(loopspy_cause_blocked_seconds_total{cause="child_process"})': 0.4,
        'loopspy_finding_blocked_seconds_total{function="parseCatalog"}': 0.6,
        'loopspy_loop_utilization_ratio{process="node mailer.js"}': 0.06,
        # Events wait over 100 ms if they come in the first 500 ms of one block or the first 100 ms of two others.
        f'loopspy_loop_delay_seconds_count{server} - ignoring(le) loopspy_loop_delay_seconds_bucket{{le="0.1"}}': 0.7,
        f"histogram_quantile(0.99, loopspy_loop_delay_seconds_bucket{server}) > bool 0.49 < bool 2": 1,
        "loopspy_pool_max_queue_depth": 13,
        "loopspy_pool_queue_depth_sum / loopspy_pool_queue_depth_count": 0.62,
        'loopspy_pool_queue_wait_seconds_bucket{le="0.25"}': 16,
        "loopspy_pool_longest_queue_wait_seconds": 0.48,
    }
    lines = write_report(lab, incident(), "a.prom").read_text().splitlines()
    series = [dict(zip(("series", "values"), line.rsplit(" ", 1))) for line in lines if line[0] != "#"]
    queries = [{"expr": f"sum(round(100 * ({query})))", "exp_samples": [{"labels": "{}", "value": round(100 * value)}]}
               for query, value in expected.items()]
    rules = lab.folder / "queries.yml"
    rules.write_text(json.dumps({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": queries}]}))
    assert "SUCCESS" in consume("promtool", "test", "rules", rules)


def rendered(path):
    """As GitHub renders it, with raw HTML let through."""
    extensions = "-e table -e autolink -e strikethrough -e tasklist".split()
    return ElementTree.fromstring(f"<body>{consume('cmark-gfm', '--unsafe', *extensions, path)}</body>")


def texts(elements):
    return ["".join(element.itertext()) for element in elements]


def test_markdown_renders_findings_pools_calls_and_gaps(lab):
    page = rendered(write_report(lab, incident(), "a.md"))
    headings = texts(page.iter("h3"))
    assert headings[:2] == ["1. 600 ms: CPU in JSON.parse", "2. 400 ms: waiting for the child process convert"]
    assert headings[4:] == ["Thread pools", "Blocking calls", "Not measured"]
    assert texts(page.iter("pre"))[0].startswith("parseCatalog  catalog.js:5\nroute  routes.js:31\n")
    assert texts(page.findall("table")[1].iter("td"))[:4] == ["fsync", "/var/log/app.log", "log  log.js:9", "2"]
    assert "Not counted: startup" in texts(page.iter("li"))
    assert "fs.open waited 480 ms behind 16 crypto.pbkdf2" in "".join(page.itertext())


def test_markdown_leaves_out_a_remedy_that_a_gap_lacks(lab):
    recording = Recording()
    recording.gap("the later jobs", remedy=None)
    items = texts(rendered(write_report(lab, recording, "a.md")).iter("li"))
    assert items[1:] == ["Why: a reason"]


def test_hostile_names_stay_text_in_markdown(lab):
    page = rendered(write_report(lab, hostile(), "a.md"))
    tags = collections.Counter(element.tag for element in page.iter())
    assert set(tags) == set("body h2 h3 p strong ul li code pre details summary table thead tbody tr th td".split())
    assert (tags["h2"], tags["h3"], tags["strong"]) == (1, len(HOSTILE) + 3, 1)
    outside_code = "".join((element.tail or "") + ("" if element.tag == "code" else element.text or "")
                           for element in page.iter())
    assert not re.search("[@#<]", outside_code)
    cells = [texts(row)[:2] for row in page.findall("table")[1].find("tbody")]
    assert [HOSTILE[3]] * 2 in cells and all(name == target for name, target in cells)


def test_markdown_fits_a_comment(lab):
    assert write_report(lab, busy_server(3000, loops=100, faults=500), "a.md").stat().st_size < 65_536
