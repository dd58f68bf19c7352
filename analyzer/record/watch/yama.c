#include "record/watch/yama.h"

#include <stddef.h>

#include "common/text.h"
#include "stacks/native/rights.h"

#define OR_CAPABILITY                                                                                                  \
  "give the recorder CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE; AmbientCapabilities= under systemd)."

static const YamaObstacle OWN_TRACER = {
    "Yama (ptrace_scope 1) lets a program name one tracer, and it has named its own, as a crash handler does",
    "Turn its crash handler off for the recording, run `sysctl kernel.yama.ptrace_scope=0`, or " OR_CAPABILITY};
static const YamaObstacle NOT_NAMED = {
    "Yama (ptrace_scope 1) admits only the tracer that a program names, and it has named another by a raw system call "
    "or is in another pid namespace",
    "Run `sysctl kernel.yama.ptrace_scope=0`, or " OR_CAPABILITY};
static const YamaObstacle ADMIN_ONLY = {"Yama (ptrace_scope 2) admits only a tracer with CAP_SYS_PTRACE",
                                        "Run `sysctl kernel.yama.ptrace_scope=1`, or " OR_CAPABILITY};
static const YamaObstacle NO_ATTACH = {
    "Yama (ptrace_scope 3) admits no tracer",
    "Set kernel.yama.ptrace_scope=1 in /etc/sysctl.d and reboot: the kernel keeps a 3 until then, even for root."};

const YamaObstacle *yama_obstacle(bool has_own_tracer) {
  char scope[2];
  text_read_file(scope, sizeof scope, "/proc/sys/kernel/yama/ptrace_scope");
  if (*scope == '3')
    return &NO_ATTACH;
  if (rights_may_trace_all() || (*scope != '1' && *scope != '2'))
    return NULL;
  return *scope == '2' ? &ADMIN_ONLY : has_own_tracer ? &OWN_TRACER : &NOT_NAMED;
}

bool yama_needs_naming(void) {
  return yama_obstacle(false) == &NOT_NAMED;
}
