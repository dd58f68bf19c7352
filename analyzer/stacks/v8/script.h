// A script that V8 has compiled. Finding its lines means reading all of its source, which the sampling thread has no
// time for and the naming thread may come to after the process has gone. So the sampling thread copies only the start,
// and a thread that does nothing else reads the rest at once.
#pragma once

#include "recording/stack.h"
#include "stacks/v8/heap.h"
#include "stacks/v8/source.h"

// Counted, and constant but for the last field.
typedef struct {
  const char *file; // interned; NULL for eval and new Function
  Origin origin;
  uint32_t length;
  int32_t line_offset;
  char *map_url;           // the start of its sourceMappingURL, or NULL
  uint32_t map_url_length; // of all of it
  char *map_key;           // the naming thread's, for source_maps.c
} V8Script;

V8Script *v8_script_ref(V8Script *script);
void v8_script_unref(void *script);

static inline bool v8_script_may_have_map(const V8Script *script) {
  return script->file && script->origin != ORIGIN_RUNTIME;
}

// The Script object of a SharedFunctionInfo; 0 for a builtin.
V8Value v8_script_of(const V8Heap *heap, V8Value shared);
V8Value v8_script_source(const V8Heap *heap, V8Value script);
// False while a collection keeps the source from being read.
bool v8_script_is_readable(const V8Heap *heap, V8Value script);

// For the naming thread, which it keeps waiting until the source is read. The result is shorter than the script when
// the process went first and its file proves nothing.
V8Source *v8_script_read(V8Script *script);

// The scripts of one process. For the sampling thread.
typedef struct V8Scripts V8Scripts;

V8Scripts *v8_scripts_new(void);
void v8_scripts_free(V8Scripts *scripts);
// The result is valid until the next call, unless it is referred to.
V8Script *v8_scripts_get(V8Scripts *scripts, const V8Heap *heap, V8Value object);
bool v8_scripts_are_full(const V8Scripts *scripts);
// Forgets them all, if they are full.
void v8_scripts_make_room(V8Scripts *scripts);
