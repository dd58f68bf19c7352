"""Under any seccomp filter the host runs on, and is either recorded or told in one line why it is not."""

import errno
import functools
import re
import resource
import subprocess

import pytest

from harness import ROOT, truths
from planted import assert_found, built, planted_blocks
from sandboxes import NO_LEAK_CHECK, check, container, filtered, preloaded

ROWS = re.findall(r"\b(ASSUMED|LIBRARY|RECORDER|EXTRA|ROW)(_MAY_FAIL)?\((?:CALL_[^,]*, \w+, )?([a-z_0-9]+)[,)]",
                  (ROOT / "common/system_calls.c").read_text().partition("SYSTEM_CALLS[] =")[2])
LISTED = sorted({name for _, _, name in ROWS})
OF_LIBRARY = sorted({name for user, _, name in ROWS if user == "LIBRARY"})


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def run_first(lab, words, *command, **options):
    return lab.run(*words, *preloaded(lab), *command, watched=False, env=NO_LEAK_CHECK | {"BLOCK_SIGCHLD": 1},
                   **options)


def run_descendant(lab, words, *command, **options):
    """After a loop that is recorded, so that the run would pass without the command."""
    script = f'{lab.app("sandboxes/frugal")} && BLOCK_SIGCHLD=1 "$@"'
    return lab.run("sh", "-c", script, "sh", *words, *command, **options)


def test_every_call_of_the_library_is_listed():
    made = {(path.name, name) for folder in ("preload", "common") for path in (ROOT / folder).rglob("*.[ch]")
            for name in re.findall(r"\b(?:SYSTEM_CALL|IF_ALLOWED)\(\s*(?!name\b)(\w+)", path.read_text())}
    assert ("process.c", "memfd_create") in made and {name for _, name in made} <= set(LISTED)
    # Only the process that starts the recorder tries the other rows.
    anywhere = {name for user, _, name in ROWS if user in ("LIBRARY", "ASSUMED")}
    assert {(file, name) for file, name in made if name not in anywhere and file != "start.c"} == {
        ("session.c", "geteuid"), ("session.c", "listen"), ("complain.c", "writev"), ("system_calls.c", "wait4"),
        ("system_calls.c", "waitid")}


def test_the_list_is_all_that_a_recording_needs(lab):
    """Also covers the calls that libc makes for the library, and the recorder's."""
    if lab.is_sanitized():
        pytest.skip("a sanitizer makes calls of its own")
    command = [built(lab, "raw"), "nap:100", "compute:100"]
    trace = lab.run("strace", "-qq", *command, watched=False).stderr
    allowed = {*re.findall(r"^(\w+)\(", trace, re.MULTILINE), *LISTED, "exit", "rt_sigreturn", "restart_syscall"}
    result = run_first(lab, filtered(lab, "kill", ",".join(allowed), scope="except"), *command)
    assert (result.returncode, result.stderr) == (0, "")
    assert_found(lab.report(), truths(result.stdout))
    assert check(lab).returncode == 0


def try_denying(lab, run, action, call):
    """Returns whether the host was recorded, or None if it needs that call itself."""
    host = lab.app("sandboxes/frugal")
    words = filtered(lab, action, call, static=True)
    if lab.run(*words, host, watched=False).returncode:
        return None
    lab.recording = lab.folder / f"{action}-{call}.jsonl"
    result = run(lab, words, host, preexec_fn=allow_cores)
    assert (call, result.returncode) == (call, 0)
    if result.stderr:
        assert result.stderr.count("\n") == 1 and f"forbids {call.partition(':')[0]}\n" in result.stderr, call
    # Without a line, there must be a recording that passes.
    if lab.recording.exists() or not result.stderr:
        assert check(lab).returncode == (2 if result.stderr else 0), (call, result.stderr)
    return not result.stderr


@pytest.mark.parametrize("action", ["kill", errno.EPERM])
@pytest.mark.parametrize("run, calls", [(run_first, LISTED), (run_descendant, [*OF_LIBRARY, "wait4", "clone"])],
                         ids=["first", "descendant"])
def test_each_call_denied_in_turn(lab, run, calls, action):
    # Nothing can tell beforehand that the call which makes the trial's process is fatal.
    recorded = {call: try_denying(lab, run, action, call) for call in calls if (call, action) != ("clone", "kill")}
    assert sum(answer is None for answer in recorded.values()) < 15
    assert recorded["memfd_create"] is recorded["socket"] is recorded["write"] is False
    assert list(lab.folder.glob("core*")) == []


