// A loop in a program that exports the names of V8's and CPython's functions, as Bun does V8's. Each of them aborts.
// With WITH_DATA it has their variables too, which do not hold what the real ones do.
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../c/planted.h"

#define IMITATE(symbol)                                                                                                \
  void imitate_##symbol(void) __asm__(#symbol);                                                                        \
  void imitate_##symbol(void) {                                                                                        \
    abort();                                                                                                           \
  }

IMITATE(_ZN2v87Isolate13TryGetCurrentEv)
IMITATE(_ZN2v87Isolate10GetCurrentEv)
IMITATE(_ZN2v82V810GetVersionEv)
IMITATE(_ZN4node5StartEiPPc)
IMITATE(node_module_register)
IMITATE(PyGILState_GetThisThreadState)
IMITATE(Py_GetVersion)
IMITATE(Py_IsInitialized)
IMITATE(Py_BytesMain)
IMITATE(JLI_Launch)
IMITATE(__lsan_do_leak_check)
IMITATE(clone) // libc's, and an everyday name for a function

#ifdef WITH_DATA
int v8_major __asm__("_ZN2v88internal7Version6major_E") = 11;
int v8_minor __asm__("_ZN2v88internal7Version6minor_E") = 3;
const char *v8_version __asm__("_ZN2v88internal7Version15version_string_E") = (const char *)16;
const void *python_runtime[8] __asm__("_PyRuntime");
const void *python_type_type[8] __asm__("PyType_Type");
const void *python_code_type[8] __asm__("PyCode_Type") = {NULL, python_type_type, NULL, "imitation"};
#endif

// A library's constructor may call a hook before loopspy's constructor has run.
static void before_libraries(void) {
  close(epoll_create1(0));
}
__attribute__((section(".preinit_array"), used)) static void (*const EARLY)(void) = before_libraries;

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  int loop = epoll_create1(0);
  do
    epoll_wait(loop, &(struct epoll_event){0}, 1, TICK_MS);
  while (planted_tick());
  return 0;
}
