// Makes one run of a run's parts, which must come oldest first: it drops their headers and the records that two of
// them hold, and adds a gap for what none holds. Every other run passes through as it is.
#pragma once

#include "recording/records.h"

// Starts as all zeros.
typedef struct {
  Sink next;
  char *identity;   // of the current run
  RunRecord part;   // the current part's header, without its texts
  bool is_at_start; // none of that part's numbered records has come
  uint32_t first_part;
  bool is_repeat; // the current part has been read already, as when a joined file is named beside its parts
  uint64_t last_seq;
  uint64_t covered_seq; // records up to this one are dropped
  uint64_t checkpoint_ns;
} Joiner;

// `next` may change from one file to the next.
Sink joiner_sink(Joiner *joiner, Sink next);
void joiner_clear(Joiner *joiner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Joiner, joiner_clear)

// What the parts of one run share, and their copies. NULL for a header that does not say.
char *run_identity(const RunRecord *header);
