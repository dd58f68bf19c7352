"""Unmodified servers from the distribution's packages."""

import base64
import os
import pwd
import random
import signal
import socket
import time
import urllib.request

import pytest

from harness import free_port, wait_for_port, wait_until
from planted import assert_healthy, functions


def fetch(port, path, **headers):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        return response.read()


def worst_finding(report):
    return report.finding_of(max(report.own_blocks(), key=lambda block: block["own_ms"]))


@pytest.fixture
def redis(lab):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--enable-debug-command", "yes"]
    with lab.start("redis-server", *options) as process:
        wait_for_port(port)

        def ask(*words):
            return lab.run("redis-cli", "-p", port, *words, watched=False).stdout

        ask.stop = lambda: (process.terminate(), process.wait())
        yield ask


def test_redis_debug_sleep(lab, redis):
    assert redis("set", "a", "1") == "OK\n"
    assert_healthy(lab.report())
    started = time.monotonic()
    redis("debug", "sleep", "0.2")
    asked_ms = (time.monotonic() - started) * 1000
    redis.stop()
    report = lab.report()
    [block] = report.own_blocks()
    finding = report.finding_of(block)
    assert 200 <= block["duration_ms"] <= asked_ms
    assert (finding["cause"], finding["culprit"]["function"]) == ("sleep", "debugCommand")
    assert "debugCommand" in lab.loopspy("report", lab.recording).stdout
    assert lab.loopspy("check", "--max-block", "100ms", lab.recording).returncode == 1


def test_redis_keys_over_a_million(lab, redis):
    redis("debug", "populate", "1000000")
    assert redis("keys", "*").count("\n") == 1000000
    report = lab.report()
    causes = {finding["cause"] for finding in map(report.finding_of, report.own_blocks())
              if "keysCommand" in functions(finding)}
    assert causes == {"cpu"}


def nginx_command(lab, port, daemon):
    (lab.folder / "small.txt").write_text("small")
    (lab.folder / "large.txt").write_bytes(base64.b64encode(random.Random(1).randbytes(12 << 20)))
    temporary = "".join(f"{use}_temp_path .;" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (lab.folder / "nginx.conf").write_text(f"""
        daemon {daemon}; pid nginx.pid; worker_processes 2; events {{}}
        http {{ access_log off; {temporary} gzip on; gzip_types *; gzip_comp_level 9; output_buffers 1 32m;
                server {{ listen 127.0.0.1:{port}; root .; }} }}""")
    return ["nginx", "-p", lab.folder, "-c", "nginx.conf", "-e", "error.log"]


def drive_nginx(lab, port, master):
    wait_for_port(port)
    assert fetch(port, "/small.txt") == b"small"
    assert_healthy(lab.report())
    fetch(port, "/large.txt", **{"Accept-Encoding": "gzip"})
    os.kill(master, signal.SIGHUP)
    wait_until(lambda: len(lab.report()["loops"]) == 4, "the new workers")
    report = lab.report()
    finding = worst_finding(report)
    assert finding["cause"] == "cpu" and "deflate" in functions(finding)
    assert master not in {loop["pid"] for loop in report["loops"]}
    assert [gap["what"] for gap in report["gaps"]] == ["the recording is incomplete"]


def test_nginx_as_a_daemon(lab):
    port = free_port()
    assert lab.run(*nginx_command(lab, port, "on")).returncode == 0
    pid_file = lab.folder / "nginx.pid"
    master = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "nginx's pid"))
    try:
        drive_nginx(lab, port, master)
    finally:
        os.kill(master, signal.SIGTERM)
        wait_until(lambda: not pid_file.exists(), "nginx to end")


@pytest.mark.skipif(os.geteuid() != 0, reason="workers can drop root only where there is root to drop")
@pytest.mark.parametrize("prefix", [[], ["setpriv", "--bounding-set", "-sys_ptrace"]], ids=["root", "no-sys-ptrace"])
def test_nginx_workers_that_drop_root(lab, prefix):
    port = free_port()
    command = [*prefix, "env", f"LD_PRELOAD={lab.library}", *nginx_command(lab, port, "off")]
    lab.user = {}
    with lab.start(*command, env={"LD_PRELOAD": None}) as master:
        drive_nginx(lab, port, master.pid)
        worker = lab.report()["loops"][-1]["pid"]
        assert os.stat(f"/proc/{worker}").st_uid == pwd.getpwnam("nobody").pw_uid


def test_haproxy(lab):
    port = free_port()
    (lab.folder / "slow.lua").write_text("""core.register_action("slow", {"http-req"}, function()
        os.execute("sleep 0.2") end)""")
    (lab.folder / "haproxy.cfg").write_text(f"""global
        nbthread 2
        maxconn 100
        insecure-fork-wanted
        lua-load-per-thread slow.lua
    frontend front
        mode http
        timeout client 60s
        bind 127.0.0.1:{port}
        http-request lua.slow if {{ path /slow }}
        http-request return status 200 content-type text/plain string ok\n""")
    with lab.start("haproxy", "-f", "haproxy.cfg"):
        wait_for_port(port)
        assert fetch(port, "/") == b"ok"
        assert_healthy(lab.report())
        fetch(port, "/slow")
        report = lab.report()
    finding = worst_finding(report)
    assert len(report["loops"]) == 2 and finding["max_ms"] >= 200
    assert (finding["cause"], finding["call"]["target"]) == ("child_process", "sleep")


def test_memcached(lab):
    """Its verbose log is written from its loops, so a log that nobody reads blocks them."""
    port = free_port()
    with lab.start("memcached", "-l", "127.0.0.1", "-p", port, "-t", "2", "-vv") as process:
        wait_for_port(port)
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            client.sendall(b"get a\r\n")
            assert client.recv(100) == b"END\r\n"
            assert_healthy(lab.report())
            client.sendall((b"get " + b"k" * 200 + b"\r\n") * 400)
            report = wait_until(lambda: (report := lab.report()).own_blocks() and report, "the block")
        assert process.poll() is None
    finding = worst_finding(report)
    assert len(report["loops"]) == 3
    assert (finding["cause"], finding["call"]["target"]) == ("pipe_io", "pipe on fd 2")
