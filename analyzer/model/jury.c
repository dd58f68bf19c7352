#include "model/jury.h"

#include <string.h>

#include "model/identity.h"

enum { MAX_ROUNDS = 32 };

// The functions of libc that compute enough to be an operation. Others, like memcpy, count as their caller's code.
static const char *const HEAVY_LIBC_FUNCTIONS[] = {"qsort", "qsort_r", "regexec", "regcomp", "malloc_trim", NULL};

Ballot jury_ask(const Jury *jury, Question question) {
  uint32_t cast = 0;
  for (uint32_t i = 0; i < jury->count; i++) {
    jury->ballots[cast] = (Ballot){question(&jury->voters[i]), jury->voters[i].sample->weight_ns, i};
    cast += jury->ballots[cast].key != 0;
  }
  return ballots_winner(jury->ballots, cast);
}

bool jury_wins_outright(const Jury *jury, Question question) {
  uint64_t weight_ns = 0;
  for (uint32_t i = 0; i < jury->count; i++)
    weight_ns += jury->voters[i].sample->weight_ns;
  Ballot winner = jury_ask(jury, question);
  return winner.key && is_most(winner.weight, weight_ns);
}

const Voter *jury_settle(Jury *jury, Question question) {
  uint64_t winner = jury_ask(jury, question).key;
  if (!winner)
    return NULL;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < jury->count; i++)
    if (question(&jury->voters[i]) == winner)
      jury->voters[kept++] = jury->voters[i];
  jury->count = kept;
  return jury->voters;
}

void jury_seat_all(Jury *jury, const BlockRecord *block) {
  jury->count = 0;
  for (const Sample *sample = block->samples; sample && sample < block->samples + block->sample_count; sample++)
    if (sample->cause != CAUSE_STOPPED)
      jury->voters[jury->count++] = (Voter){sample, .operation = sample->operation ? sample->operation : sample->call};
}

static bool is_extension(const Frame *frame) {
  return frame->module && (g_str_has_suffix(frame->module, ".node") || strstr(frame->module, ".cpython-") ||
                           strstr(frame->module, ".abi3."));
}

// The outermost library function inside the culprit, with a name if one has, unless more of the user's code runs there.
static const Frame *find_dependency(const Stack *stack, uint32_t culprit_index) {
  const Frame *culprit = stack->frames[culprit_index];
  const Frame *found = NULL;
  for (uint32_t i = 0; i < culprit_index; i++) {
    const Frame *frame = stack->frames[i];
    if (frame_tier(frame) == frame_tier(culprit))
      return NULL;
    bool hides_name = found && frame_is_stripped(frame) && !frame_is_stripped(found);
    if (frame->origin != ORIGIN_RUNTIME && (frame->language == culprit->language || is_extension(frame)) && !hides_name)
      found = frame;
  }
  return found;
}

static const char *find_operation(const Voter *voter) {
  if (voter->sample->operation || voter->dependency)
    return voter->sample->operation;
  const char *callee = voter->culprit_index ? voter->sample->stack->frames[voter->culprit_index - 1]->function : NULL;
  return callee && g_strv_contains(HEAVY_LIBC_FUNCTIONS, callee) ? callee : voter->sample->call;
}

Voter voter_for(const Sample *sample, uint32_t culprit_index) {
  Voter voter = {sample, sample->stack->frames[culprit_index], .culprit_index = culprit_index,
                 .dependency = find_dependency(sample->stack, culprit_index)};
  voter.operation = find_operation(&voter);
  return voter;
}

static uint64_t which_function(const Voter *voter) {
  return voter->culprit ? function_key(voter->culprit) : 0;
}

// The innermost frame whose function has at least so much of the block under it, or else the innermost.
static uint32_t find_candidate(const Suspects *suspects, const Stack *stack, uint64_t least_ns) {
  uint32_t innermost = (uint32_t)stack_culprit_index(stack);
  for (uint32_t i = innermost; i < stack->depth; i++) {
    const Suspect *suspect = suspects_find(suspects, stack->frames[i]);
    if (suspect && suspect->weight_ns >= least_ns && is_most(suspect->weight_ns, suspects->weight_ns))
      return i;
  }
  return innermost;
}

// Returns the weight of the lightest candidate that got a vote, or UINT64_MAX if none did.
static uint64_t vote_for_candidates(Jury *jury, const Suspects *suspects, uint64_t least_ns) {
  uint64_t lightest_ns = UINT64_MAX;
  for (uint32_t i = 0; i < jury->count; i++) {
    const Sample *sample = suspects->witnesses[i];
    uint32_t index = find_candidate(suspects, sample->stack, least_ns);
    jury->voters[i] = (Voter){sample, sample->stack->frames[index], .culprit_index = index};
    uint64_t weight_ns = suspects_find(suspects, jury->voters[i].culprit)->weight_ns;
    if (weight_ns >= least_ns && is_most(weight_ns, suspects->weight_ns))
      lightest_ns = MIN(lightest_ns, weight_ns);
  }
  return lightest_ns;
}

// A helper that is called from all over is on most stacks too, and splits the vote. Then the lightest candidate drops
// out, until one wins. What many callbacks have in common is only the loop that runs them, so none is a candidate.
void jury_seat_witnesses(Jury *jury, const Suspects *suspects, bool many_callbacks) {
  jury->count = suspects->witness_count;
  uint64_t lightest_ns = vote_for_candidates(jury, suspects, many_callbacks ? UINT64_MAX : 0);
  for (int round = 0;
       round < MAX_ROUNDS && lightest_ns < suspects->weight_ns && !jury_wins_outright(jury, which_function); round++)
    lightest_ns = vote_for_candidates(jury, suspects, lightest_ns + 1);
  jury_settle(jury, which_function);
  for (Voter *voter = jury->voters; voter < jury->voters + jury->count; voter++)
    *voter = voter_for(voter->sample, voter->culprit_index);
}
