"""make deps against a mock of apt, and the scripts that decide whether CI passes."""

import os
import shutil
import subprocess

import pytest

from harness import ROOT

# Each installed package is a file in $STATE. The package lists start out empty.
MOCKS = {
    "dpkg-query": 'test -e "$STATE/${*: -1}" && echo installed',
    "pkg-config": 'test -e "$STATE/pkg-config" && echo -lfound',
    "sudo": 'exec "$@"',
    "systemctl": 'echo "systemctl $*" >>"$STATE/log"',
    "apt-get": """
        [[ $* == *update* ]] && exec touch "$STATE/lists"
        [[ -e $STATE/lists ]] || exit 100
        [[ $* == *--download-only* ]] && exit
        sleep 0.2
        for word; do [[ $word == [a-z]* && $word != install ]] && touch "$STATE/$word" && echo "$word"; done |
          xargs echo "offline=$SYSTEMD_OFFLINE install" >>"$STATE/log"
    """,
}


class Machine:
    """A machine with no packages, and a checkout with a mk/ and a build/ of its own."""

    def __init__(self, folder):
        self.state, self.checkout, self.mocks = folder / "state", folder / "checkout", folder / "mocks"
        self.state.mkdir()
        self.mocks.mkdir()
        (self.state / "log").touch()
        for name, script in MOCKS.items():
            (self.mocks / name).write_text(f"#!/bin/bash\n{script}\n")
            (self.mocks / name).chmod(0o755)
        shutil.copytree(ROOT / "mk", self.checkout / "mk")
        for entry in ROOT.iterdir():
            if entry.name not in ("mk", "build"):
                (self.checkout / entry.name).symlink_to(entry)
        (self.checkout / "mk/probe.mk").write_text("probe: ; @echo libraries: $(COMMAND_LIBS)\n")

    def make(self, *arguments):
        environment = {"PATH": f"{self.mocks}:/usr/bin:/bin", "STATE": str(self.state)}
        return subprocess.run(["make", *arguments], cwd=self.checkout, env=environment, text=True, capture_output=True)

    def log(self):
        return (self.state / "log").read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_goal_beside_deps_sees_the_new_packages(machine):
    result = machine.make("-j8", "probe", "deps")
    assert "libraries: -lfound" in result.stdout, result.stderr


def test_deps_installs_only_what_is_missing(machine):
    machine.make("deps")
    (machine.state / "libdw-dev").unlink()
    before = machine.log()
    assert machine.make("deps").returncode == 0
    assert machine.make("deps").returncode == 0
    assert machine.log() == before + ["offline=1 install libdw-dev"]


def test_deps_leaves_new_servers_off_and_old_ones_alone(machine):
    (machine.state / "nginx").touch()
    machine.make("ci-deps")
    assert machine.log()[0].startswith("offline=1 install")
    assert "systemctl disable redis-server" in machine.log()
    assert "systemctl disable nginx" not in machine.log()


def test_a_failed_install_stops_the_other_goals(machine):
    (machine.mocks / "apt-get").write_text("#!/bin/sh\nexit 100\n")
    result = machine.make("deps", "probe")
    assert result.returncode != 0 and "libraries:" not in result.stdout


def test_a_dry_run_installs_nothing(machine):
    assert machine.make("-n", "deps").returncode == 0
    assert machine.log() == []


def test_plain_make_names_missing_packages_and_installs_nothing(machine):
    (machine.state / "libelf-dev").touch()
    result = machine.make()
    assert result.returncode != 0 and machine.log() == []
    assert "libdw-dev" in result.stderr and "make deps" in result.stderr and "libelf-dev" not in result.stderr


@pytest.mark.parametrize("fault, report", [
    ("free(calloc(1, 1));", None),
    ("char *p = malloc(1); free(p); *p = 0;", "heap-use-after-free"),
    ("int n = 0x7fffffff; n += count; return n;", "signed integer overflow"),
])
def test_a_sanitizer_report_that_nobody_sees_fails_the_run(machine, fault, report):
    (machine.checkout / "mk/fault.mk").write_text("fault: fault.c ; $(CC) $(SANITIZERS) -o $@ $<\n")
    (machine.checkout / "fault.c").write_text(f"#include <stdlib.h>\nint main(int count, char **words) {{ {fault} }}")
    assert machine.make("fault").returncode == 0
    result = subprocess.run([ROOT / "mk/sanitized", "sh", "-c", "./fault 2>/dev/null; true"], cwd=machine.checkout,
                            env={"PATH": os.defpath}, text=True, capture_output=True)
    assert result.returncode == (1 if report else 0)
    assert report in result.stdout if report else not result.stdout
