#include "preload/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

extern Real first_real[] __asm__("__start_loopspy_reals") __attribute__((visibility("hidden")));
extern Real end_of_reals[] __asm__("__stop_loopspy_reals") __attribute__((visibility("hidden")));

static bool is_libc_direct;

static const void *module_of(void *address) {
  struct dl_find_object found;
  return _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

// A sanitizer's interceptors have no version, and it reports false faults when one of them is passed over.
static void *find_next(const Real *real) {
  void *function = dlsym(RTLD_NEXT, real->name);
  bool needs_version = real->version && module_of(function) == module_of((void *)gnu_get_libc_version());
  return needs_version ? dlvsym(RTLD_NEXT, real->name, real->version) : function;
}

void *real_resolve(Real *real) {
  int saved_errno = errno;
  void *function = find_next(real);
  // RTLD_NEXT does not see a library that was loaded with RTLD_LOCAL.
  void *library = !function && real->library ? dlopen(real->library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (library)
    function = dlsym(library, real->name);
  if (!function)
    dlerror();
  real->function = function;
  errno = saved_errno;
  return function;
}

void real_resolve_all(void) {
  for (Real *real = first_real; real < end_of_reals; real++)
    if (!real->library)
      real_resolve(real);
  is_libc_direct = module_of(dlsym(RTLD_NEXT, "write")) == module_of((void *)gnu_get_libc_version());
}

bool real_is_libc(void) {
  return is_libc_direct;
}
