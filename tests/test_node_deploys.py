"""A deploy replaces scripts and maps under a running Node. A map counts only for the code that it was made for."""

import json
import os
import shutil
import subprocess
import time

import pytest

from harness import ROOT
from node_truth import CLOSE_WATCH, COMPILER, map_gaps, marked_line, marked_place, place
from runtimes import SYSTEM_NODE

BUNDLER = ["esbuild", "src/till.ts", "--bundle", "--platform=node", "--sourcemap", "--outdir=dist"]
BUILDS = {"esbuild": BUNDLER, "minified": [*BUNDLER, "--minify"],
          "tsc": [*COMPILER, "src/till.ts", "--sourceMap", "--removeComments"]}
RUNNING = "totalPrice", marked_line(ROOT / "testapps/node/typescript/prices.ts", "totalPrice")
SCRIPTS, MAPS, BOTH = "*.js", "*.map", "*"


@pytest.fixture(scope="module")
def built():
    return {}


@pytest.fixture
def releases(lab, built, tool):
    """The folders of two builds, whose scripts have the same lengths, and whose files all have one time."""
    old, new = lab.folder / "old", lab.folder / "new"
    for release in old, new:
        shutil.copytree(lab.app("node/typescript"), release / "src")
    for source in (new / "src").iterdir():
        text = source.read_text().replace("totalPrice", "totalTaxes").replace("1e8", "2e8")
        source.write_text("// One more line.\n" + text)
    for release in old, new:
        release.chmod(0o777)
        if (tool, release.name) not in built:
            lab.run(*BUILDS[tool], watched=False, cwd=release).check_returncode()
            built[tool, release.name] = {file.name: file.read_bytes() for file in (release / "dist").iterdir()}
        (release / "dist").mkdir(exist_ok=True)
        for name, content in built[tool, release.name].items():
            (release / "dist" / name).write_bytes(content)
            os.utime(release / "dist" / name, (1e9, 1e9))
    assert (old / "dist/till.js").stat().st_size == (new / "dist/till.js").stat().st_size
    return old, new


def each_file(action, pattern):
    def deploy(old, new):
        for file in sorted((new / "dist").glob(pattern)):
            action(file, old / "dist" / file.name)
    return deploy


def touch(_, running):
    running.touch()


def copy_anew(_, running):
    os.rename(shutil.copy(running, running.with_name("copy")), running)


def swap_folders(old, new):
    (old / "dist").rename(old / "dist.before")
    (new / "dist").rename(old / "dist")


def switch_link(old, new):
    (old.parent / "next").symlink_to(new)
    (old.parent / "next").rename(old.parent / "current")


