"""What the tests of libuv's pool share."""


def only(items):
    assert len(items) == 1, items
    return items[0]


def pool_of(report):
    assert [gap for gap in report["gaps"] if gap["kind"] == "pool"] == []
    return only(report["threadpools"])


def kinds_of(pool):
    return {kind["kind"]: kind for kind in pool["by_kind"]}


def worst(pool):
    return max(pool["starvations"], key=lambda starvation: starvation["duration_ms"])


def submitters(groups):
    """The number of jobs by kind and submitting function."""
    return {(group["kind"], (group["submitter"] or {}).get("function")): group["jobs"] for group in groups}


def line_of(path, mark):
    return only([number for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(mark)])


def with_slow_lookups(lab):
    return {"LD_PRELOAD": f"{lab.library} {lab.app('loops/slow_lookup.so')}"}
