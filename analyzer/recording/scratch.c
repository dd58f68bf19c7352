#include "recording/scratch.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { SCRATCH_WORDS = 4096 };

static _Thread_local struct {
  uint64_t words[SCRATCH_WORDS];
  size_t used_words;
  size_t live_items;
  bool is_open;
  bool is_one_tree; // it holds all of the latest tree, and nothing else
} scratch;

static void *allocate(size_t size) {
  size_t words = size / sizeof(uint64_t) + 1;
  if (!scratch.is_open || words > SCRATCH_WORDS - scratch.used_words) {
    scratch.is_one_tree &= !scratch.is_open;
    return malloc(size);
  }
  scratch.live_items++;
  scratch.used_words += words;
  return scratch.words + scratch.used_words - words;
}

static bool is_in_scratch(const void *item) {
  return (uintptr_t)item - (uintptr_t)scratch.words < sizeof scratch.words;
}

static void release(void *item) {
  if (!is_in_scratch(item))
    free(item);
  else if (!--scratch.live_items)
    scratch.used_words = 0;
}

// The hooks are global, so they are set before there is a second thread.
__attribute__((constructor)) static void set_hooks(void) {
  cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

void json_scratch_begin(void) {
  scratch.is_open = true;
  scratch.is_one_tree = !scratch.live_items;
}

void json_scratch_end(void) {
  scratch.is_open = false;
}

void json_scratch_delete(cJSON *tree) {
  if (scratch.is_one_tree && is_in_scratch(tree))
    scratch.live_items = scratch.used_words = 0;
  else
    cJSON_Delete(tree);
  scratch.is_one_tree = false;
}
