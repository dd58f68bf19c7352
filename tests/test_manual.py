"""The commands that the manual shows work, and its links lead somewhere. test_ci_recipes.py runs those of ci.md."""

import re
import shutil

import pytest

from harness import ROOT
from planted import built

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOWN = re.compile(r"^    ((?:build/)?loopspy .*?|LD_PRELOAD=.*?)(?:  .*)?$", re.MULTILINE)
COMMANDS = [(page.name, command) for page in PAGES for command in SHOWN.findall(page.read_text())]
BLOCKS_ONCE = {
    "server.js": "setTimeout(() => require('child_process').execSync('sleep 0.2'), 10);",
    "server.py": "import asyncio, time\nasync def main():\n    time.sleep(0.2)\nasyncio.run(main())\n",
    "bin/npm": "#!/bin/sh\nexec node server.js\n",
    "bin/python": '#!/bin/sh\nexec python3 "$@"\n',
    # Consumers have tests of their own.
    "bin/jq": "#!/bin/sh\ngrep -q findings\n",
    "bin/flamegraph.pl": "#!/bin/sh\ngrep -q nap\n",
}


@pytest.fixture
def project(lab):
    """A folder with what the manual takes for granted. Returns the environment of someone who has installed loopspy."""
    for folder in ("bin", "symbols"):
        (lab.folder / folder).mkdir()
    for name, text in BLOCKS_ONCE.items():
        (lab.folder / name).write_text(text)
        (lab.folder / name).chmod(0o755)
    (lab.folder / "build").symlink_to(lab.stage)
    (lab.folder / "server").symlink_to(built(lab, "raw"))
    for name in ("a", "b", "web-1", "loopspy-server-1", "run"):
        lab.run(built(lab, "raw"), "nap:30", "nap_raw:30", env={"LOOPSPY_OUTPUT": f"{name}.jsonl"})
    return {"PATH": f"{lab.folder}/bin:{lab.stage}:/usr/local/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": lab.stage,
            "GITHUB_STEP_SUMMARY": "summary.md"}


@pytest.mark.parametrize("page, command", COMMANDS)
def test_command(lab, project, page, command):
    before = set(lab.folder.glob("*.jsonl"))
    result = lab.run(shutil.which("bash"), "-c", command, watched=False, env=project)
    assert result.returncode == (1 if "--max-block" in command else 0), result.stderr
    if command.startswith("LD_PRELOAD"):
        lab.loopspy("report")
        [recording] = set(lab.folder.glob("*.jsonl")) - before
        assert lab.report(recording)["loops"]


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
    assert len(COMMANDS) > 10
