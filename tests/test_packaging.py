"""A user's first steps on a fresh machine, which is a minimal debootstrap of this system's release.

The project gets there as a clone, so these test the last commit and not the work tree.
"""

import os
import platform
import shutil
import subprocess

import pytest

from harness import ROOT, Report

pytestmark = [pytest.mark.packaging, pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap needs root")]

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "HOME": "/tmp",
               "DEBIAN_FRONTEND": "noninteractive"}
SERVER = """#include <sys/epoll.h>
#include <unistd.h>
static void nap(void) { usleep(100000); }
int main(void) {
  struct epoll_event event;
  int loop = epoll_create1(0);
  for (int turn = 0; turn < 20; turn++)
    if (epoll_wait(loop, &event, 1, 5) == 0 && turn == 10)
      nap();
}
"""


def output(*command, **options):
    result = subprocess.run(command, text=True, capture_output=True, timeout=3600, **options)
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr[-5000:]
    return result.stdout


class Machine:
    def __init__(self, root):
        self.root = root

    def shell(self, script, user=()):
        """Its processes and its mounts end with the script."""
        return output("unshare", "--mount", "--pid", "--kill-child", "--mount-proc", f"--root={self.root}", *user,
                      "bash", "-euo", "pipefail", "-c", script, env=ENVIRONMENT)

    def copy(self, folder):
        output("cp", "-a", self.root, folder / "root")
        return Machine(folder / "root")

    def files(self, folder):
        return set(self.shell(f"find {folder} -not -type d -printf '%P\\n'").splitlines())

    def assert_records(self, library, command="loopspy"):
        report = Report(self.shell(f"""cd "$(mktemp -d)"
                                       LD_PRELOAD={library} /srv/server
                                       {command} report --format json""", AS_NOBODY))
        through_run = Report(self.shell(f"""cd "$(mktemp -d)"
                                            {command} run -- /srv/server >&2
                                            {command} report --format json""", AS_NOBODY))
        for one in (report, through_run):
            culprits = [one.finding_of(block)["culprit"] for block in one.own_blocks()]
            assert [(culprit["function"], culprit["line"]) for culprit in culprits] == [("nap", 3)]


@pytest.fixture(scope="module")
def minimal(tmp_path_factory):
    root = tmp_path_factory.mktemp("minimal")
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {release}").split()[0]
    components = "main,universe" if platform.freedesktop_os_release()["ID"] == "ubuntu" else "main"
    output("debootstrap", "--variant=minbase", f"--components={components}", release, root, mirror)
    root.chmod(0o755)
    output("rm", "-r", root / "var/lib/apt/lists", root / "var/cache/apt")  # as in a container image
    (root / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
    (root / "srv/server.c").write_text(SERVER)
    output("cc", "-g", "-o", "server", "server.c", cwd=root / "srv")
    yield Machine(root)
    shutil.rmtree(root)


@pytest.fixture
def fresh(minimal, tmp_path):
    machine = minimal.copy(tmp_path)
    yield machine
    shutil.rmtree(machine.root)


@pytest.fixture(scope="module")
def builder(minimal, tmp_path_factory):
    """A machine that had only make, after `make deps demo` in a clone."""
    machine = minimal.copy(tmp_path_factory.mktemp("builder"))
    output("git", "clone", ROOT.as_uri(), machine.root / "src")
    machine.shell("apt-get update; apt-get install -y --no-install-recommends make; rm -r /var/lib/apt/lists")
    machine.demo = machine.shell("cd /src; make -j$(nproc) deps demo")
    yield machine
    shutil.rmtree(machine.root)


def test_demo_names_its_three_faults(builder):
    report = builder.demo.partition("loopspy report")[2]
    for word in ("JSON.parse", "importCatalog", "execSync", "makeThumbnail", "pbkdf2", "logIn"):
        assert word in report


def test_install_then_uninstall(builder):
    before = builder.files("/usr/local")
    assert "LD_PRELOAD=libloopspy.so" in builder.shell("cd /src; make install")
    builder.shell("mv /src /moved")
    try:
        builder.assert_records("libloopspy.so")
        assert "max-block" in builder.shell("cat /usr/local/share/man/man1/loopspy.1").replace("\\-", "-")
        assert "loopspy" in builder.shell(". /usr/local/share/bash-completion/completions/loopspy; complete -p")
    finally:
        builder.shell("mv /moved /src; cd /src; make uninstall")
    assert builder.files("/usr/local") == before
    assert "loopspy" not in builder.shell("ldconfig -p")


def test_install_honours_prefix_and_destdir(builder):
    arguments = "PREFIX=/opt/spy 'DESTDIR=/tmp/a stage'"
    builder.shell(f"cd /src; make install {arguments}; test ! -e /opt/spy; cp -a '/tmp/a stage/opt/spy' /opt/moved")
    assert all(path.startswith("opt/spy/") for path in builder.files("'/tmp/a stage'"))
    builder.assert_records("/opt/moved/lib/libloopspy.so", "/opt/moved/bin/loopspy")
    builder.shell(f"cd /src; make uninstall {arguments}")
    assert builder.files("'/tmp/a stage'") == set()


def test_deb_brings_what_it_needs(builder, fresh):
    builder.shell("apt-get install -y --no-install-recommends dpkg-dev; cd /src; make deb")
    shutil.copy(next(builder.root.glob("src/build/loopspy_*.deb")), fresh.root / "tmp/loopspy.deb")
    fresh.shell("apt-get update; apt-get install -y --no-install-recommends /tmp/loopspy.deb")
    fresh.assert_records("libloopspy.so")
    assert "libcapstone" in fresh.shell("/sbin/ldconfig -p")
    assert fresh.shell("dpkg --verify loopspy") == ""
    fresh.shell("dpkg --purge loopspy")
    assert [path for path in fresh.files("/usr") if "loopspy" in path] == []


def test_dist_works_anywhere_with_nothing_installed(builder, fresh):
    builder.shell("cd /src; make dist")
    shutil.copy(next(builder.root.glob("src/build/loopspy-*.tar.gz")), fresh.root / "tmp/loopspy.tar.gz")
    fresh.shell("""mkdir /opt/any; tar -xzf /tmp/loopspy.tar.gz -C /opt/any --strip-components=1
                   ln -s /opt/any/bin/loopspy /usr/local/bin""")
    fresh.assert_records("/opt/any/lib/libloopspy.so")

    found = fresh.shell("ldd /opt/any/bin/loopspy").splitlines()
    from_system = {line.split()[0] for line in found if "=>" in line and "/opt/any" not in line}
    assert from_system <= {"libc.so.6", "libm.so.6"}
    sources = fresh.shell("cat /opt/any/share/doc/loopspy/licences/SOURCES.txt")
    assert all(library in sources for library in {"libiberty", "libcapstone", *fresh.files("/opt/any/lib/loopspy")})


@pytest.mark.stress
def test_deps_test_passes_on_a_fresh_machine(builder):
    builder.shell("cd /src; make deps test")
