// Settings of a process that the library must know of.
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "preload/park.h"
#include "preload/sandbox.h"
#include "preload/yama.h"

static long set_tracer(unsigned long tracer);

HOOK(int, prctl, (int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)) {
  if (option == PR_SET_PTRACER)
    return (int)yama_set_tracer(a, set_tracer);
  if (option == PR_SET_SECCOMP && (a == SECCOMP_MODE_STRICT || (a == SECCOMP_MODE_FILTER && b)))
    sandbox_note_filter(a == SECCOMP_MODE_FILTER ? (const struct sock_fprog *)b : NULL);
  int result = REAL(prctl)(option, a, b, c, d);
  if (option == PR_SET_NAME && result == 0)
    park_note_thread_name((const char *)a);
  return result;
}

static long set_tracer(unsigned long tracer) {
  return REAL(prctl)(PR_SET_PTRACER, tracer, 0, 0, 0);
}
