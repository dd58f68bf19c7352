// What stands for a stretch of a recording once the size limit is reached: every count and maximum, an example of each
// class of block, and the latest blocks and starvations in full.
#pragma once

#include "recording/writer.h"

typedef struct Digest Digest;

// `detail` is how many of the latest blocks to keep, and how many stacks and targets to tell apart.
Digest *digest_new(const WriterOptions *options, uint32_t detail);
void digest_free(Digest *digest);

// Takes every record, and sums up those that come after digest_start.
void digest_take(Digest *digest, const Record *record);
// Forgets what it has summed up.
void digest_start(Digest *digest);
guint digest_size(const Digest *digest);

// Sends records that can replace all those taken since digest_start.
void digest_replay(const Digest *digest, Sink sink);
