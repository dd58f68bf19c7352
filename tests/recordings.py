"""Makes synthetic recordings, for tests and benchmarks. Times are milliseconds.

    recording = Recording()
    recording.block(200, [sample([js("parse", "/app/a.js", 5), js("route", "/app/b.js", 31)], operation="JSON.parse")])
    recording.save(lab.recording)

As a program, `recordings.py PATH BLOCKS [SEED]` writes a busy server's recording.
"""

import collections
import json
import random
import sys
from pathlib import Path

STARTED_UNIX_S = 1_800_000_000


def ns(ms):
    return round(ms * 1_000_000)


def bucket_of(value):
    shift = max(value.bit_length() - 5, 0)
    return (shift << 4) + (value >> shift)


def distribution(counts):
    """From a mapping of values to their counts."""
    buckets = collections.Counter()
    for value, count in counts.items():
        buckets[bucket_of(value)] += count
    return {"max": max(counts, default=0), "buckets": sorted(map(list, buckets.items()))}


def times(values_ms):
    return distribution(collections.Counter(map(ns, values_ms)))


def frame(function, file=None, line=0, language="native", origin="user", **more):
    fields = {"function": function, "file": file, "line": line, "language": language, "origin": origin, **more}
    return tuple((key, value) for key, value in fields.items() if value)


def js(function, file="/app/server.js", line=1, origin="user", **more):
    return frame(function, file, line, "javascript", origin, **more)


def py(function, file="/app/server.py", line=1, origin="user", **more):
    return frame(function, file, line, "python", origin, **more)


def libc(function):
    return frame(function, origin="runtime", module="libc.so.6")


def sample(stack, weight=1, cause="cpu", count=1, phase=None, operation=None, call=None, target=None, callbacks=None,
           cpu=None, task=None, timer=None):
    """The stack is innermost first. A block's duration is shared out among its samples by their weights."""
    return {"stack": stack, "weight": weight, "count": count, "cause": cause,
            "texts": [phase, operation, call, target, callbacks, cpu and ns(cpu), task, timer]}


class Recording:
    """Starts with process 0 and its main loop 0, unless `runtime` is None."""

    def __init__(self, program="node server.js", runtime="node", threshold=20, host="web-1", directory="/app",
                 started_s=STARTED_UNIX_S, cores=4):
        self.lines = []
        self.numbers = {"frame": {}, "stack": {}}
        self.counts = collections.Counter()
        self.now = 0
        self.add("run", format="loopspy", format_version=1, version="0.1.0", host=host, program=program,
                 directory=directory, started_unix_us=round(started_s * 1_000_000), threshold_ns=ns(threshold),
                 cores=cores)
        if runtime:
            self.loop(self.process(program, runtime))

    def add(self, kind_of_record, /, **fields):
        present = {key: value for key, value in fields.items() if value is not None and value is not False}
        self.lines.append(json.dumps({"type": kind_of_record, **present}, separators=(",", ":"), ensure_ascii=False))

    def define(self, kind_of_record, id=None, /, **fields):
        """Returns the record's id. A record with the id of an earlier one replaces it."""
        if id is None:
            id = self.counts[kind_of_record]
            self.counts[kind_of_record] += 1
        self.add(kind_of_record, id=id, **fields)
        return id

    def number(self, kind, key, fields):
        numbers = self.numbers[kind]
        if key not in numbers:
            content = fields()
            numbers[key] = len(numbers) + 1
            self.add(kind, id=numbers[key], **content)
        return numbers[key]

    def stack(self, frames):
        if not frames:
            return None
        return self.number("stack", tuple(frames),
                           lambda: {"frames": [self.number("frame", one, lambda: dict(one)) for one in frames]})

    def process(self, name, runtime="node", pid=None):
        return self.define("process", pid=pid or 100 + self.counts["process"], name=name, runtime=runtime)

    def loop(self, process=0, role="main", thread="main", tid=None, id=None):
        return self.define("loop", id, process=process, tid=tid or 100 + process, thread=thread, role=role)

    def iterations(self, start, end, durations=(), loop=0, dropped=()):
        """The iterations under the threshold in a stretch, and the blocks that were dropped in it."""
        self.now = max(self.now, end)
        self.add("iterations", loop=loop, start_ns=ns(start), end_ns=ns(end), busy_ns=sum(map(ns, durations)),
                 iteration_ns=times(durations), dropped_blocks=len(dropped) or None,
                 dropped_ns=sum(map(ns, dropped)) or None, dropped_max_ns=ns(max(dropped, default=0)) or None)

    def samples(self, samples, duration):
        rows, offset, whole = [], 0, sum(one["weight"] for one in samples)
        for one in samples:
            weight = ns(duration) - offset if one is samples[-1] else ns(duration * one["weight"] / whole)
            row = [self.stack(one["stack"]), offset, weight, one["count"], one["cause"], *one["texts"]]
            while row[-1] is None:
                row.pop()
            rows.append(row)
            offset += weight
        return rows

    def block(self, duration, samples=(), start=None, loop=0, stage="running", state="ended", id=None, time=None,
              **flags):
        """`time` maps cpu, gc, wait, runqueue and stopped to milliseconds; by default it follows from the samples."""
        start = self.now + 10 if start is None else start
        self.now = max(self.now, start + duration)
        rows = self.samples([dict(one) for one in samples], duration)
        split = collections.Counter({part: ns(ms) for part, ms in (time or {}).items()})
        if not time:
            for _, _, weight, _, cause, *_ in rows or [[None, 0, ns(duration), 0, "cpu"]]:
                split[cause if cause in ("cpu", "gc", "stopped") else "wait"] += weight
        return self.define("block", id, loop=loop or None, stage=stage, state=state, start_ns=ns(start),
                           duration_ns=ns(duration), time={f"{part}_ns": value for part, value in split.items()},
                           samples=rows, **flags)

    def calls(self, name, target, durations, caller=None, loop=0):
        self.add("calls", loop=loop, end_ns=ns(self.now), name=name, target=target, count=len(durations),
                 total_ns=sum(map(ns, durations)), max_ns=ns(max(durations)), caller=self.stack(caller))

    def pool(self, size=4, process=0, kind="libuv", sampled=False):
        return self.define("pool", process=process, kind=kind, size=size, sampled=sampled)

    def jobs(self, start, depths, kinds, pool=0, max_busy=4, unfinished=0):
        """`depths` maps a depth to the time spent at it, and `kinds` a kind to its jobs' (wait, run) pairs."""
        end = start + sum(depths.values())
        self.now = max(self.now, end)
        self.add("jobs", pool=pool, start_ns=ns(start), end_ns=ns(end), max_busy=max_busy, unfinished=unfinished,
                 depth=distribution({depth: ns(ms) for depth, ms in depths.items()}),
                 busy_ns=sum(ns(run) for jobs in kinds.values() for _, run in jobs),
                 kinds=[{"kind": kind, "jobs": len(jobs), "wait_ns": times(wait for wait, _ in jobs),
                         "run_ns": times(run for _, run in jobs)} for kind, jobs in kinds.items()])

    def starvation(self, start, duration, holders, waiters, pool=0, state="ended", id=None, computing=1.0, **flags):
        """Holders and waiters are (kind, jobs, longest, the submitter's stack or None)."""
        def groups(rows):
            return [{"kind": kind, "jobs": jobs, "longest_ns": ns(longest), "submitter": self.stack(submitter)}
                    for kind, jobs, longest, submitter in rows]

        self.now = max(self.now, start + duration)
        return self.define("starvation", id, pool=pool, state=state, start_ns=ns(start), duration_ns=ns(duration),
                           computing=computing, holders=groups(holders), waiters=groups(waiters), **flags)

    def gap(self, what, why="a reason", remedy="A remedy.", kind="detail", process=None):
        self.add("gap", kind=kind, process=process, what=what, why=why, remedy=remedy)

    def save(self, path, end=None, complete=True):
        last = {"type": "checkpoint", "time_ns": ns(self.now if end is None else end), "is_end": complete}
        Path(path).write_text("\n".join([*self.lines, json.dumps(last), ""]), "utf-8", errors="surrogateescape")
        return path