@pytest.mark.parametrize("run", [run_first, run_descendant])
@pytest.mark.parametrize("action", ["trap", "kill_thread"])
def test_the_other_deadly_actions(lab, run, action):
    for call in ("memfd_create", "prctl", "rt_sigprocmask", "socket", "write"):
        assert try_denying(lab, run, action, call) is False
    assert list(lab.folder.glob("core*")) == []


@pytest.mark.parametrize("run", [run_first, run_descendant])
@pytest.mark.parametrize("action, rule, is_recorded", [
    (errno.EAFNOSUPPORT, "socket:0=1", False), ("kill", "socket:0=1", False), ("kill", "socket:0=2", True),
    ("kill", "prctl:0=0x59616d61", False), ("kill", "madvise:2=18", False), ("kill", "fcntl:1=1033", False),
])
def test_a_filter_that_looks_at_arguments(lab, run, action, rule, is_recorded):
    assert try_denying(lab, run, action, rule) is is_recorded


def test_the_children_of_an_unrecorded_process_add_no_line(lab):
    script = "for i in 1 2 3; do /bin/echo $i; done; node -e 'child_process.execSync(\"true\", {stdio: \"inherit\"})'"
    result = run_first(lab, filtered(lab, "kill", "memfd_create"), "bash", "-c", script)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (0, "1\n2\n3\n", 1)


@pytest.mark.parametrize("call", ["memfd_create", "socket"])
def test_many_filtered_descendants_say_one_line(lab, call):
    result = lab.run("sh", "-c", '"$@" && "$@" && "$@"', "sh", *filtered(lab, "kill", call, static=True), "true")
    assert (result.returncode, result.stderr.count("\n")) == (0, 1)


def test_a_known_filter_is_not_tried_again(lab):
    words = ["strace", "-f", "-qq", "-e", "trace=connect", "-o", "trace", *filtered(lab, errno.EPERM, "bpf")]
    run_first(lab, words, "sh", "-c", "/bin/true; /bin/true; /bin/true").check_returncode()
    assert (lab.folder / "trace").read_text().count("connect(-1") == 2  # the first process, and the recorder


def test_a_harmless_filter_that_a_launcher_installs_may_forbid_clone(lab):
    assert_found(*lab.record(*filtered(lab, "kill", "clone"), built(lab, "raw"), "nap:100"))


@pytest.mark.parametrize("calls, line", [("memfd_create", "forbids memfd_create"), ("memfd_create,clone", "")])
def test_a_deadly_filter_that_a_launcher_installs_with_the_library_loaded(lab, calls, line):
    result = lab.run(*filtered(lab, "kill", calls), lab.app("sandboxes/frugal"))
    assert (result.returncode, result.stderr.count("\n")) == (0, bool(line)) and line in result.stderr
    assert "seccomp" in check(lab).stdout


@pytest.mark.parametrize("then", [[], ["/bin/true"]], ids=["loop", "exec"])
def test_a_filter_that_a_raw_system_call_installs(lab, then):
    ran = run_descendant(lab, [], lab.app("sandboxes/raw_filter"), *then)
    assert (ran.returncode, ran.stderr.count("forbids socket")) == (0, len(then))
    result = check(lab)
    assert result.returncode == 2 and "seccomp" in result.stdout


def test_a_child_in_a_container_that_is_refused_sockets_is_not_passed(lab):
    run_descendant(lab, [*container(lab), *filtered(lab, errno.EPERM, "socket")], built(lab, "raw"), "nap:100")
    result = check(lab)
    assert result.returncode == 2 and "seccomp" in result.stdout


def test_the_commands_under_a_filter(lab):
    def loopspy(*arguments):
        return lab.run(*filtered(lab, "kill", "memfd_create"), lab.command, *arguments, watched=False)

    line = "a seccomp filter forbids memfd_create"
    ran = loopspy("run", "--", "sh", "-c", "echo ran; exit 7")
    assert (ran.returncode, ran.stdout, ran.stderr) == (7, "ran\n", f"loopspy: nothing is being recorded: {line}\n")
    checked, doctor = loopspy("check", "--max-block", "1m", "--", built(lab, "raw")), loopspy("doctor")
    assert (checked.returncode, doctor.returncode) == (2, 1) and line in checked.stderr and line in doctor.stdout


