"""A child that cannot be watched fails the gate if it may have had a loop, and only then."""

import json

import pytest

from gating import PASSED, UNJUDGED, expect_status

SCRIPTS = {"serve.sh": "#!/bin/sh\ncd .\nexec node child.js\n", "wrap.sh": '#!/bin/sh\nexec "$@"\n',
           "tidy.sh": '#!/bin/bash\n# not node\nsay() { echo "node $1"; }\nif [ -d . ]; then ls | sort; say; fi\n',
           "Makefile": "all:\n\tnode child.js\n", "child.js": ""}


def check_child(lab, command, *, keeps_environment=False, expect):
    for name, text in SCRIPTS.items():
        (lab.folder / name).write_text(text)
        (lab.folder / name).chmod(0o755)
    words = [word.format(loops=lab.app("loops")) for word in command]
    environment = "process.env" if keeps_environment else "{PATH: process.env.PATH}"
    (lab.folder / "main.js").write_text(
        f"const [program, ...words] = {json.dumps(words)};"
        f"require('child_process').spawn(program, words, {{env: {environment}, stdio: 'ignore', timeout: 200}});")
    output = expect_status(lab.loopspy("check", "--max-block", "10s", "--", "node", "main.js"), expect)
    assert "was not watched" in output and "Every block was timed" not in output


@pytest.mark.parametrize("command", [
    ["{loops}/raw"], ["{loops}/libuv"], ["./serve.sh"], ["sh", "serve.sh"], ["./wrap.sh", "node", "child.js"],
    ["sh", "-c", "make -s"], ["sh", "-c", "echo a; A=1 timeout 5 {loops}/raw > /dev/null"],
    ["sh", "-c", 'echo "$(node child.js)"'], ["sh", "-c", "$0 child.js", "node"],
    ["timeout", "-s", "INT", "5", "./serve.sh"], ["bash", "-lc", "node-from-the-profile child.js"],
], ids=" ".join)
def test_a_child_that_may_have_a_loop_does_not_pass_unwatched(lab, command):
    check_child(lab, command, expect=UNJUDGED)


def test_a_static_child_with_a_loop_does_not_pass(lab):
    check_child(lab, ["{loops}/static"], keeps_environment=True, expect=UNJUDGED)


@pytest.mark.parametrize("command", [
    ["ls"], ["git", "--version"], ["tail", "child.js"], ["./tidy.sh"], ["sh", "-c", "echo node"],
    ["sh", "-c", "cd . && git --version 2>&1 | grep -v python > /dev/null"], ["env", "A=node", "ls"],
], ids=" ".join)
def test_a_tool_passes_unwatched(lab, command):
    check_child(lab, command, expect=PASSED)
