"""The text report, on a pipe and on a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import termios
import unicodedata

import pytest

from recordings import Recording, busy_server, frame, js, sample

HOSTILE = "a\x1b[2J\x1b]0;title\x07\x9b\u202e\r\nb\udcff"


def text_of(lab, recording, *arguments):
    result = lab.loopspy("report", recording.save(lab.recording), *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def on_terminal(lab, columns, *arguments, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    output = b""
    with lab.start(lab.command, "report", lab.recording, *arguments, watched=False, env=env, stdout=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # how a terminal ends
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()


def test_worst_finding_comes_first_and_fits_a_glance(lab):
    recording = Recording()
    recording.iterations(0, 9100)
    recording.block(900, [sample([js("boot")])], start=0, stage="startup")
    thumbnail = [js("execSync", "node:child_process", 9, "runtime"), js("makeThumbnail", "/app/images.js", 17)]
    for start, duration in ((1000, 212), (2000, 209)):
        recording.block(duration, [sample(thumbnail, cause="child_process", operation="execSync", call="epoll_pwait",
                                          target="convert")], start=start)
    parse = [js("parseCatalog", "/app/catalog.js", 5), js("importRoute", "/app/routes.js", 31)]
    recording.block(629, [sample(parse, weight, cause, operation="JSON.parse")
                          for weight, cause in ((55, "cpu"), (45, "gc"))], start=3000)
    assert text_of(lab, recording).splitlines() == [
        "node server.js   9.1 s   1 loop, 13% busy   delay p99 547 ms, longest block 629 ms",
        "",
        "1. 629 ms   1 block   CPU in JSON.parse (45% of it garbage collection)",
        "   parseCatalog  catalog.js:5  <-  importRoute  routes.js:31",
        "   Limit the input's size, or parse it in a worker or with a streaming parser.",
        "",
        "2. 421 ms   2 blocks, max 212 ms   waiting for the child process convert",
        "   execSync  <-  makeThumbnail  images.js:17",
        "   Use execFile or spawn, and await the result.",
        "",
        "Startup (not counted above)",
        "3. 900 ms   1 block   CPU in boot",
        "   boot  server.js:1"]


@pytest.mark.parametrize("file, shown", [
    ("/usr/lib/python3.11/json/__init__.py", "json/__init__.py"), ("/usr/lib/python3.11/json/decoder.py", "decoder.py"),
    ("/srv/shop/users/index.ts", "users/index.ts"), ("/app/index.js", "index.js"), ("/index.js", "index.js"),
    ("/usr/share/nodejs/ws/lib/sender.js", "ws/lib/sender.js")])
def test_short_path_still_tells_the_package(lab, file, shown):
    recording = Recording()
    recording.block(80, [sample([js("slow", file, 231)])])
    assert f"   slow  {shown}:231\n" in text_of(lab, recording)


@pytest.mark.parametrize("function, build_id, hints", [(None, "ab12", 1), (None, None, 0), ("slow", "ab12", 0)])
def test_debug_files_are_suggested_once_where_they_would_help(lab, function, build_id, hints):
    recording = Recording(runtime="native")
    for offset in ("0x1330", "0x2440"):
        culprit = frame(function, module="server", build_id=build_id, offset=offset, function_offset=offset)
        recording.block(80, [sample([culprit])])
    text = text_of(lab, recording)
    assert "CPU" in text and text.count("server is stripped") == text.count("--debug-dir") == hints


@pytest.mark.parametrize("second, told", [
    (("zlib", 7, 100, [js("pack")]), "8 crypto.pbkdf2 from hash  server.js:1 and 7 zlib from pack  server.js:1"),
    (("zlib", 7, 2, [js("pack")]), "8 crypto.pbkdf2 from hash  server.js:1"),
    (("crypto.pbkdf2", 7, 100, [js("hash"), js("signUp")]), "15 crypto.pbkdf2 from hash  server.js:1")])
def test_second_holder_is_named_when_it_comes_near(lab, second, told):
    recording = Recording()
    holders = [("crypto.pbkdf2", 8, 100, [js("hash"), js("logIn")]), second]
    recording.starvation(0, 400, holders, [("fs.stat", 1, 400, None)], recording.pool())
    assert f"fs.stat waited 400 ms behind {told}\n" in text_of(lab, recording)


def test_no_blocks_and_no_loop_are_said_in_words(lab):
    assert "No blocks of 20 ms or more." in text_of(lab, Recording())
    text = text_of(lab, Recording(runtime=None))
    assert "No event loop was seen." in text and "static" in text and "No blocks" not in text


def test_runtimes_own_startup_takes_one_line(lab):
    recording = Recording()
    recording.block(90, [sample([frame("v8::Isolate::Initialize", origin="runtime")])], stage="startup")
    text = text_of(lab, recording)
    assert text.endswith("Startup (not counted above): 90 ms, with no code of the program's to blame\n")


def test_one_finding_in_full_folds_the_runtime(lab):
    recording = Recording()
    internals = [frame(f"v8::Inner{depth}", origin="runtime", module="node") for depth in range(9)]
    recording.block(80, [sample([js("slow", line=4), js("a"), js("b"), js("outermost"), *internals], phase="timers")])
    text = text_of(lab, recording, "--finding", "1")
    for words in (" > slow  /app/server.js:4", "outermost", "(9 frames of the runtime)", "timers", "80 ms CPU"):
        assert words in text
    assert text == text_of(lab, recording, "--finding", lab.report()["findings"][0]["id"])


@pytest.mark.parametrize("arguments", [(), ("--finding", "1")])
@pytest.mark.parametrize("columns", [30, 80])
def test_terminal_is_fitted_and_no_word_is_lost(lab, columns, arguments):
    recording = busy_server(200)
    recording.block(90_000, [sample([js("解析" * 60, "/app/" + "x" * 200)])])
    piped = text_of(lab, recording, *arguments)
    shown = on_terminal(lab, columns, *arguments, NO_COLOR="1")
    widths = [sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) for line in shown.splitlines()]
    assert max(widths) <= columns
    assert "".join(shown.split()) == "".join(piped.split())


def test_colour_only_on_a_terminal(lab):
    assert "\x1b" not in text_of(lab, busy_server(5))
    assert "\x1b[" in on_terminal(lab, 100)
    assert "\x1b" not in on_terminal(lab, 100, NO_COLOR="1")


@pytest.mark.parametrize("arguments", [(), ("--finding", "1")])
def test_programs_text_stays_text(lab, arguments):
    recording = Recording(program=HOSTILE, host=HOSTILE)
    recording.loop(recording.process(HOSTILE), thread=HOSTILE, tid=5)
    stack = [js(HOSTILE, HOSTILE)]
    texts = dict.fromkeys(("phase", "operation", "call", "target"), HOSTILE)
    recording.block(50, [sample(stack, cause="file_io", **texts)])
    recording.calls(HOSTILE, HOSTILE, [5] * 9, stack)
    recording.starvation(0, 50, [(HOSTILE, 1, 50, stack)], [(HOSTILE, 1, 50, stack)], recording.pool(kind=HOSTILE))
    recording.gap(HOSTILE, HOSTILE, HOSTILE, process=HOSTILE)
    text = text_of(lab, recording, *arguments)
    assert r"a\x1b[2J" in text
    assert text.replace("\n", "").isprintable()
    assert lab.report()["findings"][0]["operation"] == HOSTILE.replace("\udcff", "\ufffd")


@pytest.mark.parametrize("children, title", [(["node a.js", "node a.js"], "node a.js"),
                                             (["node a.js", "node b.js"], "timeout")])
def test_the_heading_names_the_program_under_a_wrapper(lab, children, title):
    recording = Recording("timeout", runtime=None)
    for name in children:
        recording.iterations(0, 1000, loop=recording.loop(recording.process(name, "node")))
    assert text_of(lab, recording).startswith(f"{title}   ")
