#include "model/portions.h"

#include <string.h>

#include "model/dispatch.h"
#include "model/identity.h"
#include "model/jury.h"

static const double ROW_SHARE = 0.75;
enum { ROW_WORTH = 3 };

// One sample's way down the tree. Each frame makes two levels, its function and its line, and the operation a last.
typedef struct {
  const Frame **frames; // outermost first
  uint32_t depth;
  const char *operation;
} Way;

struct Parting {
  const PortionSink *sink;
  Remainder whole;
  Way *ways;
};

// Overloads and lambdas share a name, but not an address.
static uint64_t body_key(const Frame *frame) {
  return hash_number(function_key(frame), frame->function_offset);
}

// The frame whose tier the way is made of, or -1.
static int innermost_index(const Stack *stack) {
  int index = stack_culprit_index(stack);
  if (index < 0 || stack->frames[index]->origin == ORIGIN_RUNTIME)
    return -1;
  if (frame_is_outside_dispatch(stack, (uint32_t)index))
    for (int i = 0; i < index; i++)
      if (stack->frames[i]->origin == ORIGIN_DEPENDENCY && stack->frames[i]->language == stack->frames[index]->language)
        return i;
  return index;
}

// Recursion leads back to where the function first was.
static void step_into(Way *way, const Frame *frame) {
  uint32_t at = 0;
  while (at < way->depth &&
         (way->frames[at]->function != frame->function || body_key(way->frames[at]) != body_key(frame)))
    at++;
  way->frames[at] = frame;
  way->depth = at + 1;
}

static Way way_of(const Sample *sample, const Frame **room) {
  Way way = {room, 0, sample->operation ?: sample->call};
  const Stack *stack = sample->stack;
  int innermost = stack ? innermost_index(stack) : -1;
  if (innermost < 0)
    return way;
  for (int i = (int)stack->depth - 1; i >= innermost; i--)
    if (frame_tier(stack->frames[i]) == frame_tier(stack->frames[innermost]))
      step_into(&way, stack->frames[i]);
  Voter voter = voter_for(sample, (uint32_t)innermost);
  way.operation = voter_callee(&voter);
  return way;
}

// Returns 0 where the way ends. A function's own code is one place, whatever its lines.
static uint64_t step_at(const Way *way, uint32_t level) {
  if (level + 1 >= 2 * way->depth && !way->operation)
    return 0;
  if (level >= 2 * way->depth)
    return level == 2 * way->depth ? text_key(way->operation) : 0;
  const Frame *frame = way->frames[level / 2];
  return level % 2 ? (uint64_t)frame->line + 1 : body_key(frame);
}

static uint64_t weigh(const Ballot *members, uint32_t count) {
  uint64_t own_ns = 0;
  for (uint32_t i = 0; i < count; i++)
    own_ns += members[i].weight;
  return own_ns;
}

static uint64_t evidence_of(const Portion *portion) {
  uint32_t first = UINT32_MAX, last = 0;
  for (uint32_t i = 0; i < portion->member_count; i++) {
    first = MIN(first, portion->members[i].voter);
    last = MAX(last, portion->members[i].voter);
  }
  uint64_t spanned = 0;
  for (uint32_t i = first; i <= last; i++)
    spanned += portion->parting->whole.samples[i].count;
  return portion->samples * ((double)portion->samples >= ROW_SHARE * (double)spanned ? ROW_WORTH : 1);
}

// Returns whether the members are enough for a portion, and so have been delivered.
static bool deliver(const Parting *parting, const Ballot *members, uint32_t count, uint32_t level, uint64_t key) {
  if (!count || !level || weigh(members, count) < parting->sink->least_ns)
    return false;
  const Way *way = &parting->ways[members->voter];
  Portion portion = {.key = key, .parting = parting, .members = members, .member_count = count, .level = level};
  portion.anchor = way->depth ? way->frames[MIN((level - 1) / 2, way->depth - 1)] : NULL;
  portion.operation = level > 2 * way->depth ? way->operation : NULL;
  uint64_t waiting_ns = 0, deeper_ns = 0;
  for (const Ballot *member = members; member < members + count; member++) {
    const Sample *sample = &parting->whole.samples[member->voter];
    time_add(&portion.time, &parting->whole.times[member->voter]);
    portion.samples += sample->count;
    waiting_ns += sample_is_waiting(sample) ? member->weight : 0;
    deeper_ns += step_at(&parting->ways[member->voter], level) ? member->weight : 0;
  }
  portion.is_spread = 4 * deeper_ns > time_own_ns(&portion.time);
  if (portion.samples < parting->sink->least_samples && !is_most(waiting_ns, time_own_ns(&portion.time)))
    return false;
  portion.evidence = evidence_of(&portion);
  parting->sink->take(parting->sink->context, &portion);
  return true;
}

