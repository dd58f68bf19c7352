"""Runs the cmocka programs that `make test` builds from tests/unit/."""

import subprocess

import pytest

from harness import BUILD, ROOT

# Far beyond any of them, even when `make stress` has them fuzz.
TIMEOUT_S = 3600


@pytest.mark.parametrize("name", sorted(source.stem for source in ROOT.glob("tests/unit/test_*.c")))
def test_unit(name):
    assert subprocess.run([BUILD / "tests/unit" / name], cwd=ROOT, timeout=TIMEOUT_S).returncode == 0
