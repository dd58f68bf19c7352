// Reads who waited and who ran, as Spells that make sense whatever the memory holds.
#pragma once

#include "preload/pool/shared.h"
#include "record/observer.h"

typedef struct {
  Observed *process;
  SharedPool *shared;
  uint32_t read;
  struct {
    uint64_t start_ns;
    double computing;
  } * gauges; // of each worker's running job. Kept, as they cannot be read once the process has gone
} SpellReader;

void spell_reader_init(SpellReader *reader, Observed *process, SharedPool *shared);
void spell_reader_clear(SpellReader *reader);

// Appends the spells that are final, each once.
void spells_read_sealed(SpellReader *reader, uint64_t now_ns, GArray *spells);
// Appends those that still grow, and the running jobs, which a later reading will find again.
void spells_read_growing(SpellReader *reader, uint64_t now_ns, GArray *spells);
// Appends the queued jobs, with their waits so far. The type is SPELL_NONE for those that are not starved.
void spells_read_queued(SpellReader *reader, uint64_t now_ns, GArray *spells);
