"""Recordings as they arrive: compressed, passed through Windows, cut short, damaged, or not recordings at all."""

import gzip
import json
import shutil

import pytest

from harness import ROOT
from recordings import Recording, busy_server, js, sample

BOM = b"\xef\xbb\xbf"
WAYS_TO_SAVE = {
    "gzip": gzip.compress,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: BOM + data,
    "no last newline": bytes.rstrip,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "sorted keys": lambda data: b"".join(json.dumps(json.loads(line), sort_keys=True).encode() + b"\n"
                                         for line in data.splitlines()),
    "later additions": lambda data: data.replace(b'{"type":"block",', b'{"type":"block","new":[1],'),
    "all of windows": lambda data: gzip.compress(BOM + data.replace(b"\n", b"\r\n")),
}


def rewrite(lab, change):
    lab.recording.write_bytes(change(lab.recording.read_bytes()))


def test_format_1_reads_whole(lab):
    """A real run of Node with a Python child, past its size limit. Every later version must read this very file."""
    shutil.copy(ROOT / "tests/fixtures/format-1.jsonl", lab.recording)
    assert {json.loads(line)["type"] for line in lab.recording.read_text().splitlines()} == {
        "run", "frame", "stack", "process", "loop", "iterations", "block", "calls", "pool", "jobs", "starvation", "gap",
        "checkpoint"}
    report = lab.report()
    assert report["summary"]["complete"] and [gap["kind"] for gap in report["gaps"]] == ["detail"]
    found = {finding["operation"]: (finding["id"], finding["count"], finding["culprit"]["line"])
             for finding in report["findings"] if finding["stage"] == "running" and finding["culprit"]}
    assert found == {"Atomics.wait": ("90b069c9", 400, 6), "JSON.parse": ("4452a050", 1, 7),
                     "execSync": ("c351c633", 1, 4), "time.sleep": ("ab68a640", 1, 4)}
    [pool] = report["threadpools"]
    assert (pool["jobs"], pool["queue_depth"]["max"]) == (9, 5)
    assert pool["starvations"][0]["holders"][0]["submitter"]["function"] == "hashAll"
    assert "/srv/app/app.log" in [call["target"] for call in report["calls"]]


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_reads_the_same_however_it_was_saved(lab, way):
    clean = lab.report(busy_server(30).save(lab.recording))
    rewrite(lab, WAYS_TO_SAVE[way])
    assert lab.report() == clean


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_cut_recording_gives_what_came_before_and_says_so(lab, pack):
    whole = lab.report(busy_server(60).save(lab.recording))
    rewrite(lab, lambda data: pack(data)[:len(pack(data)) * 3 // 4])
    report = lab.report()
    assert 20 < len(report["blocks"]) < 60
    assert report["blocks"] == whole["blocks"][:len(report["blocks"])]
    assert not report["summary"]["complete"]
    assert "incomplete" in lab.loopspy("report", lab.recording).stdout


def test_concatenated_recordings_merge(lab):
    busy_server(30).save(lab.recording)
    rewrite(lab, lambda data: data * 2)
    assert lab.report()["summary"]["block_count"] == 60


@pytest.mark.parametrize("change, words", [
    (lambda data: b"", "empty"),
    (lambda data: data[:40], "incomplete"),
    (lambda data: b"\x7fELF" + bytes(20_000_000), "not a loopspy recording"),
    (lambda data: b'{"level":"info"}\n', "not a loopspy recording"),
    (lambda data: data.decode().encode("utf-16"), "UTF-16"),
    (lambda data: data.replace(b'"format_version":1', b'"format_version":2'), "newer loopspy"),
    (lambda data: data.replace(b'"threshold_ns":', b'"threshold_ns":-'), "threshold_ns"),
    (lambda data: data + b"x" * 5_000_000, "line 5 is too long"),
    (lambda data: gzip.compress(data)[:-8] + bytes(8), "gzip")])
def test_refusal_names_the_file_and_the_cause(lab, change, words):
    Recording().save(lab.recording)
    rewrite(lab, change)
    result = lab.loopspy("report", lab.recording)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr and str(lab.recording) in result.stderr


@pytest.mark.parametrize("line, words", [
    ('{"type":"block","loop":7,"duration_ns":5}', "loop"),
    ('{"type":"block","duration_ns":-5}', "duration_ns"),
    ('{"type":"block","duration_ns":1e30}', "duration_ns"),
    ('{"type":"block","duration_ns":"5"}', "duration_ns"),
    ('{"type":"block","stage":"sideways"}', "stage"),
    ('{"type":"block","samples":[[99,0,1,1,"cpu"]]}', "stack"),
    ('{"type":"stack","id":9,"frames":[99]}', "frames"),
    ('{"type":"frame","id":4000000000}', "id"),
    ('{"type":"iterations","iteration_ns":{"buckets":[[9999,1]]}}', "buckets"),
    ('{"type":"iterations","start_ns":9,"end_ns":1}', "end_ns"),
    ('{"type":"jobs","pool":3}', "pool"),
    ('{"type":"Block"}', "type"),
    ('{"type":"block","duration_nz":5,"time":{"cpu_ns":5}}', "duration_ns"),
    ('{"type":"blo', "JSON")])
def test_damaged_line_loses_only_itself_and_passes_no_gate(lab, line, words):
    recording = Recording()
    recording.lines.append(line)
    recording.block(50, [sample([js("f")])])
    report = lab.report(recording.save(lab.recording))
    assert report["summary"]["block_count"] == 1
    assert [gap["why"] for gap in report["gaps"]] == [f"line 4 has bad {words}"]
    assert lab.loopspy("check", "--max-block", "100ms", lab.recording).returncode == 2
