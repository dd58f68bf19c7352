// The samples vote, by their weights, on one question after another. After most of them only those that voted for the
// winner stay in, so that the answers describe one and the same thing.
#include "model/attribution.h"

#include "model/identity.h"
#include "model/jury.h"

// How much of a block whose own time is under the threshold must be lost time, for that to be its cause.
static const double LEAST_LOST_SHARE = 0.2;
// Work that would block without its collections keeps the blame, unless they outweigh it by this much.
enum { GC_OUTWEIGHS_WORK = 3, GC_OUTWEIGHS_OPERATION = 9 };
// A culprit is tentative unless its samples outnumber twice the others by this many.
enum { SURE_MARGIN = 5 };

static Cause activity_of(const Sample *sample) {
  return sample->cause == CAUSE_GC ? CAUSE_CPU : sample->cause;
}

static uint64_t which_line(const Voter *voter) {
  return voter->culprit ? (uint64_t)voter->culprit->line + 1 : 0;
}

static uint64_t which_dependency(const Voter *voter) {
  return voter->dependency ? function_key(voter->dependency) : 0;
}

static uint64_t which_operation(const Voter *voter) {
  return text_key(voter->operation);
}

static uint64_t which_wait(const Voter *voter) {
  return sample_is_waiting(voter->sample) ? which_operation(voter) : 0;
}

static uint64_t whether_waiting(const Voter *voter) {
  return sample_is_waiting(voter->sample);
}

static uint64_t whether_own_code(const Voter *voter) {
  return !voter->operation;
}

static uint64_t whether_collecting(const Voter *voter) {
  return voter->sample->cause == CAUSE_GC;
}

static uint64_t whether_working(const Voter *voter) {
  return voter->sample->cause != CAUSE_GC;
}

static uint64_t whether_stacked(const Voter *voter) {
  return voter->sample->stack != NULL;
}

static uint64_t whether_stackless(const Voter *voter) {
  return !voter->sample->stack;
}

static uint64_t which_activity(const Voter *voter) {
  return activity_of(voter->sample);
}

static uint64_t which_call(const Voter *voter) {
  return voter->sample->call ? hash_number(text_key(voter->sample->call), text_key(voter->sample->target)) : 0;
}

static uint64_t which_phase(const Voter *voter) {
  return text_key(voter->sample->phase);
}

static uint64_t which_stack(const Voter *voter) {
  return (uintptr_t)voter->sample->stack;
}

// Of two waits of different kinds and about one length, chance would make now one the operation and now the other.
static void choose_wait(Jury *jury, Attribution *blame) {
  jury_settle(jury, whether_waiting);
  if (jury_wins_outright(jury, which_activity) && jury_settle(jury, which_wait))
    blame->operation = jury->voters->operation;
}

static void choose_operation(Jury *jury, Attribution *blame) {
  if (jury_wins_outright(jury, which_dependency))
    blame->dependency = jury_settle(jury, which_dependency)->dependency;
  if (jury_wins_outright(jury, which_operation))
    blame->operation = jury_settle(jury, which_operation)->operation;
  else if (blame->dependency && frame_has_name(blame->dependency))
    blame->operation = blame->dependency->function;
  else if (jury_wins_outright(jury, whether_waiting))
    choose_wait(jury, blame);
  else if (jury_wins_outright(jury, whether_own_code))
    jury_settle(jury, whether_own_code);
}

static bool has_other_targets(const Jury *jury) {
  bool are_alike = true;
  for (uint32_t i = 1; are_alike && i < jury->count; i++)
    are_alike = !g_strcmp0(jury->voters[i].sample->target, jury->voters->sample->target);
  if (are_alike)
    return false;
  Ballot winner = jury_ask(jury, which_call);
  uint64_t others_ns = 0;
  for (const Voter *voter = jury->voters; winner.key && voter < jury->voters + jury->count; voter++)
    if (voter->sample->target && g_strcmp0(voter->sample->target, jury->voters[winner.voter].sample->target))
      others_ns += voter->sample->weight_ns;
  return !target_stands_alone(winner.weight, winner.weight + others_ns);
}

static void choose_cause(Jury *jury, const TimeSplit *time, Attribution *blame) {
  bool mostly_waited = is_most(time->wait_ns, time_own_ns(time));
  if (mostly_waited)
    jury_settle(jury, whether_waiting);
  const Voter *voter = jury_settle(jury, which_activity);
  if (voter)
    blame->cause = activity_of(voter->sample);
  else
    blame->cause = mostly_waited ? CAUSE_UNKNOWN : CAUSE_CPU;
  blame->has_other_targets = has_other_targets(jury);
  if (jury_wins_outright(jury, which_call) || blame->cause != CAUSE_CPU)
    voter = jury_settle(jury, which_call);
  else
    voter = NULL;
  blame->call = voter ? voter->sample->call : NULL;
  blame->target = voter ? voter->sample->target : NULL;
}

