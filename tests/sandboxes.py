"""Commands that run a program under a seccomp filter, or in namespaces as a container does."""

import pytest

# In a sanitized build of the command, the leak check at exit needs calls that these filters deny.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}


def filtered(lab, action, calls, *, scope="only", static=False):
    """The words to put before a command. See testapps/c/sandboxes/filter.c."""
    return [lab.app("sandboxes/filter-static" if static else "sandboxes/filter"), action, scope, calls]


def preloaded(lab):
    """The words that give the library to the command alone, after `env` or a filter."""
    return [f"LD_PRELOAD={lab.library}", f"LOOPSPY_OUTPUT={lab.recording}"]


def namespaces(lab, *options):
    """The words to put before a command, to run it in namespaces of its own."""
    unshare = ["unshare", "--user", *options]
    if lab.run(*unshare, "true", watched=False).returncode:
        pytest.skip("an ordinary user cannot make namespaces here")
    return unshare


def container(lab):
    return namespaces(lab, "--map-current-user", "--pid", "--fork", "--kill-child", "--mount-proc")


def check(lab):
    return lab.loopspy("check", "--max-block", "1m", lab.recording)
