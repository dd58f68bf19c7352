import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, Lab


@pytest.fixture(scope="session")
def stage():
    # The checkout may lie where an ordinary user cannot read.
    with tempfile.TemporaryDirectory(prefix="loopspy-stage-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for product in ("loopspy", "libloopspy.so"):
            shutil.copy(BUILD / product, folder)
        for source in (ROOT / "testapps", BUILD / "testapps"):
            if source.exists():
                shutil.copytree(source, folder / "testapps", dirs_exist_ok=True)
        yield folder


@pytest.fixture
def lab(stage):
    with tempfile.TemporaryDirectory(prefix="loopspy-test-") as name:
        Path(name).chmod(0o777)
        yield Lab(stage, Path(name))
