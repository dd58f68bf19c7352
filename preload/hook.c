#include "preload/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <link.h>

#include "common/system.h"

extern Real first_real[] __asm__("__start_loopspy_reals") __attribute__((visibility("hidden")));
extern Real end_of_reals[] __asm__("__stop_loopspy_reals") __attribute__((visibility("hidden")));

static const void *module_of(void *address) {
  struct dl_find_object found;
  return _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static const void *libc(void) {
  return module_of((void *)gnu_get_libc_version());
}

// A sanitizer's interceptors have no version, and it reports false faults when one of them is passed over.
static void *find_next(const Real *real) {
  void *function = dlsym(RTLD_NEXT, real->name);
  bool needs_version = real->version && module_of(function) == libc();
  return needs_version ? dlvsym(RTLD_NEXT, real->name, real->version) : function;
}

static void *find_in(const char *module, const char *name) {
  void *handle = dlopen(module, RTLD_LAZY | RTLD_NOLOAD);
  return handle ? dlsym(handle, name) : NULL;
}

// RTLD_NEXT does not see a library that was loaded with RTLD_LOCAL, and a vendored one may have any name.
static void *find_anywhere(const Real *real) {
  const struct link_map *self = module_of(first_real);
  for (const struct link_map *module = self->l_next; module; module = module->l_next) {
    void *function = find_in(module->l_name, real->name);
    if (function && module_of(function) != self)
      return function;
  }
  return NULL;
}

void *real_resolve(Real *real) {
  int saved_errno = errno;
  void *function = find_next(real);
  if (!function && real->is_late)
    function = find_anywhere(real);
  if (!function || real->is_late)
    dlerror();
  real->is_direct = real->is_late || module_of(function) == libc();
  real->function = function;
  errno = saved_errno;
  return function;
}

void real_resolve_all(void) {
  for (Real *real = first_real; real < end_of_reals; real++)
    if (!real->is_late)
      real_resolve(real);
  // The recorder must see the same time, so a preload that fakes it is passed over.
  void *clock = module_of((void *)clock_gettime) == libc() ? NULL : find_in(LIBC_SO, "clock_gettime");
  if (clock)
    system_clock = (__typeof__(system_clock))clock;
}