@functools.cache
def systemd_calls(group):
    words = subprocess.check_output(["systemd-analyze", "syscall-filter", group], text=True).splitlines()[1:]
    names = [word.strip() for word in words if word.strip() and "#" not in word]
    return frozenset().union(*(systemd_calls(name) if name.startswith("@") else {name} for name in names))


def like_systemd(lab, setting):
    calls = set()
    for group in setting.split():
        calls = calls - systemd_calls(group[1:]) if group.startswith("~") else calls | systemd_calls(group)
    return filtered(lab, "kill", ",".join(calls), scope="except")


@pytest.mark.parametrize("setting", ["@system-service", "@system-service ~@privileged ~@resources"])
def test_a_hardened_service_is_recorded_without_ptrace(lab, setting):
    result = run_first(lab, like_systemd(lab, setting), built(lab, "raw"), "nap:100", "compute:100")
    assert (result.returncode, result.stderr) == (0, "")
    report = lab.report()
    slept, _ = planted_blocks(report, truths(result.stdout))
    assert report.finding_of(slept)["culprit"]["function"] == "nap"
    assert [gap["why"] for gap in report["gaps"] if gap["remedy"]] == ["a seccomp filter forbids ptrace"]


def test_a_service_with_the_debug_calls_loses_nothing(lab):
    words = like_systemd(lab, "@system-service @debug ~@privileged ~@resources")
    result = run_first(lab, words, built(lab, "raw"), "nap:100", "compute:100")
    report = lab.report()
    assert_found(report, truths(result.stdout))
    assert (report["gaps"], result.stderr) == ([], "")


@pytest.mark.parametrize("without, call", [("@ipc", "memfd_create"), ("@timer", "timer_create")])
def test_a_service_that_cannot_be_recorded_runs(lab, without, call):
    result = run_first(lab, like_systemd(lab, f"@system-service ~{without}"), lab.app("sandboxes/frugal"))
    assert result.returncode == 0 and not lab.recording.exists()
    assert result.stderr == f"loopspy: nothing is being recorded: a seccomp filter forbids {call}\n"


# gVisor has no filter, but answers EINVAL as these do, which the trial cannot tell from the kernel's own answer.
NO_WIPE_ON_FORK = "madvise:2=18"
NO_INSECURE_RANDOM = "getrandom:2=4"


def test_what_gvisor_refuses_is_done_without(lab):
    words = filtered(lab, errno.EINVAL, f"{NO_WIPE_ON_FORK},{NO_INSECURE_RANDOM}")
    script = """node -e "setTimeout(() => fs.stat('/', () => {}), 20)" && exec "$0" nap:100"""
    result = run_first(lab, words, "sh", "-c", script, built(lab, "raw"))
    report = lab.report()
    assert "nap" in [finding["culprit"]["function"] for finding in report["findings"] if finding["culprit"]]
    assert report["threadpools"] and (report["gaps"], result.stderr) == ([], "")


def test_without_getrandom_each_run_still_has_its_own_secret(lab):
    words = filtered(lab, errno.ENOSYS, "getrandom")
    secrets = {run_first(lab, words, "printenv", "LOOPSPY_SESSION").stdout.split("-")[1] for _ in range(2)}
    assert len(secrets) == 2


@pytest.mark.parametrize("how", ["fork", "_Fork", "clone", "syscall"])
def test_a_child_has_its_own_memory_where_the_kernel_wipes_none(lab, how):
    result = run_first(lab, filtered(lab, errno.EINVAL, NO_WIPE_ON_FORK), lab.app("sandboxes/forks"), how)
    report = lab.report()
    pids = {loop["id"]: loop["pid"] for loop in report["loops"]}
    blocked = [pids[block["loop"]] for block in report["blocks"] if block["own_ms"] >= 90]
    assert len(pids) == 2 and blocked == [int(result.stdout)]


@pytest.mark.parametrize("call, cause", [("bind", "AF_UNIX"), ("memfd_create", "memfd_create"), ("connect", "AF_UNIX")])
def test_a_refusal_that_no_trial_shows_is_said_too(lab, call, cause):
    words = filtered(lab, errno.EINVAL, call)
    result = run_first(lab, words, "sh", "-c", '"$0" && "$0"', lab.app("sandboxes/frugal"))
    assert (result.returncode, result.stderr.count("\n")) == (0, 1) and cause in result.stderr
    assert check(lab).returncode == 2
    doctor = lab.run(*words, lab.command, "doctor", watched=False)
    assert doctor.returncode == 1 and cause in doctor.stdout
