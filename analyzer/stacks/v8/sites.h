// A site is a place in a function's bytecode or machine code. Most of a stack's sites were in the last sample too, so
// their frames are kept.
#pragma once

#include "stacks/runtime.h"
#include "stacks/v8/script.h"

typedef enum {
  V8_SITE_FUNCTION, // no place in it is known
  V8_SITE_BYTECODE, // `place` is an offset in `bytecode`
  V8_SITE_PC,       // `place` is in machine code
  V8_SITE_RETURN,   // the same, after a call
} V8SiteKind;

typedef struct {
  V8SiteKind kind;
  V8Value shared;
  V8Value bytecode;
  uint64_t place;
} V8Site;

typedef struct V8Sites V8Sites;

V8Sites *v8_sites_new(void);
void v8_sites_free(V8Sites *sites);

// Of RuntimeFrame, innermost first, valid until the next call. NULL when the site is not in that function.
const GArray *v8_sites_get(V8Sites *sites, const V8Heap *heap, const V8Site *site);
