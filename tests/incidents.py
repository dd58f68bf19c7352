"""The recordings that the tests of every format read, with figures that are easy to add up."""

from recordings import Recording, frame, js, libc, sample

DISPATCH = [js("emit", "node:events", 524, "runtime"),
            *(frame(f"node::Dispatch{depth}", origin="runtime", module="node") for depth in range(5))]
ROUTE = [js("route", "/app/routes.js", 31), *DISPATCH]
PARSE = sample([js("parseCatalog", "/app/catalog.js", 5), *ROUTE], 3, operation="JSON.parse")
INDEX = sample([js("indexCatalog", "/app/catalog.js", 19), *ROUTE], 1)
THUMBNAIL = sample([libc("epoll_pwait"), js("makeThumbnail", "/app/images.js", 17), *ROUTE], cause="child_process",
                   operation="execSync", call="epoll_pwait", target="convert")
SETTINGS = sample([libc("read"), js("loadSettings", "/app/mailer.js", 8)], cause="file_io", operation="readFileSync",
                  call="read", target="/etc/mail.json")

# Each would do harm in some format, were it not kept as text.
HOSTILE = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "</pre></title><h1>", "a|b\\|c``d`",
           "[x](http://example.com) @admin #1 **b** www.example.com", "semi;colon 12", 'quote"back\\',
           "line\nbreak\r\n# title", "\x1b[31mred\x07", "\u202eevil", "bad\udcff\udcc3"]


def incident(**options):
    """Ten seconds. The server blocks for 600 + 2 x 200 ms, after a startup of 300 ms; the mailer for 100 ms."""
    recording = Recording(**options)
    mailer = recording.loop(recording.process("node mailer.js"))
    recording.block(300, [sample([js("loadModels", "/app/boot.js", 2)])], start=0, stage="startup")
    recording.block(600, [PARSE, INDEX], start=1000)
    recording.block(200, [THUMBNAIL], start=4000)
    recording.block(200, [THUMBNAIL], start=6000)
    recording.block(100, [SETTINGS], start=8000, loop=mailer)
    for second in range(10):
        for loop in (0, mailer):
            recording.iterations(1000 * second, 1000 * second + 1000, [0.5] * 100, loop)
    recording.calls("fsync", "/var/log/app.log", [2, 3], [js("log", "/app/log.js", 9)])
    recording.pool()
    recording.jobs(0, {0: 2000}, {})
    recording.jobs(2000, {13: 480, 0: 520}, {"crypto.pbkdf2": [(120, 118)] * 16, "fs.open": [(480, 0.1)]})
    recording.jobs(3000, {0: 7000}, {})
    recording.starvation(2000, 480, [("crypto.pbkdf2", 16, 118, [js("hashAll", "/app/auth.js", 44)])],
                         [("fs.open", 1, 480, None)])
    recording.gap("no lines for libvips", "it is stripped", "Install its debug package.")
    return recording


def hostile():
    """One block of 100 ms for each hostile name, which is also the name of all that has one."""
    recording = Recording(program=HOSTILE[2], runtime=None, host=HOSTILE[0])
    for name in HOSTILE:
        process = recording.process(name)
        loop = recording.loop(process, thread=name)
        stack = [js(name, f"/app/{name}", 7)]
        recording.block(100, [sample(stack, cause="file_io", phase=name, operation=name, call=name, target=name)],
                        loop=loop)
        recording.iterations(0, 2000, [1], loop)
        recording.calls(name, name, [1], stack, loop)
        pool = recording.pool(process=process, kind=name)
        recording.jobs(0, {2: 100}, {name: [(50, 50)]}, pool)
        recording.starvation(0, 50, [(name, 1, 50, stack)], [(name, 1, 50, None)], pool)
        recording.gap(name, name, name, process=name)
    return recording


def without_samples():
    """Blocks that were timed and no more: one of 100 ms, and three of 150 ms in all that the library dropped."""
    recording = Recording()
    recording.block(100, start=10)
    recording.iterations(0, 1000, [1], dropped=[40, 50, 60])
    return recording


def write_report(lab, recording, name, *arguments):
    """The name's extension chooses the format."""
    recording.save(lab.recording)
    result = lab.loopspy("report", lab.recording, "-o", name, *arguments)
    assert result.returncode == 0, result.stderr
    return lab.folder / name
