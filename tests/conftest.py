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


@pytest.fixture(params=["recording", "report"])
def save(request, lab):
    """Saves a recording in one of the two forms that can be compared."""
    def save_as(recording, name="old"):
        path = recording.save(lab.folder / f"{name}.jsonl")
        if request.param == "report":
            lab.loopspy("report", path, "-o", path.with_suffix(".json")).check_returncode()
        return path if request.param == "recording" else path.with_suffix(".json")
    return save_as
