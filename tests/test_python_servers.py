"""Python's frameworks and servers: where their start ends, and which of their processes and scripts are the user's."""

import http.client

import pytest

from harness import TIMEOUT_S, free_port, wait_for_port
from runtimes import SYSTEM_PYTHON, every_python


def stages_of(report, function):
    return [block["stage"] for block in report["blocks"]
            if block["finding"] and (report.finding_of(block)["culprit"] or {}).get("function") == function]


def culprits_of_own_blocks(report, least_ms):
    return [report.finding_of(block)["culprit"]["function"] for block in report.blocks() if block["own_ms"] >= least_ms]


@every_python
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_an_import_before_the_first_listen_is_startup(lab, python, loop):
    report, _ = lab.record(python, lab.app("python/boot.py"), loop, "imports")
    assert stages_of(report, "prepare") == ["startup"]


def test_a_port_for_another_thread_does_not_end_the_boot(lab):
    report, _ = lab.record(SYSTEM_PYTHON, lab.app("python/boot.py"), "asyncio", "exports_metrics")
    assert stages_of(report, "prepare") == ["startup"]


@pytest.mark.parametrize("scene", ["works", "callback", "test", "never_listens", "listens_first"])
def test_only_a_boot_is_excused_by_a_listen(lab, scene):
    report, _ = lab.record(SYSTEM_PYTHON, lab.app("python/boot.py"), "asyncio", scene)
    assert stages_of(report, "prepare") == ["running"]


def serve_one_request(lab, port, *command):
    with lab.start(SYSTEM_PYTHON, *command, "asgi:app", env={"PYTHONPATH": lab.app("python")}) as server:
        wait_for_port(port)
        client = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)
        client.request("GET", "/")
        assert client.getresponse().status == 204
        client.close()
        server.terminate()
        server.communicate(timeout=TIMEOUT_S)
    return lab.report(), server.pid


def test_uvicorn_loads_and_starts_the_application_as_startup(lab):
    port = free_port()
    report, _ = serve_one_request(lab, port, "-m", "uvicorn", "--port", port)
    assert culprits_of_own_blocks(report, 100) == ["handle"]
    assert "startup" in stages_of(report, "at_import") + stages_of(report, "at_start")


def test_the_master_of_gunicorn_is_no_loop(lab):
    port = free_port()
    report, master = serve_one_request(lab, port, "/usr/bin/gunicorn", "--bind", f"127.0.0.1:{port}",
                                       "--worker-class", "uvicorn.workers.UvicornWorker")
    assert [loop["pid"] == master for loop in report["loops"] if loop["role"] == "main"] == [False]
    assert culprits_of_own_blocks(report, 100) == ["handle"]


TOOL = """import asyncio, time
def main():
    loop = asyncio.new_event_loop()
    time.sleep(0.5)
    loop.run_until_complete(asyncio.sleep(0.01))
"""
SCRIPTS = {
    "pip": ("import re\nimport sys\nfrom tool import main\nif __name__ == '__main__':\n"
            "    sys.argv[0] = re.sub(r'(-script\\.pyw|\\.exe)?$', '', sys.argv[0])\n    sys.exit(main())\n", "main"),
    "poetry": ("import sys\nfrom tool import main\n\nif __name__ == '__main__':\n    sys.exit(main())\n", "main"),
    "own": ("import tool\ntool.main()\n", "<module>"),
}


@pytest.mark.parametrize("maker", SCRIPTS)
def test_an_installed_command_is_not_the_culprit(lab, maker):
    source, culprit = SCRIPTS[maker]
    for name, text in {"bin/tool": f"#!/usr/bin/python3\n{source}", "site-packages/tool.py": TOOL}.items():
        (lab.folder / name).parent.mkdir()
        (lab.folder / name).write_text(text)
    report, _ = lab.record(SYSTEM_PYTHON, lab.folder / "bin/tool", env={"PYTHONPATH": lab.folder / "site-packages"})
    (finding,) = [finding for finding in report["findings"] if finding["operation"] in ("time.sleep", "tool.main")]
    assert finding["culprit"]["function"] == culprit


@pytest.mark.parametrize("framework", ["anyio", "trio", "twisted"])
def test_other_frameworks(lab, framework):
    report, _ = lab.record(SYSTEM_PYTHON, lab.app("python/frameworks.py"), framework)
    assert (stages_of(report, "first_callback"), stages_of(report, "after")) == (["running"], ["shutdown"])
    assert "running" not in stages_of(report, "before")
    # Their pools cannot be followed, so no limit on pools may pass.
    result = lab.loopspy("check", "--max-queue-wait", "50ms", lab.recording)
    assert result.returncode == 2 and f"{framework}'s thread pool" in result.stdout.lower()
