"""Yama is named when it stands in the way, and a tracer that the host names stays named.

Its setting is mocked in a mount namespace, and its answers by a seccomp filter.
"""

import errno
import re

import pytest

from sandboxes import NO_LEAK_CHECK, filtered, namespaces, preloaded

SET_PTRACER = "prctl:0=0x59616d61"
SEIZE = "ptrace:0=0x4206"


def with_yama(lab, scope):
    script = f"""mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
        echo {scope} >/proc/sys/kernel/yama/ptrace_scope && exec setpriv --bounding-set -all "$@" """
    return [*namespaces(lab, "--map-root-user", "--mount"), "sh", "-c", script, "sh", *filtered(lab, 0, SET_PTRACER)]


@pytest.mark.parametrize("scope, when, why, remedy", [
    (1, "late", "has named its own", "ptrace_scope=0"), (1, "never", "raw system call", "ptrace_scope=0"),
    (2, "never", "CAP_SYS_PTRACE", "ptrace_scope=1"), (3, "never", "no tracer", "reboot"),
])
def test_the_gap_names_yama(lab, scope, when, why, remedy):
    lab.run(*with_yama(lab, scope), *filtered(lab, errno.EPERM, SEIZE), *preloaded(lab),
            lab.app("sandboxes/names_tracer"), when, "compute:200", watched=False, env=NO_LEAK_CHECK).check_returncode()
    [gap] = [gap for gap in lab.report()["gaps"] if gap["remedy"]]
    assert f"Yama (ptrace_scope {scope})" in gap["why"] and why in gap["why"] and remedy in gap["remedy"]


@pytest.mark.parametrize("scope, denial, loses_stacks", [(1, "bpf", False), (3, SEIZE, True)])
def test_the_doctor_names_yama(lab, scope, denial, loses_stacks):
    result = lab.run(*with_yama(lab, scope), *filtered(lab, errno.EPERM, denial), lab.command, "doctor", watched=False,
                     env=NO_LEAK_CHECK)
    assert f"Yama (ptrace_scope {scope})" in result.stdout
    assert ("NO" in result.stdout.splitlines()[1]) == loses_stacks


@pytest.mark.parametrize("when", ["early", "late", "exec", "cleared", "never"])
def test_the_tracer_that_the_host_names_is_the_last_named(lab, when):
    """strace is the host's parent, which it names."""
    strace = ["strace", "-qq", "-e", "trace=prctl", "-e", "signal=none", *filtered(lab, 0, SET_PTRACER)]
    with lab.start(*strace, *preloaded(lab), lab.app("sandboxes/names_tracer"), when, watched=False) as process:
        named = [int(pid) for pid in re.findall(r"PR_SET_PTRACER, (\d+)", process.communicate()[1])]
    assert named[-1] != 0 and (named[-1] == process.pid) == (when in ("early", "late", "exec"))
    assert named[0] not in (0, process.pid)  # the recorder, which can open the host's memory meanwhile
