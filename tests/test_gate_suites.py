"""Real test suites: loading, compiling and quick tests do not fail the gate, and a block inside a test does."""

import os
import shutil
import stat
import sys

import pytest

from gating import BROKEN, PASSED, expect_status
from harness import ROOT
from runtimes import SEARCH_PATH, every_node

RUNNERS = ROOT / "tests/runners/node_modules"
needs_runners = pytest.mark.skipif(not RUNNERS.exists(), reason="Jest, Mocha, yarn and pnpm are absent (make ci-deps)")
SUITES = [
    pytest.param("npm test", id="node:test"),
    pytest.param(f"{sys.executable} -m pytest -p no:cacheprovider pytest/shop_checks.py", id="pytest"),
    pytest.param("npx --offline mocha mocha", marks=needs_runners, id="mocha"),
    pytest.param("jest --runInBand", marks=needs_runners, id="jest"),
    pytest.param("jest --maxWorkers 2", marks=[needs_runners, pytest.mark.stress], id="jest-workers"),
    pytest.param("mocha --parallel --jobs 2 mocha", marks=[needs_runners, pytest.mark.stress], id="mocha-workers"),
]
PLANTS = ["first", *(pytest.param(plant, marks=pytest.mark.stress) for plant in ("later", "other"))]


@pytest.fixture(scope="module")
def shop(stage):
    folder = stage / "testapps/gate/shop"
    if not RUNNERS.exists():
        return folder
    if all(parent.stat().st_mode & stat.S_IXOTH for parent in RUNNERS.parents):
        (folder / "node_modules").symlink_to(RUNNERS)
    else:
        shutil.copytree(RUNNERS, folder / "node_modules", symlinks=True)
    return folder


@pytest.fixture
def check_suite(lab, shop):
    npm_folder = os.path.dirname(shutil.which("npm"))

    def run(command, plant=None, *, expect):
        env = {"PLANT": plant, "PATH": f"{shop}/node_modules/.bin:{SEARCH_PATH}:{npm_folder}", "TMPDIR": lab.folder,
               "npm_config_update_notifier": "false", "npm_config_offline": "true"}
        words = ("check", "--max-block", "100ms", "-o", lab.recording, "--", *command.split())
        return expect_status(lab.loopspy(*words, cwd=shop, env=env), expect)
    return run


def blames_only_the_plant(output):
    return "priceOf" in output.replace("price_of", "priceOf") and "\n2. --max-block" not in output


@pytest.mark.parametrize("command", SUITES)
def test_a_healthy_suite_passes(check_suite, command):
    check_suite(command, expect=PASSED)


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("command", SUITES)
def test_a_block_inside_a_test_fails(check_suite, command, plant):
    output = check_suite(command, plant, expect=BROKEN)
    assert blames_only_the_plant(output), output


@needs_runners
@every_node
@pytest.mark.parametrize("plant, status", [("stream", BROKEN), (None, PASSED)])
def test_jest_shows_whether_a_stream_or_many_tests_held_the_loop(check_suite, shop, node, plant, status):
    jest = shop / "node_modules/jest/bin/jest.js"
    check_suite(f"{node} {jest} --runInBand --testRegex stream.check", plant, expect=status)


@every_node
@pytest.mark.parametrize("shape, status", [("awaits", BROKEN), ("returns", BROKEN), ("thens", BROKEN),
                                           ("gathers", BROKEN), ("tests", PASSED)])
def test_awaits_do_not_divide_one_test_or_join_many(lab, node, shape, status):
    command = ("check", "--max-block", "200ms", "--", node, lab.app("gate/batch.test.js"))
    expect_status(lab.loopspy(*command, env={"SHAPE": shape}), status)


@pytest.mark.stress
@every_node
def test_node_test_in_each_version(check_suite, node):
    command = f"{node} --test node/cart.test.js node/stock.test.mjs"
    check_suite(command, expect=PASSED)
    for plant in ("first", "later", "other"):
        assert blames_only_the_plant(check_suite(command, plant, expect=BROKEN))


@pytest.mark.parametrize("manager", ["npm", *(pytest.param(name, marks=needs_runners) for name in ("yarn", "pnpm"))])
def test_a_package_managers_loop_is_left_out_and_is_not_enough(check_suite, manager):
    assert f"own loops (node {manager}" in check_suite(f"{manager} run serve", expect=PASSED)
    assert "but a package manager's" in check_suite(f"{manager} run nothing", expect=2)
