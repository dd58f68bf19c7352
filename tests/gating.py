"""What the tests of `check` and `diff` share."""

import contextlib
import json
import os
from pathlib import Path

from recordings import Recording, js, sample

PASSED, BROKEN, UNJUDGED, COMMAND_FAILED = range(4)
ROUTE = js("upload", "/app/routes.js", 31)


def work(function="resize", file="/app/images.js", line=17, **state):
    """A sample in a function that a route called."""
    return sample([js(function, file, line), ROUTE], count=10, **state)


def with_blocks(*blocks, **options):
    """A recording of a server with blocks given as (duration, sample...)."""
    recording = Recording(**options)
    for duration, *samples in blocks:
        recording.block(duration, samples)
    recording.iterations(0, recording.now + 1000, [1, 1, 1])
    return recording


def check(lab, recording, *flags, expect, config=None, **options):
    """Returns all that it printed."""
    if config is not None:
        (lab.folder / "loopspy.json").write_text(json.dumps(config))
    if isinstance(recording, Recording):
        recording = recording.save(lab.recording)
    return expect_status(lab.loopspy("check", *flags, recording, **options), expect)


def expect_status(result, status):
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def suggested_rules(output):
    return [json.loads(line.rstrip(",")) for line in output.splitlines() if '"reason"' in line]


def suggested_rule(output):
    return suggested_rules(output)[0]


def recorder_of(lab):
    """The pid of the recorder that writes this test's recording."""
    def has_it_open(process):
        with contextlib.suppress(OSError):
            return any(Path(os.readlink(link)) == lab.recording for link in (process / "fd").iterdir())

    return next(int(process.name) for process in Path("/proc").glob("[0-9]*") if has_it_open(process))
