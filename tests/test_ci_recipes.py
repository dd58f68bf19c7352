"""Runs the commands that docs/ci.md shows."""

import json
import os
import re
import shutil

import pytest
import yaml

from gating import BROKEN, PASSED, expect_status
from harness import ROOT, free_port
from runtimes import SEARCH_PATH

PAGE = (ROOT / "docs/ci.md").read_text()
LOAD = """
(function knock(tries) {
  fetch(`http://127.0.0.1:${process.env.PORT}${process.env.PLANT ? '/slow' : '/'}`)
    .catch(() => (tries ? setTimeout(knock, 50, tries - 1) : process.exit(1)));
})(600);
"""
TEST = "require('node:test')('price', () => { require('./src/prices').priceOf('first'); });"
OUTCOMES = pytest.mark.parametrize("plant, status", [(None, PASSED), ("first", BROKEN)])


def listing(language, word):
    [text] = [text for text in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) if word in text]
    return text


@pytest.fixture
def job(lab):
    """Runs a script as a CI job would, in a small project."""
    shutil.copytree(lab.app("gate/shop/src"), lab.folder / "shop/src")
    (lab.folder / "src").symlink_to("shop/src")
    shutil.copy(lab.app("gate/server.js"), lab.folder)
    package = {"name": "shop", "scripts": {"test": "node price.test.js", "load": "node load.js"}}
    files = {"package.json": json.dumps(package), "load.js": LOAD, "price.test.js": "require('./src/prices');" + TEST,
             "package-lock.json": json.dumps({"name": "shop", "lockfileVersion": 3, "packages": {"": {}}})}
    for name, text in files.items():
        (lab.folder / name).write_text(text)
    path = f"{lab.stage}:{SEARCH_PATH}:{os.path.dirname(shutil.which('npm'))}"

    def run(script, plant, **env):
        env |= {"PATH": path, "PLANT": plant, "PORT": free_port(), "npm_config_offline": "true",
                "npm_config_audit": "false", "npm_config_update_notifier": "false"}
        return lab.run("bash", "-e", "-c", script, watched=False, env=env)
    return run


@OUTCOMES
def test_github_actions(lab, job, plant, status):
    [steps] = [one["steps"] for one in yaml.safe_load(listing("yaml", "runs-on"))["jobs"].values()]
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": lab.folder, "GITHUB_STEP_SUMMARY": lab.folder / "summary.md"}
    script = "\n".join(step["run"] for step in steps if "run" in step and "if" not in step)
    log = expect_status(job(script, plant, **env), status)
    assert ("::error file=shop/src/compute.js,line=" in log) == bool(plant)
    assert len(json.loads((lab.folder / "loopspy.sarif").read_text())["runs"][0]["results"]) == status
    for step in [step for step in steps if "if" in step]:
        if "run" in step:
            expect_status(job(step["run"], plant), 0)
        else:
            assert (lab.folder / (step["with"].get("path") or step["with"]["sarif_file"])).stat().st_size


def test_gitlab(lab, job):
    [recipe] = yaml.safe_load(listing("yaml", "after_script")).values()
    expect_status(job("\n".join(recipe["script"]), "first"), BROKEN)
    expect_status(job("\n".join(recipe["after_script"]), "first"), 0)
    for name in (*recipe["artifacts"]["paths"], recipe["artifacts"]["reports"]["junit"]):
        assert "priceOf" in (lab.folder / name).read_text()


@OUTCOMES
def test_a_server_under_a_load_test(job, plant, status):
    expect_status(job(listing("sh", "npm run load"), plant), status)


def test_baselines(job):
    assert "no worse" in expect_status(job(listing("sh", "--baseline"), "first"), PASSED)


def test_the_example_of_loopspy_json(lab, job):
    (lab.folder / "loopspy.json").write_text(listing("json", "allow"))
    output = expect_status(job("loopspy check -- node price.test.js", "first"), PASSED)
    assert "accepted 1 block" in output and "matched nothing" in output
