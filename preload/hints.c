#include "preload/hints.h"

#include <pthread.h>

// Weak, so the loader finds them without dlsym. Each reads a thread-local variable and nothing else.
extern void *v8_current_isolate(void) __asm__("_ZN2v87Isolate13TryGetCurrentEv") __attribute__((weak));
extern void *python_thread_state(void) __asm__("PyGILState_GetThisThreadState") __attribute__((weak));

bool hints_has_v8(void) {
  return v8_current_isolate;
}

bool hints_has_python(void) {
  return python_thread_state;
}

void hints_refresh(RuntimeHints *hints) {
  void *isolate = v8_current_isolate ? v8_current_isolate() : NULL;
  // Until it has made its key, Node 18's V8 reads key 0, which is another library's.
  if (isolate && isolate != pthread_getspecific(0))
    hints->v8_isolate = (uint64_t)isolate;
  void *state = python_thread_state ? python_thread_state() : NULL;
  if (state)
    hints->python_thread_state = (uint64_t)state;
}
