// A name proves nothing: Bun exports V8's functions, and aborts in this one. So a runtime's function is called only
// when the runtime's own data has been read, and leads to the file that holds the function.
#include "preload/hints.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/text.h"
#include "preload/probe.h"

// Weak, so the loader finds them without dlsym. Each function reads a thread-local variable and nothing else.
#define HOSTS(symbol) __asm__(symbol) __attribute__((weak))
extern void *v8_current_isolate(void) HOSTS("_ZN2v87Isolate13TryGetCurrentEv");
extern const int v8_major HOSTS("_ZN2v88internal7Version6major_E");
extern const int v8_minor HOSTS("_ZN2v88internal7Version6minor_E");
extern const char *const v8_version HOSTS("_ZN2v88internal7Version15version_string_E");
extern void *python_thread_state(void) HOSTS("PyGILState_GetThisThreadState");
extern const char python_runtime[] HOSTS("_PyRuntime");
extern const void *const python_type_type[] HOSTS("PyType_Type");
extern const void *const python_code_type[] HOSTS("PyCode_Type");

static const void *file_of(const void *address) {
  struct dl_find_object found;
  return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

// The loader may copy a library's variable into the program, but not the text that the variable points to.
static bool is_text_beside(const void *function, const char *text, const char *expected, size_t size) {
  return file_of(text) == file_of(function) && probe_is_readable(text, size) && !memcmp(text, expected, size);
}

// V8 holds its version both as numbers and as text: 11, 3 and "11.3.244.8-node.38".
static bool is_v8(void) {
  if (!probe_is_readable(&v8_major, sizeof v8_major) || !probe_is_readable(&v8_minor, sizeof v8_minor) ||
      !probe_is_readable(&v8_version, sizeof v8_version))
    return false;
  char start[32] = "";
  text_append_number(start, sizeof start, (unsigned)v8_major);
  text_append(start, sizeof start, ".");
  text_append_number(start, sizeof start, (unsigned)v8_minor);
  text_append(start, sizeof start, ".");
  return is_text_beside(v8_current_isolate, v8_version, start, strlen(start));
}

// A type object holds its own type, a size and its name, after a header whose length depends on the build.
static bool is_cpython(void) {
  enum { LONGEST_HEADER_WORDS = 4, NAME_WORD = 2 };
  if (!python_runtime || !python_type_type ||
      !probe_is_readable(python_code_type, (LONGEST_HEADER_WORDS + NAME_WORD) * sizeof(void *)))
    return false;
  for (const void *const *word = python_code_type; word < python_code_type + LONGEST_HEADER_WORDS; word++)
    if (*word == python_type_type)
      return is_text_beside(python_thread_state, word[NAME_WORD], "code", sizeof "code");
  return false;
}

typedef enum { UNCHECKED, GENUINE, IMITATION } Identity;

// The data is constant from the moment that it is loaded, so threads that race here agree.
static bool is_genuine(_Atomic Identity *identity, bool (*check)(void)) {
  if (*identity == UNCHECKED)
    *identity = check() ? GENUINE : IMITATION;
  return *identity == GENUINE;
}

bool hints_has_v8(void) {
  static _Atomic Identity identity;
  return v8_current_isolate && is_genuine(&identity, is_v8);
}

bool hints_has_python(void) {
  static _Atomic Identity identity;
  return python_thread_state && is_genuine(&identity, is_cpython);
}

void hints_refresh(RuntimeHints *hints) {
  void *isolate = hints_has_v8() ? v8_current_isolate() : NULL;
  // Until it has made its key, Node 18's V8 reads key 0, which is another library's.
  if (isolate && isolate != pthread_getspecific(0))
    hints->v8_isolate = (uint64_t)isolate;
  void *state = hints_has_python() ? python_thread_state() : NULL;
  if (state)
    hints->python_thread_state = (uint64_t)state;
}
