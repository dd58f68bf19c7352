"""The runtimes that tests run on: the system's Node and Python, and the versions that .ci/install-runtimes brings.

    @every_node
    def test_something(lab, node): ...      # `node` is the program's path

An absent version is skipped by name, unless LOOPSPY_TEST_ALL is set, as in CI.
Run as a script, this prints the versions' names.
"""

import os
import shutil
from pathlib import Path

import pytest

from harness import Lab

FOLDER = Path(os.environ.get("LOOPSPY_RUNTIMES", "/var/tmp/loopspy-runtimes"))
NODE_NAMES = [f"node-{version}" for version in (18, 20, 22, 24, 26)]
PYTHON_NAMES = [f"python-3.{minor}" for minor in range(10, 15)]
BUN_NAMES = ["bun-1.3", "bun-1.5"]
DENO_NAME = "deno-2"
LIBURING_NAME = "liburing-2.9"
# Neither asks for updates or sends reports.
OFFLINE = {"DO_NOT_TRACK": "1", "BUN_ENABLE_CRASH_REPORTING": "0", "DENO_NO_UPDATE_CHECK": "1"}

SEARCH_PATH = Lab(Path(), Path()).environment(watched=False)["PATH"]
# Where the system has none, the bare name makes its tests fail rather than skip.
SYSTEM_NODE = shutil.which("node", path=SEARCH_PATH) or "node"
SYSTEM_PYTHON = shutil.which("python3", path=SEARCH_PATH) or "python3"


def skip_unless(is_installed, reason):
    return pytest.mark.skipif(not is_installed and not os.environ.get("LOOPSPY_TEST_ALL"), reason=reason)


def version(name):
    """A parameter for one version, such as `node-22`."""
    program = FOLDER / name / "bin" / name.partition("-")[0]
    absent = skip_unless(program.exists(), f"{name} is not installed (.ci/install-runtimes)")
    return pytest.param(str(program), id=name, marks=absent)


NODES = [pytest.param(SYSTEM_NODE, id="node-system"), *map(version, NODE_NAMES)]
PYTHONS = [pytest.param(SYSTEM_PYTHON, id="python-system"), *map(version, PYTHON_NAMES)]

every_node = pytest.mark.parametrize("node", NODES)
every_python = pytest.mark.parametrize("python", PYTHONS)
every_bun = pytest.mark.parametrize("bun", [version(name) for name in BUN_NAMES])

if __name__ == "__main__":
    print(*NODE_NAMES, *PYTHON_NAMES, *BUN_NAMES, DENO_NAME, LIBURING_NAME)
