"""Compares a report with what a program measured of its own planted blocks."""

import json

import pytest


def built(lab, name):
    """A program of mk/loops.mk. One that needs a large toolchain may be absent."""
    program = lab.app(f"loops/{name}")
    if not program.exists():
        pytest.skip(f"{name} was not built: its toolchain is not installed")
    return program


def assert_same_length(block, truth, shortest_ms=None):
    """The iteration holds the planted step, and a busy machine may keep the thread from its core around the step."""
    lost_ms = block["duration_ms"] - block["own_ms"]
    step_ms = truth.get("step_ms", truth["ms"])
    assert (shortest_ms or truth["ms"]) - 0.05 <= block["duration_ms"] <= step_ms + lost_ms + 1, (block, truth)


def planted_blocks(report, truths):
    """The block of each truth, which must be the only ones that the program is blamed for."""
    blocks = report.own_blocks()
    assert len(blocks) == len(truths), (blocks, truths)
    return blocks


def assert_found(report, truths):
    """Each planted block is reported once, at its length, with its function and line. Returns their findings."""
    assert truths
    findings = []
    for block, truth in zip(planted_blocks(report, truths), truths):
        assert_same_length(block, truth)
        finding = report.finding_of(block)
        assert (finding["culprit"]["function"], finding["culprit"]["line"]) == (truth["function"], truth["line"])
        findings.append(finding)
    return findings


def assert_healthy(report):
    assert any(loop["role"] == "main" and loop["iterations"] > 0 for loop in report["loops"])
    assert report.own_blocks() == []


def functions(finding):
    return [frame["function"] for frame in finding["stack"]]


def samples_of(lab):
    """Each sample of the running blocks, as its functions, count, cause, call and target."""
    frames, stacks, found = {}, {None: []}, []
    for record in map(json.loads, lab.recording.read_text().splitlines()):
        if record["type"] == "frame":
            frames[record["id"]] = record.get("function")
        elif record["type"] == "stack":
            stacks[record["id"]] = [frames[number] for number in record["frames"]]
        elif record["type"] == "block" and (record["state"], record["stage"]) == ("ended", "running"):
            padded = (each + [None] * 4 for each in record.get("samples", []))
            found += [(stacks[each[0]], each[3], each[4], each[7], each[8]) for each in padded]
    return found