// How many of the outermost frames all the members have in common, the innermost of any aside.
static uint32_t count_shared_frames(const Parting *parting, const Ballot *members, uint32_t count) {
  const Way *first = &parting->ways[members->voter];
  uint32_t shared = first->depth;
  for (uint32_t i = 0; i < count; i++) {
    const Way *way = &parting->ways[members[i].voter];
    uint32_t same = 0;
    while (same < shared && same + 1 < way->depth && way->frames[same] == first->frames[same])
      same++;
    shared = same;
  }
  return shared;
}

// The members share their first `level` steps. Moves those that no portion took to the front, and returns their count.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than twice a stack
static uint32_t part(const Parting *parting, Ballot *members, uint32_t count, uint32_t level, uint64_t key) {
  if (weigh(members, count) < parting->sink->least_ns)
    return count;
  for (uint32_t i = 0; i < count; i++)
    members[i].key = step_at(&parting->ways[members[i].voter], level);
  ballots_sort(members, count);
  uint32_t kept = 0;
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    uint64_t step = members[first].key;
    while (end < count && members[end].key == step)
      end++;
    uint32_t left = step ? part(parting, members + first, end - first, level + 1, hash_number(key, step)) : end - first;
    memmove(members + kept, members + first, left * sizeof *members);
    kept += left;
  }
  return deliver(parting, members, kept, level, key) ? 0 : kept;
}

static bool takes_part(const Sample *sample, const PortionSink *sink) {
  return sample->cause != CAUSE_STOPPED && (!sink->only_waits || sample_is_waiting(sample));
}

void portions_find(const BlockRecord *block, const PortionSink *sink) {
  size_t frames = 0;
  uint64_t samples = 0;
  bool has_wait = false;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    frames += block->samples[i].stack ? block->samples[i].stack->depth : 0;
    samples += block->samples[i].count;
    has_wait |= sample_is_waiting(&block->samples[i]);
  }
  if (!block->sample_count || (!has_wait && samples < sink->least_samples))
    return;
  g_autofree const Frame **room = g_new(const Frame *, frames + 1);
  g_autofree Way *ways = g_new(Way, block->sample_count);
  g_autofree Ballot *members = g_new(Ballot, block->sample_count);
  Parting parting = {.sink = sink, .ways = ways};
  remainder_init(&parting.whole, block);
  uint32_t count = 0;
  for (uint32_t i = 0, used = 0; i < block->sample_count; i++) {
    if (!takes_part(&block->samples[i], sink))
      continue;
    ways[i] = way_of(&block->samples[i], room + used);
    used += ways[i].depth;
    members[count++] = (Ballot){.weight = time_own_ns(&parting.whole.times[i]), .voter = i};
  }
  // Most of a stack is the same in every sample, and needs no sorting.
  uint32_t level = count ? 2 * count_shared_frames(&parting, members, count) : 0;
  uint64_t key = 0;
  for (uint32_t i = 0; i < level; i++)
    key = hash_number(key, step_at(&ways[members->voter], i));
  part(&parting, members, count, level, key);
  remainder_clear(&parting.whole);
}

Attribution portion_blame(const Portion *portion) {
  g_autofree Sample *samples = g_new(Sample, portion->member_count);
  for (uint32_t i = 0; i < portion->member_count; i++)
    samples[i] = portion->parting->whole.samples[portion->members[i].voter];
  BlockRecord block = {.duration_ns = time_total_ns(&portion->time),
                       .time = portion->time,
                       .samples = samples,
                       .sample_count = portion->member_count};
  return block_attribute(&block, 0);
}

Path *portion_path(const Portion *portion) {
  const Way *way = &portion->parting->ways[portion->members->voter];
  uint32_t depth = MIN((portion->level + 1) / 2, way->depth);
  Path *path = g_malloc0(sizeof *path + (depth + 1) * sizeof *path->steps);
  // A stripped function has another address in every build.
  for (uint32_t i = 0; i < depth; i++)
    if (!frame_is_stripped(way->frames[i]))
      path->steps[path->length++] = (uint32_t)finding_key(&(Attribution){.culprit = way->frames[i]}, STAGE_RUNNING);
  if (portion->operation)
    path->steps[path->length++] = (uint32_t)hash_text(0, portion->operation);
  return path;
}