def random_fault(rng, number):
    """Returns the samples that blocks of one fault choose from."""
    dispatch = [js("emit", "node:events", 524, "runtime"), js("parserOnIncoming", "node:_http_server", 1141, "runtime"),
                *(frame(f"node::Dispatch{depth}", origin="runtime", module="node") for depth in range(12))]
    callers = [js(f"layer{depth}", f"/app/layers/{number % 7}.js", 10 + depth) for depth in range(rng.randint(1, 6))]
    state = rng.choice([
        {}, {}, {"operation": "JSON.parse"},
        {"cause": "file_io", "operation": "readFileSync", "call": "read", "target": f"/srv/data/{number}.json"},
        {"cause": "child_process", "operation": "execSync", "call": "epoll_pwait", "target": "convert"}])
    return [sample([js(f"handler{number}", f"/app/routes/route{number}.js", line), *callers, *dispatch], phase="poll",
                   **state) for line in range(20, 24)]


def busy_server(blocks, seed=1, loops=4, faults=60, **options):
    """A recording of so many blocks, with iterations, calls and a pool beside them."""
    rng = random.Random(seed)
    recording = Recording(**options)
    for _ in range(loops - 1):
        recording.loop(recording.process("node worker.js"))
    recording.pool()
    choices = [random_fault(rng, number) for number in range(faults)]
    stretch_start = 0
    for number in range(blocks):
        duration = 20 + min(rng.paretovariate(1.5) * 10 - 10, 3000)
        fault = choices[min(int(rng.expovariate(8 / faults)), faults - 1)]
        samples = [rng.choice(fault) for _ in range(min(2 + int(duration / 20), 12))]
        recording.block(duration, samples, start=recording.now + rng.uniform(1, 20), loop=rng.randrange(loops))
        if recording.now - stretch_start > 1000 or number == blocks - 1:
            stretch_start = add_stretch(recording, rng, stretch_start, loops)
    return recording


def add_stretch(recording, rng, start, loops):
    end = recording.now
    for loop in range(loops):
        recording.iterations(start, end, [rng.expovariate(5) for _ in range(12)], loop)
    recording.calls("fsync", "/var/log/app.log", [rng.uniform(0.2, 3) for _ in range(5)], [js("log", "/app/log.js", 9)])
    depth = int(rng.expovariate(0.4))
    recording.jobs(start, {0: (end - start) * 0.9, depth + 1: (end - start) * 0.1},
                   {"fs.open": [(depth * 4, 0.1)], "crypto.pbkdf2": [(depth, 30)] * 4})
    if depth > 10:
        recording.starvation(start, depth * 4, [("crypto.pbkdf2", 4, 30, [js("hashAll", "/app/auth.js", 44)])],
                             [("fs.open", 1, depth * 4, None)])
    recording.add("checkpoint", time_ns=ns(end))
    return end


if __name__ == "__main__":
    busy_server(*map(int, sys.argv[2:])).save(sys.argv[1])
