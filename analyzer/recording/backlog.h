// What the writer keeps in memory: the records that are not in the file yet, those of the last seconds that are, and
// the context that a new file needs to make sense of either.
#pragma once

#include "recording/records.h"

typedef struct Backlog Backlog;

// Written records are kept up to this size.
Backlog *backlog_new(size_t max_written_bytes);
void backlog_free(Backlog *backlog);

// Numbers the record, and keeps a copy as pending.
void backlog_add(Backlog *backlog, const Record *record);
// No more records will refer to this process, loop or pool.
void backlog_forget(Backlog *backlog, RecordType type, uint32_t id);

// The oldest is at 0.
guint backlog_pending_count(const Backlog *backlog);
const Record *backlog_pending(const Backlog *backlog, guint index);
// The oldest pending record is now in the file, where it takes so many bytes.
void backlog_mark_written(Backlog *backlog, size_t bytes);
uint64_t backlog_written_seq(const Backlog *backlog);
// Gives up the pending records, and shows them to the sink. It keeps the end of the run, and the end of each block and
// starvation that the file has as growing.
void backlog_drop_pending(Backlog *backlog, Sink dropped);

// Sends the processes, loops and pools, the gaps, and what is growing. `with_forgotten` adds those that only pending
// and written records need.
void backlog_send_context(const Backlog *backlog, bool with_forgotten, Sink sink);
void backlog_send_written(const Backlog *backlog, Sink sink);
