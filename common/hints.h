// What only a thread can tell about itself, and a runtime's reader needs: the library fills these in on each loop
// thread (preload/hints.c). Zero means unknown. They come from the host, so a reader trusts none of them.
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t v8_isolate;
  uint64_t python_thread_state;
} RuntimeHints;
