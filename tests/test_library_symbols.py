"""The library is a passive guest: what it needs, calls and shows to its host is on these lists."""

import fnmatch
import re
import subprocess

from harness import BUILD

LIBRARY = BUILD / "libloopspy.so"
NEEDED = {"libc.so.6", "ld-linux-x86-64.so.2"}

# No allocator, thread, signal handler, timer or stream belongs here.
IMPORTS = {
    "the compiler's own": "_ITM_* __cxa_finalize __gmon_start__ __stack_chk_fail __errno_location",
    "pure": """memchr memcmp memcpy memmove memset strcasecmp strchr strcmp strcspn strlen strncasecmp strncmp strnlen
               strpbrk strrchr strspn strstr strtoull __isoc23_strtoull inet_ntop snprintf""",
    "system calls": "clock_gettime getpid madvise mmap munmap",
    "finding what is hooked": "_dl_find_object dlerror dlopen dlsym dlvsym",
    "start and exit": """__cxa_atexit __environ environ __libc_stack_end __register_atfork getauxval
                         gnu_get_libc_version realpath strerror""",
    "a thread's exit": "pthread_getspecific pthread_key_create pthread_self pthread_setspecific",
    "the lock on the figures of libuv's pool": "mtx_lock mtx_unlock",
    "weak, and never called": "JLI_Launch __lsan_do_leak_check node_module_register",
    "weak, data that identifies a runtime": "_PyRuntime PyCode_Type PyType_Type _ZN2v88internal7Version*_E",
    "weak, called in an identified runtime": "PyGILState_GetThisThreadState _ZN2v87Isolate13TryGetCurrentEv",
}

# Besides the hooks on glibc's functions.
EXPORTS = {
    "hooks on other libraries": "io_uring_* __io_uring_*",
    "hooks on what later glibcs have": "pidfd_spawn pidfd_spawnp",
    "lets a program built with ASan start": "__asan_default_options",
    "the linker's bounds of the table of hooks": "__start_loopspy_reals __stop_loopspy_reals",
}


def output(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def symbols(path, which):
    return {line.split()[-1].partition("@")[0] for line in output("nm", "--dynamic", which, path).splitlines()}


def unlisted(names, table):
    patterns = " ".join(table.values()).split()
    return sorted(name for name in names if not any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns))


def test_needs_glibc_alone():
    needed = set(re.findall(r"NEEDED\s+(\S+)", output("objdump", "--private-headers", LIBRARY)))
    assert "libc.so.6" in needed and needed <= NEEDED


def test_imports_only_what_is_listed():
    imports = symbols(LIBRARY, "--undefined-only")
    assert "dlsym" in imports
    assert unlisted(imports, IMPORTS) == []


def test_exports_only_hooks():
    exports = symbols(LIBRARY, "--defined-only")
    glibc = symbols(output("cc", "-print-file-name=libc.so.6").strip(), "--defined-only")
    assert "epoll_wait" in exports
    assert unlisted(exports - glibc, EXPORTS) == []


def test_calls_its_own_hooks_directly():
    """Through the loader, such a call would reach a program's own function of that name."""
    relocations = output("objdump", "--dynamic-reloc", LIBRARY)
    looked_up = set(re.findall(r"^[0-9a-f]+ +R_\w+ +(\w+)", relocations, re.MULTILINE))
    assert "dlsym" in looked_up
    assert looked_up & symbols(LIBRARY, "--defined-only") == set()
