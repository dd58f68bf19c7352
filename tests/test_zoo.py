"""Real programs do the same with the library as without it: exit status, output and files."""

import contextlib
import hashlib
import http.server
import re
import shutil
import threading

import pytest

from browser import QUIET
from harness import BUILD, TIMEOUT_S
from runtimes import DENO_NAME, OFFLINE, SEARCH_PATH, every_bun, skip_unless, version

THRESHOLDS = (None, "1ms")


def needs(program):
    return skip_unless(shutil.which(program, path=SEARCH_PATH), f"{program} is not installed (make ci-deps)")


def needs_built(program):
    return skip_unless((BUILD / "testapps/zoo" / program).exists(), f"{program} was not built (make ci-deps)")


def outcome(lab, command, watched, **variables):
    """Each run has the same two folders, emptied. What is random, or a cache, belongs in the second."""
    work, home = lab.folder / "work", lab.folder / "home"
    for folder in (work, home):
        shutil.rmtree(folder, ignore_errors=True)
        lab.run("mkdir", folder, watched=False).check_returncode()
    result = lab.run(*command, watched=watched, cwd=work, env={"HOME": home, "TMPDIR": home, **OFFLINE, **variables})
    files = {str(path.relative_to(work)): (path.stat().st_mode, hashlib.sha256(path.read_bytes()).hexdigest())
             for path in work.rglob("*") if path.is_file()}
    return {"status": result.returncode, "stdout": result.stdout, "stderr": result.stderr, "files": files}


def compare(lab, *command, status=0, tidy=lambda outcome: outcome):
    """Returns the report at 1 ms."""
    bare = tidy(outcome(lab, command, watched=False))
    assert bare["status"] == status and "done\n" in bare["stdout"] + bare["stderr"] and bare["files"], bare
    for threshold in THRESHOLDS:
        lab.recording = lab.folder / f"{threshold}.jsonl"
        assert tidy(outcome(lab, command, watched=True, LOOPSPY_THRESHOLD=threshold)) == bare, threshold
        report = lab.report()
        assert "the recording is incomplete" not in [gap["what"] for gap in report["gaps"]]
    return report


@every_bun
def test_bun(lab, bun):
    compare(lab, bun, lab.app("zoo/work.mjs"))


@pytest.mark.parametrize("deno", [version(DENO_NAME)])
def test_deno(lab, deno):
    assert compare(lab, deno, "run", "--allow-all", "--no-config", lab.app("zoo/work.mjs"))["blocks"]


@needs_built("Work.class")
def test_java(lab):
    assert compare(lab, "java", "-XX:TieredStopAtLevel=1", "-cp", lab.app("zoo"), "Work", status=143)["blocks"]


@pytest.mark.parametrize("interpreter, script", [pytest.param("ruby", "work.rb", marks=needs("ruby")),
                                                 pytest.param("php", "work.php", marks=needs("php")),
                                                 ("perl", "work.pl")])
def test_a_script(lab, interpreter, script):
    assert compare(lab, interpreter, lab.app(f"zoo/{script}"))["blocks"]


@needs_built("go-pure")
def test_pure_go(lab):
    compare(lab, "env", lab.app("zoo/go-pure"))  # being static, it would not even start a recorder


@needs_built("go-cgo")
def test_go_with_c(lab):
    assert compare(lab, "env", lab.app("zoo/go-cgo"))["blocks"]  # so that its child is in the same recording


@pytest.mark.parametrize("script, status", [("git", 0), ("ssh-keygen", 0), ("pipeline", 3)])
def test_tools(lab, script, status):
    compare(lab, lab.app(f"zoo/{script}.sh"), status=status)


@contextlib.contextmanager
def page_server(page):
    """The page's image arrives when its script has finished, which holds the browser back until then."""
    finished = threading.Semaphore(0)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/finished":
                finished.release()
            elif self.path == "/until-finished":
                finished.acquire(timeout=TIMEOUT_S)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write({"/": page, "/large": b"x" * 4_000_000}.get(self.path, b""))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def without_chromiums_log(outcome):
    """Its lines, of D-Bus and the like, differ from run to run. Those of a crash stay."""
    routine = re.compile(r"^\[[\d:/.]+:(WARNING|ERROR):(?!.*(crash|seccomp|zygote|exited)).*\n", re.MULTILINE | re.I)
    return outcome | {"stderr": routine.sub("", outcome["stderr"])}


@needs("chromium")
def test_chromium(lab):
    has_sandbox = lab.run("unshare", "--user", "--pid", "--net", "true", watched=False).returncode == 0
    with page_server(lab.app("zoo/page.html").read_bytes()) as url:
        report = compare(lab, "chromium", *QUIET, *([] if has_sandbox else ["--no-sandbox"]), "--no-proxy-server",
                         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                         f"--user-data-dir={lab.folder}/home/profile", "--dump-dom", "--screenshot=page.png", url,
                         tidy=without_chromiums_log)
    assert report["blocks"]
