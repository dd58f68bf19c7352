// Names the kinds of job in the user's terms: "fs.open", "crypto.pbkdf2", a work function.
#pragma once

#include "preload/pool/shared.h"
#include "stacks/target.h"

typedef struct {
  uint32_t count;
  const char *names[KIND_COUNT]; // interned
} KindNames;

// Names the kinds that the library has added. Call it soon, since some need the process's files.
void kind_names_update(KindNames *kinds, const SharedPool *shared, Target *target);

// Takes any number.
const char *kind_names_get(const KindNames *kinds, uint32_t kind);

bool kind_names_is_lookup(const char *name);