def serve(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "served\n"


def run(lab, deploy, *arguments, serves_before=False):
    with lab.start(SYSTEM_NODE, "--require", lab.app("node/orders.js"), *arguments, stdin=subprocess.PIPE,
                   env=CLOSE_WATCH) as process:
        assert process.stdout.readline() == "ready\n"
        if serves_before:
            serve(process)
            lab.report()  # waits for the block's names
        deploy()
        serve(process)
        process.communicate()
    return lab.report()


def culprits(report):
    blocks = [block for block in sorted(report.blocks(), key=lambda block: block["start_ms"]) if block["own_ms"] > 20]
    return [place(report.finding_of(block)["culprit"]) for block in blocks]


def assert_original(report, release, blocks=1):
    assert culprits(report) == [marked_place(release / "src/prices.ts", "totalPrice")] * blocks
    assert map_gaps(report) == []


def assert_generated(report, folder, tool):
    script = folder / "dist" / ("prices.js" if tool == "tsc" else "till.js")
    ((function, file, line),) = culprits(report)
    if file.endswith(".ts"):  # a sample fell into the script's start after all, before the deploy
        assert (function, line) == RUNNING
        return
    assert (file, line) == (str(script), {"esbuild": 3, "minified": 1, "tsc": 5}[tool])
    assert function != "totalTaxes"
    assert map_gaps(report) == [f"the original lines of {script}"]


@pytest.mark.parametrize("tool", BUILDS)
@pytest.mark.parametrize("deploy", [
    pytest.param(each_file(shutil.copy2, BOTH), id="in place"),
    pytest.param(each_file(os.rename, BOTH), id="by rename"),
    pytest.param(each_file(shutil.copy2, MAPS), id="the map alone"),
    swap_folders,
])
def test_the_map_of_another_build_is_refused(lab, releases, tool, deploy):
    old, _ = releases
    assert_generated(run(lab, lambda: deploy(*releases), old / "dist/till.js"), old, tool)


@pytest.mark.parametrize("tool", BUILDS)
@pytest.mark.parametrize("deploy", [
    pytest.param(each_file(os.rename, SCRIPTS), id="the script alone"),
    pytest.param(each_file(touch, MAPS), id="the map touched"),
    pytest.param(each_file(copy_anew, BOTH), id="both copied"),
])
def test_a_map_that_still_belongs_is_used(lab, releases, tool, deploy):
    old, _ = releases
    assert_original(run(lab, lambda: deploy(*releases), old / "dist/till.js"), old)


@pytest.mark.parametrize("tool", ["esbuild"])
def test_a_map_that_was_loaded_outlasts_a_deploy(lab, releases):
    old, new = releases
    report = run(lab, lambda: each_file(shutil.copy2, BOTH)(old, new), old / "dist/till.js", serves_before=True)
    assert_original(report, old, blocks=2)


@pytest.mark.parametrize("tool", ["esbuild"])
@pytest.mark.parametrize("flags", [[], ["--preserve-symlinks-main"]])
def test_a_switched_link(lab, releases, tool, flags):
    current = lab.folder / "current"
    current.symlink_to(releases[0])
    report = run(lab, lambda: switch_link(*releases), *flags, current / "dist/till.js")
    if flags:
        assert_generated(report, current, tool)
    else:
        assert_original(report, releases[0])


@pytest.mark.parametrize("tool", ["esbuild"])
def test_a_build_that_only_loses_its_first_lines(lab, releases):
    old, _ = releases
    till, script = old / "src/till.ts", old / "dist/till.js"
    # Lines of one length, so that a map that is a few lines off still fits the code.
    (old / "src/table.ts").write_text("".join(f"globalThis.row{row} = {row};\n" for row in range(1001, 1400)))
    till.write_text("import './table';\n" + till.read_text())
    shutil.rmtree(old / "dist")

    def build(*flags):
        lab.run(*BUNDLER, *flags, watched=False, cwd=old).check_returncode()

    build("--banner:js=// A\n// licence\n// of four\n// lines.")
    line = script.read_text().splitlines().index("function totalPrice(basket) {") + 2
    assert culprits(run(lab, build, script)) in ([("totalPrice", str(script), line)],
                                                 [marked_place(old / "src/prices.ts", "totalPrice")])


@pytest.mark.parametrize("tool", ["esbuild"])
def test_a_map_that_is_unpacked_alone_with_its_folders_time(lab, releases):
    def unpack():
        time.sleep(2.1)  # files that are written closer together count as one build's
        each_file(shutil.copy2, MAPS)(*releases)
        os.utime(releases[0] / "dist", (1e9, 1e9))

    assert_generated(run(lab, unpack, releases[0] / "dist/till.js"), releases[0], "esbuild")


@pytest.mark.parametrize("tool", ["minified"])
def test_what_an_entry_point_does_before_its_exec_is_no_deploy(lab, releases):
    old, _ = releases
    shutil.rmtree(old / "src")  # so that the map cannot be proved by its tokens
    source_map = json.loads((old / "dist/till.js.map").read_text())
    (lab.folder / "bare.map").write_text(json.dumps(source_map | {"sourcesContent": None}))
    (old / "dist/till.js.map").chmod(0o666)
    script = f'sleep 2.1; cat bare.map > {old}/dist/till.js.map; exec "$@"'
    with lab.start("sh", "-c", script, "sh", SYSTEM_NODE, "--require", lab.app("node/orders.js"), old / "dist/till.js",
                   stdin=subprocess.PIPE, env=CLOSE_WATCH) as process:
        process.stdout.readline()
        serve(process)
        process.communicate()
    [(_, file, line)] = culprits(lab.report())
    assert (file, line) == (str(old / "src/prices.ts"), RUNNING[1])


@pytest.mark.parametrize("tool", ["esbuild"])
def test_a_map_left_from_before_the_start_is_refused(lab, releases):
    old, _ = releases
    script = old / "dist/till.js"
    script.write_text("// Lines\n// of a later\n// build.\n" + script.read_text())
    os.utime(script, (1e9, 1e9))
    report = run(lab, lambda: None, script)
    assert culprits(report) == [("totalPrice", str(script), 6)]
    assert map_gaps(report) == [f"the original lines of {script}"]


@pytest.mark.parametrize("tool", ["esbuild"])
def test_an_older_map_is_refused_for_an_edit_late_in_a_large_bundle(lab, releases):
    old, _ = releases
    till, script = old / "src/till.ts", old / "dist/till.js"
    (old / "src/table.ts").write_text("".join(f"globalThis.row{row} = {row};\n" for row in range(2000)))
    till.write_text("import './table';\n" + till.read_text() + "globalThis.end = [%s];" % ("process.pid, " * 30))
    (old / "dist").chmod(0o777)
    for file in (old / "dist").iterdir():
        file.unlink()
    lab.run(*BUNDLER, watched=False, cwd=old).check_returncode()
    os.utime(old / "dist/till.js.map", (1e9, 1e9))
    assert_original(run(lab, lambda: None, script), old)
    script.write_text(script.read_text().replace("// src/prices.ts", "\n\n\n"))
    assert map_gaps(run(lab, lambda: None, script)) == [f"the original lines of {script}"]


# Starts the script, deploys, starts it again, and has the first and then the second serve.
TWICE = """
const { Worker } = require('worker_threads'), { spawn } = require('child_process'), { once } = require('events');
const fs = require('fs'), [, kind, orders, script, from, to] = process.argv, execArgv = ['--require', orders];
async function start() {
  const server = kind === 'workers' ? new Worker(script, { execArgv, stdin: true, stdout: true })
                                    : spawn(process.execPath, [...execArgv, script]);
  await once(server.stdout, 'data');
  return server;
}
(async () => {
  const servers = [await start()];
  for (const name of fs.readdirSync(from)) fs.renameSync(`${from}/${name}`, `${to}/${name}`);
  servers.push(await start());
  for (const server of servers) {
    server.stdin.end('\\n');
    await once(server.stdout, 'data');
  }
})();
"""


@pytest.mark.parametrize("tool", ["esbuild"])
@pytest.mark.parametrize("kind", ["processes", "workers"])
def test_the_old_and_the_new_build_in_one_run(lab, releases, kind):
    old, new = releases
    shutil.rmtree(old / "src")
    for release in releases:
        (release / "dist").chmod(0o777)
    script = old / "dist/till.js"
    report, _ = lab.record(SYSTEM_NODE, "-e", TWICE, kind, lab.app("node/orders.js"), script, new / "dist",
                           old / "dist", env=CLOSE_WATCH)
    first, second = sorted({place(finding["culprit"]) for finding in report["findings"]
                            if finding["culprit"] and finding["culprit"]["function"].startswith("total")})
    assert first in [("totalPrice", str(script), 3), ("totalPrice", str(old / "src/prices.ts"), RUNNING[1])]
    assert second == ("totalTaxes", str(old / "src/prices.ts"), RUNNING[1] + 1)