static const Frame *named_caller(const Stack *stack, uint32_t index) {
  if (stack->frames[index]->language != LANGUAGE_NATIVE || frame_has_name(stack->frames[index]))
    return NULL;
  for (uint32_t i = index + 1; i < stack->depth; i++)
    if (frame_has_name(stack->frames[i]) && stack->frames[i]->origin != ORIGIN_RUNTIME)
      return stack->frames[i];
  return NULL;
}

static void choose_stack(Jury *jury, Attribution *blame) {
  const Voter *voter = jury_settle(jury, which_stack);
  blame->stack = voter ? voter->sample->stack : NULL;
  blame->culprit = voter ? voter->culprit : NULL;
  blame->under = blame->culprit ? named_caller(blame->stack, voter->culprit_index) : NULL;
}

static bool is_sure(const Suspect *culprit, const Suspects *suspects) {
  double margin = (double)culprit->samples - 2 * (double)(suspects->samples - culprit->samples);
  return margin * suspects->worth >= SURE_MARGIN;
}

static void blame_code(Jury *jury, const BlockRecord *block, const Suspects *suspects, Attribution *blame) {
  TimeSplit time = block_time(block);
  if (suspects->witness_count)
    jury_seat_witnesses(jury, suspects, block->many_callbacks);
  choose_operation(jury, blame);
  jury_settle(jury, which_line);
  choose_cause(jury, &time, blame);
  jury_settle(jury, whether_working);
  choose_stack(jury, blame);
  const Suspect *culprit = blame->culprit ? suspects_find(suspects, blame->culprit) : NULL;
  blame->tentative = culprit && !is_sure(culprit, suspects);
  if (block->many_callbacks)
    blame->cause = CAUSE_MANY_CALLBACKS;
}

// The few stacks of such a block are those that were easy to take, such as a call's, and say nothing of the rest.
static bool mostly_lacks_stacks(const Jury *jury) {
  return jury_ask(jury, whether_stackless).weight > jury_ask(jury, whether_stacked).weight;
}

static void blame_no_code(Jury *jury, const BlockRecord *block, Attribution *blame) {
  TimeSplit time = block_time(block);
  choose_operation(jury, blame);
  choose_cause(jury, &time, blame);
  if (block->many_callbacks)
    blame->cause = CAUSE_MANY_CALLBACKS;
}

// Whether the collector is to blame, rather than code that would have blocked anyway and made the garbage.
static bool is_collection(const Jury *jury, const TimeSplit *time, uint64_t threshold_ns) {
  uint64_t work_ns = time->cpu_ns + time->wait_ns;
  if (time->gc_ns <= work_ns)
    return false;
  uint64_t outweighs = jury_wins_outright(jury, which_operation) ? GC_OUTWEIGHS_OPERATION : GC_OUTWEIGHS_WORK;
  return work_ns < threshold_ns || time->gc_ns / outweighs >= work_ns;
}

Attribution block_attribute_among(const BlockRecord *block, const Suspects *suspects, uint64_t threshold_ns) {
  g_autofree Voter *voters = g_new(Voter, block->sample_count + 1);
  g_autofree Ballot *ballots = g_new(Ballot, block->sample_count + 1);
  Jury jury = {voters, ballots, 0};
  jury_seat_all(&jury, block);
  Ballot phase = jury_ask(&jury, which_phase);
  Attribution blame = {.phase = phase.key ? voters[phase.voter].sample->phase : NULL};
  TimeSplit time = block_time(block);
  double lost_ns = (double)time.runqueue_ns + (double)time.stopped_ns;
  if (time_own_ns(&time) < threshold_ns && lost_ns > LEAST_LOST_SHARE * (double)block->duration_ns) {
    blame.cause = time.stopped_ns > time.runqueue_ns ? CAUSE_STOPPED : CAUSE_CPU_STARVED;
    blame.throttled = block->throttled && blame.cause == CAUSE_CPU_STARVED;
  } else if (is_collection(&jury, &time, threshold_ns)) {
    blame.cause = CAUSE_GC;
    jury_settle(&jury, whether_collecting);
    choose_stack(&jury, &blame);
  } else if (mostly_lacks_stacks(&jury)) {
    blame_no_code(&jury, block, &blame);
  } else {
    blame_code(&jury, block, suspects, &blame);
  }
  return blame;
}

Attribution block_attribute(const BlockRecord *block, uint64_t threshold_ns) {
  g_auto(Suspects) suspects = suspects_of(block);
  return block_attribute_among(block, &suspects, threshold_ns);
}

void attribution_move_to(Attribution *blame, uint32_t frame_index) {
  blame->culprit = blame->stack->frames[frame_index];
  blame->under = named_caller(blame->stack, frame_index);
  blame->dependency = NULL;
  if (blame->cause == CAUSE_CPU)
    blame->operation = blame->call = blame->target = NULL;
}

const Frame *stack_culprit(const Stack *stack) {
  int index = stack_culprit_index(stack);
  return index < 0 ? NULL : stack->frames[index];
}
