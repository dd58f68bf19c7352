"""Native frames, from programs that are built, stripped, loaded and replaced as they are in production."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import ROOT, TIMEOUT_S

SOURCES = ROOT / "testapps/native"
MARKER = "[frames omitted]"


def tool(name, *arguments, cwd=None):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, *arguments], cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(lab, source, flags="gcc -O2 -g", name="app"):
    """Compiles by a relative path, as a Makefile does."""
    if "-fuse-ld=lld" in flags:
        tool("ld.lld", "--version")
    tool(*flags.split(), f"native/{source}", "-o", lab.folder / name, cwd=SOURCES.parent)
    return lab.folder / name


def build_plugin(lab, function, flags=""):
    return build(lab, "plugin.c", f"gcc -O2 -g -shared -fPIC -DWORK={function} {flags}", f"{function}.so")


def split_debug_file(program, debug_file, *strip_flags):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    tool("strip", *strip_flags, program)


def findings(report, under=None):
    """In the order of their blocks. `under` names a caller, as loading and moving files are real blocks too."""
    found = [report.finding_of(block) for block in sorted(report.own_blocks(), key=lambda block: block["start_ms"])]
    return [finding for finding in found if not under or under in functions(finding)]


def functions(finding):
    return [frame["function"] for frame in finding["stack"]]


def culprits(report, under=None):
    return [{key: finding["culprit"][key] for key in ("function", "line")} for finding in findings(report, under)]


def is_in_order(wanted, names):
    remaining = iter(names)
    return all(name in remaining for name in wanted)


@pytest.mark.parametrize("flags", [
    "gcc -O0 -g", "gcc -O2 -g", "gcc -O2 -gdwarf-4 -no-pie", "gcc -O2 -g -gz -flto -Wl,--build-id=none",
    "clang -O0 -g", "clang -O2 -g", "clang -O2 -g -fuse-ld=lld -ffunction-sections -Wl,--gc-sections",
])
def test_functions_lines_and_inlined_frames(lab, flags):
    report, truths = lab.record(build(lab, "shapes.c", flags))
    assert culprits(report) == truths
    spinning, sleeping, inlined = findings(report)
    assert is_in_order(["compute", "dispatch", "plain", "main", "__libc_start_main"], functions(spinning))
    assert is_in_order(["doze", "grows_its_frame", "plain", "main"], functions(sleeping))
    caller = inlined["stack"][functions(inlined).index("inlined_step") + 1]
    assert caller["function"] == "holds_inlined"
    assert (SOURCES / "shapes.c").read_text().splitlines()[caller["line"] - 1].strip() == "inlined_step();"
    for finding in spinning, sleeping, inlined:
        assert finding["culprit"]["file"] == str(SOURCES / "shapes.c")
        assert "libloopspy.so" not in [frame["module"] for frame in finding["stack"]]


@pytest.mark.parametrize("flags", ["g++ -O0 -g", "g++ -O2 -g", "clang++ -O2 -g"])
def test_cpp_is_demangled_and_its_standard_library_is_not_blamed(lab, flags):
    report, truths = lab.record(build(lab, "shop.cpp", flags))
    method, closure = culprits(report)
    assert method == {"function": "shop::Cart<int>::total", "line": truths[0]["line"]}
    assert re.fullmatch(r"shop::install::[^:]+::operator\(\)", closure["function"])
    assert closure["line"] == truths[1]["line"]


@pytest.mark.parametrize("flags", ["rustc -g", "rustc -O -g -Csymbol-mangling-version=v0", "rustc -O"])
def test_rust_is_demangled_and_its_standard_library_is_not_blamed(lab, flags):
    report, [truth] = lab.record(build(lab, "jobs.rs", flags))
    line = truth["line"] if "-g" in flags else None
    assert culprits(report) == [{"function": "<jobs::Resize as jobs::Job>::run", "line": line}]


@pytest.mark.parametrize("scenario, callers", [
    ("deep", ["descend", MARKER, "descend", "start_descent", "main"]),
    ("signal", ["on_signal", "raise", "take_signal", "main"]),
    ("coroutine", ["coroutine"]),
    ("vanish", ["vanish", "main"]),
])
def test_unusual_stacks(lab, scenario, callers):
    report, truths = lab.record(build(lab, "shapes.c"), scenario)
    assert culprits(report) == truths
    names = functions(findings(report)[0])
    assert is_in_order(["compute", *callers], names)
    assert names.count(MARKER) == (scenario == "deep")
    assert ("main" in names) == ("main" in callers)
    assert scenario != "deep" or names.index(MARKER) >= 256


def test_a_stripped_binary_gives_offsets_and_keeps_its_functions_apart(lab):
    whole = build(lab, "shapes.c", name="whole")
    tool("strip", "-o", lab.folder / "app", whole)
    report, _ = lab.record(lab.folder / "app")
    assert [(finding["culprit"]["function"], finding["culprit"]["module"]) for finding in findings(report)] == [
        (None, "app")] * 3
    assert len({finding["id"] for finding in findings(report)}) == 3
    offsets = re.findall(r"app\+(0x[0-9a-f]+)", lab.loopspy("report", lab.recording).stdout)
    named = tool("addr2line", "-f", "-i", "-e", whole, *offsets).split()
    assert {"compute", "doze", "holds_inlined"} <= set(named)


@pytest.mark.parametrize("place, flags", [("app.debug", ""), (".debug/app.debug", "-Wl,--build-id=none")])
def test_a_debug_link_is_followed(lab, place, flags):
    program = build(lab, "shapes.c", f"gcc -O2 -g {flags}")
    split_debug_file(program, lab.folder / place)
    tool("objcopy", f"--add-gnu-debuglink={lab.folder / place}", program)
    report, truths = lab.record(program)
    assert culprits(report) == truths


@pytest.mark.parametrize("impostor", ["another build", "a build without an id", "a FIFO"])
def test_a_debug_link_to_something_else_is_not(lab, impostor):
    flags = "-Wl,--build-id=none" if "without" in impostor else ""
    program = build(lab, "shapes.c", f"gcc -O2 -g {flags}")
    debug_file = lab.folder / "app.debug"
    split_debug_file(program, debug_file)
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    debug_file.unlink()
    if impostor == "a FIFO":
        os.mkfifo(debug_file)
    else:
        build(lab, "shapes.c", f"gcc -O2 -g -Dcompute=confuse {flags}", debug_file.name)
    report, _ = lab.record(program)
    assert culprits(report) == [{"function": None, "line": None}] * 3


def test_debug_information_that_dwz_has_shared(lab):
    program = build(lab, "shapes.c")
    twin = build(lab, "shapes.c", name="twin")
    tool("dwz", "-m", "common.debug", "-M", "common.debug", program, twin, cwd=lab.folder)
    (lab.folder / "common.debug").chmod(0o644)
    report, truths = lab.record(program, cwd="/")
    assert culprits(report) == truths


def test_split_dwarf_gives_lines_and_its_files_are_left_alone(lab):
    program = build(lab, "shapes.c", "gcc -O2 -g -gsplit-dwarf")
    [split] = lab.folder.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    report, truths = lab.record(program)
    assert culprits(report) == [*truths[:2], truths[2] | {"function": "holds_inlined"}]


@pytest.mark.parametrize("strip_flag", ["--strip-all", "--strip-debug"])
def test_debug_dir_names_frames_afterwards(lab, strip_flag):
    program = build(lab, "shapes.c")
    split_debug_file(program, lab.folder / "symbols/release 7/any name", strip_flag)
    shutil.copy(program, lab.folder / "symbols")
    build(lab, "shapes.c", "gcc -O2 -g -Dcompute=confuse", "symbols/app.debug")
    os.mkfifo(lab.folder / "symbols/fifo")
    (lab.folder / "symbols/loop").symlink_to(".")
    report, truths = lab.record(program)
    assert {culprit["line"] for culprit in culprits(report)} == {None}
    program.unlink()
    assert culprits(lab.report("--debug-dir", "symbols", lab.recording)) == truths


def test_debug_dir_finds_a_lambda_inside_the_standard_librarys_function(lab):
    program = build(lab, "shop.cpp", "g++ -O2 -g")
    split_debug_file(program, lab.folder / "symbols/app", "--strip-debug")
    _, truths = lab.record(program)
    named = culprits(lab.report("--debug-dir", "symbols", lab.recording))
    assert [culprit["line"] for culprit in named] == [truth["line"] for truth in truths]


def test_debug_dir_never_matches_by_name_and_says_what_it_needs(lab):
    program = build(lab, "shapes.c", "gcc -O2 -s")
    (lab.folder / "symbols").mkdir()
    build(lab, "shapes.c", "gcc -O2 -g -Dcompute=confuse", "symbols/app")
    lab.record(program)
    result = lab.loopspy("report", "--format", "json", "--debug-dir", "symbols", lab.recording)
    assert "confuse" not in result.stdout and json.loads(result.stdout)["findings"]
    assert re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1] in result.stderr


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
@pytest.mark.parametrize("replace", ["load ./later.so", "rename later.so first.so load ./first.so",
                                     "overwrite later.so first.so load ./first.so"])
def test_a_library_that_takes_anothers_address_has_its_own_names(lab, flags, replace):
    for function in "first", "later":
        build_plugin(lab, function, flags).chmod(0o777)
    steps = f"load ./first.so run pause unload {replace} run".split()
    with lab.start(build(lab, "plugin_host.c"), *steps, stdin=subprocess.PIPE) as host:
        assert "paused\n" in host.stdout
        lab.report()  # waits for the first block's names, which go with the file's old bytes
        first_address, later_address = host.communicate(timeout=TIMEOUT_S)[1].split()
    assert first_address == later_address
    assert [culprit["function"] for culprit in culprits(lab.report(), "plugin_run")] == ["first", "later"]


# The constants are more than may be copied, and would keep the sampling thread busy.
@pytest.mark.parametrize("flags", ["", "-DCONSTANT_BYTES=70000000"])
def test_a_library_upgraded_on_disk_is_read_from_memory(lab, flags):
    build_plugin(lab, "first", flags)
    build_plugin(lab, "later")
    shutil.copytree(lab.folder, lab.folder / "symbols")
    report, truths = lab.record(build(lab, "plugin_host.c"), *"load ./first.so rename later.so first.so run".split())
    [finding] = findings(report, "plugin_run")
    assert (finding["culprit"]["function"], finding["culprit"]["module"]) == (None, "first.so")
    assert is_in_order(["plugin_run", "main"], functions(finding))
    assert culprits(lab.report("--debug-dir", "symbols", lab.recording), "plugin_run") == truths


with_and_without_id = pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])


def build_twins(lab, flags):
    """Two libraries of one size and one modification time."""
    twins = [build_plugin(lab, function, flags) for function in ("first", "later")]
    for twin in twins:
        os.utime(twin, (1e9, 1e9))
    assert twins[0].stat().st_size == twins[1].stat().st_size
    return twins


def functions_around(lab, deploy, *command):
    """Deploys at the command's pause, once its blocks so far have their names. Returns the plugins' culprits."""
    with lab.start(*command, stdin=subprocess.PIPE) as host:
        assert "paused\n" in host.stdout
        lab.report()
        deploy()
        host.communicate(timeout=TIMEOUT_S)
    return [finding["culprit"]["function"] for finding in findings(lab.report())
            if finding["culprit"] and finding["culprit"]["module"] == "first.so"]


@with_and_without_id
@pytest.mark.parametrize("script", ["./app load ./first.so run unload pause load ./first.so run",
                                    "./app load ./first.so run pause; ./app load ./first.so run"])
def test_a_library_overwritten_with_its_time_kept(lab, flags, script):
    first, later = build_twins(lab, flags)
    build(lab, "plugin_host.c")
    assert functions_around(lab, lambda: shutil.copy2(later, first), "sh", "-c", script) == ["first", "later"]


@with_and_without_id
@pytest.mark.parametrize("change", ["touch", "rename over"])
def test_a_library_that_still_runs_keeps_its_names(lab, flags, change):
    first, later = build_twins(lab, flags)
    deploy = first.touch if change == "touch" else lambda: later.rename(first)
    steps = "load ./first.so run pause run_again".split()
    assert functions_around(lab, deploy, build(lab, "plugin_host.c"), *steps) == ["first", "first_again"]


@with_and_without_id
@pytest.mark.parametrize("change, name", [("touch", "first_again"), ("overwrite", None)])
def test_a_debug_file_that_changes_between_two_blocks(lab, flags, change, name):
    for twin in build_twins(lab, flags):
        tool("objcopy", "--only-keep-debug", twin, twin.with_suffix(".debug"))
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={twin.with_suffix('.debug')}", twin)
        os.utime(twin.with_suffix(".debug"), (1e9, 1e9))
    first, later = lab.folder / "first.debug", lab.folder / "later.debug"
    deploy = first.touch if change == "touch" else lambda: shutil.copy2(later, first)
    steps = "load ./first.so run pause run_again".split()
    assert functions_around(lab, deploy, build(lab, "plugin_host.c"), *steps) == ["first", name]


@with_and_without_id
@pytest.mark.parametrize("moves_aside", [False, True])
def test_an_executable_replaced_before_its_first_block(lab, flags, moves_aside):
    first, _ = build_twins(lab, flags)
    program = build(lab, "plugin_host.c", f"gcc -O0 -g {flags}")
    later = build(lab, "plugin_host.c", f"gcc -O0 -g -Ddispatch=confused {flags}", "later")

    def deploy():
        if moves_aside:
            program.rename(lab.folder / "before")
        later.rename(program)

    assert functions_around(lab, deploy, program, "load", first, "pause", "run") == ["first"]
    assert is_in_order(["plugin_run", "dispatch", "main"], functions(findings(lab.report(), "plugin_run")[0]))


def test_a_library_overwritten_in_a_container_is_not_the_mapped_one(lab):
    """overlayfs writes to a copy, which keeps the inode number of the file that is still mapped."""
    for folder in "image", "upper", "work", "root":
        (lab.folder / folder).mkdir()
        os.chown(lab.folder / folder, lab.user.get("user", -1), lab.user.get("group", -1))
    first = build_plugin(lab, "first", "-Wl,--build-id=none").rename(lab.folder / "image/first.so")
    os.chown(first, lab.user.get("user", -1), lab.user.get("group", -1))
    build_plugin(lab, "later", "-Wl,--build-id=none -fno-omit-frame-pointer")
    in_container = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work overlay root"
    if lab.run(*in_container, mount, watched=False).returncode:
        pytest.skip("an ordinary user may not mount an overlay")
    steps = "load root/first.so overwrite later.so root/first.so run"
    report, _ = lab.record(*in_container, f"{mount} && exec {build(lab, 'plugin_host.c')} {steps}")
    assert [culprit["function"] for culprit in culprits(report, "plugin_run")] == [None]


def test_a_library_in_another_mount_namespace(lab):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if lab.run(*unshare, "true", watched=False).returncode:
        pytest.skip("an ordinary user may not make a mount namespace")
    for function, folder in ("decoy", "outside"), ("other", "inside"):
        (lab.folder / folder).mkdir()
        build_plugin(lab, function).rename(lab.folder / folder / "plugin.so")
    script = f"mount --bind inside outside && exec {build(lab, 'plugin_host.c')} load outside/plugin.so run"
    report, truths = lab.record(*unshare, "sh", "-c", script)
    assert culprits(report, "plugin_run") == truths
