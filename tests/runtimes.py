"""The Nodes and Pythons that tests run on: the system's, and the versions that .ci/install-runtimes brings.

    @every_node
    def test_something(lab, node): ...      # `node` is the program's path

An absent version is skipped by name. Run as a script, this prints the versions' names.
"""

import os
import shutil
from pathlib import Path

import pytest

from harness import Lab

FOLDER = Path(os.environ.get("LOOPSPY_RUNTIMES", "/var/tmp/loopspy-runtimes"))
NODE_NAMES = [f"node-{version}" for version in (18, 20, 22, 24, 26)]
PYTHON_NAMES = [f"python-3.{minor}" for minor in range(10, 15)]

SEARCH_PATH = Lab(Path(), Path()).environment(watched=False)["PATH"]
# Where the system has none, the bare name makes its tests fail rather than skip.
SYSTEM_NODE = shutil.which("node", path=SEARCH_PATH) or "node"
SYSTEM_PYTHON = shutil.which("python3", path=SEARCH_PATH) or "python3"


def version(name):
    """A parameter for one version, such as `node-22`."""
    program = FOLDER / name / "bin" / name.partition("-")[0]
    absent = pytest.mark.skipif(not program.exists(), reason=f"{name} is not installed (.ci/install-runtimes)")
    return pytest.param(str(program), id=name, marks=absent)


NODES = [pytest.param(SYSTEM_NODE, id="node-system"), *map(version, NODE_NAMES)]
PYTHONS = [pytest.param(SYSTEM_PYTHON, id="python-system"), *map(version, PYTHON_NAMES)]

every_node = pytest.mark.parametrize("node", NODES)
every_python = pytest.mark.parametrize("python", PYTHONS)

if __name__ == "__main__":
    print(*NODE_NAMES, *PYTHON_NAMES)
