// Declares a hook: an exported function that stands in for libc's, and a pointer to the one that it hides.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define EXPORT __attribute__((visibility("default")))

typedef struct {
  void *_Atomic function;
  const char *name;
  const char *version; // NULL for the default
  bool is_late;        // not libc's: it is looked up at the first call, as its library may be loaded late
  bool is_direct;      // no other library stands between the hook and the function's own
} Real;

// Hooks can run before the constructor.
void *real_resolve(Real *real);
// Done once in the constructor, since dlsym takes the loader's lock and clears dlerror.
void real_resolve_all(void);

INLINE void *real_function(Real *real) {
  void *function = real->function;
  return LIKELY(function) ? function : real_resolve(real);
}

// Makes REAL(name) the function that this library hides. The C name differs from the symbol, so that libc's prototypes,
// with their nonnull promises, do not apply.
#define REAL_FROM(is_late, version, type, name, parameters)                                                            \
  static Real real_##name __attribute__((section("loopspy_reals"), used)) = {NULL, #name, version, is_late, false};    \
  EXPORT type hook_##name parameters __asm__(#name)
#define REAL_FUNCTION(type, name, parameters) REAL_FROM(false, NULL, type, name, parameters)

#define HOOK_FROM(is_late, version, type, name, parameters)                                                            \
  REAL_FROM(is_late, version, type, name, parameters);                                                                 \
  type hook_##name parameters

#define HOOK(type, name, parameters) HOOK_FROM(false, NULL, type, name, parameters)
#define REAL(name) ((__typeof__(&hook_##name))real_function(&real_##name))
#define APPLY(function, arguments) (function) arguments // NOLINT(bugprone-macro-parentheses): they come in their own
#define PASS_ON(name, arguments) APPLY(REAL(name), arguments)

// A hook that jumps straight to the real function when it has nothing to do, which saves a return that the processor
// cannot predict after a system call. The body that follows is for the other times, and is jumped to likewise.
#define HOOK_UNLESS(is_idle, type, name, parameters, arguments)                                                        \
  static __attribute__((noinline)) type busy_##name parameters;                                                        \
  HOOK(type, name, parameters) {                                                                                       \
    __auto_type real = (__typeof__(&hook_##name))atomic_load_explicit(&real_##name.function, memory_order_relaxed);    \
    return APPLY(LIKELY(real && (is_idle)) ? real : busy_##name, arguments);                                           \
  }                                                                                                                    \
  static type busy_##name parameters

// The hook's own FrameRecord, from which the recorder unwinds the caller. Use it in the hook itself.
#define HOOK_FRAME ((const FrameRecord *)__builtin_frame_address(0))
