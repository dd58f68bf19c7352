#include "preload/tally.h"

#include <string.h>

#include "common/text.h"
#include "common/units.h"

// Further targets of a name share one row without a target, so that no one call can fill the table. The last rows are
// kept for those.
enum { TARGETS_PER_NAME = 32, ROWS_WITH_TARGETS = TALLY_COUNT - 64 };

// A caller is sampled once its calls have cost about as much as a sample does, and ever more rarely after that.
static const uint64_t SCORE_PER_CALL_NS = 25 * NS_PER_US;
static const uint64_t FIRST_SAMPLE_SCORE_NS = 200 * NS_PER_US;
static const uint64_t SAMPLE_PATIENCE_NS = 2 * NS_PER_MS;
enum { SAMPLE_SPACING = 16 };

static uint64_t mix(uint64_t hash, const char *bytes, size_t size) {
  for (size_t at = 0; at < size; at += sizeof hash) {
    uint64_t word = 0;
    memcpy(&word, bytes + at, size - at < sizeof word ? size - at : sizeof word);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    hash ^= hash >> 32;
  }
  return hash;
}

static uint64_t hash_call(const CallName *name, const char *target) {
  return mix(mix(0, name->text, sizeof name->text), target, strnlen(target, TARGET_SIZE - 1));
}

// Returns the index's entry for the hash: the number of its row plus 1, or 0.
static uint16_t *find_entry(SharedThread *slot, uint64_t hash) {
  uint16_t *index = thread_notes(slot)->tally_index;
  size_t at = hash % TALLY_INDEX_SIZE;
  while (index[at] && slot->tallies[index[at] - 1].hash != hash)
    at = (at + 1) % TALLY_INDEX_SIZE;
  return &index[at];
}

static bool has_room_for_target(SharedThread *slot, const CallName *name) {
  uint32_t count = slot->tally_count;
  unsigned targets = 0;
  for (uint32_t i = 0; i < count && count < ROWS_WITH_TARGETS && targets < TARGETS_PER_NAME; i++)
    targets += !memcmp(&slot->tallies[i].name, name, sizeof *name);
  return count < ROWS_WITH_TARGETS && targets < TARGETS_PER_NAME;
}

static Tally *find_row(SharedThread *slot, const CallName *name, const char *target) {
  uint64_t hash = hash_call(name, target);
  uint16_t *entry = find_entry(slot, hash);
  if (!*entry && *target && !has_room_for_target(slot, name)) {
    target = "";
    hash = hash_call(name, target);
    entry = find_entry(slot, hash);
  }
  if (*entry)
    return &slot->tallies[*entry - 1];
  uint32_t count = slot->tally_count;
  if (count >= TALLY_COUNT)
    return NULL;
  Tally *row = &slot->tallies[count];
  row->name = *name;
  row->hash = hash;
  row->next_sample_score = FIRST_SAMPLE_SCORE_NS;
  text_copy(row->target, sizeof row->target, target);
  *entry = (uint16_t)(count + 1);
  PUBLISH(slot->tally_count, count + 1);
  return row;
}

void tally_add(SharedThread *slot, const CallName *name, const char *target, uint64_t duration_ns,
               const FrameRecord *frame) {
  Tally *row = find_row(slot, name, target);
  if (!row)
    return;
  if (duration_ns > row->max_ns)
    PUBLISH(row->max_ns, duration_ns);
  PUBLISH_ADD(row->total_ns, duration_ns);
  PUBLISH_ADD(row->count, 1);
  uint64_t score = row->total_ns + row->count * SCORE_PER_CALL_NS;
  if (score < row->next_sample_score || !slot->is_attended)
    return;
  bool is_sampled =
      thread_request_sample(slot, REQUEST_CALLER, (uint64_t)(row - slot->tallies), frame, SAMPLE_PATIENCE_NS);
  row->next_sample_score = is_sampled ? score * SAMPLE_SPACING : score + score / 4;
}
