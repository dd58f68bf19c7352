#include "model/habits.h"

#include "model/identity.h"

// A function is minor when, over so many blocks, it has less than this share: of the other samples of a block, or of
// all of them while it seldom has a block to itself.
enum { LEAST_BLOCKS = 3 };
static const double MINOR_SHARE = 0.42;

typedef struct {
  uint64_t key;
  uint64_t blocks;
  uint64_t blamed_blocks;
  uint64_t whole_blocks;
  double presence;  // its share of each block's samples, summed
  double agreement; // the same, times its share of the block's other samples
  // A running majority vote on who is blamed for its blocks when it is not.
  const Attribution *usual;
  uint64_t usual_lead;
} Habit;

GHashTable *habits_new(void) {
  return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

// A function has one habit among many callbacks, and another elsewhere.
static uint64_t habit_key(uint64_t function, const Attribution *blame) {
  return function + (blame->cause == CAUSE_MANY_CALLBACKS);
}

static void vote(Habit *habit, const Attribution *blame) {
  if (!habit->usual_lead)
    habit->usual = blame;
  if (function_key(habit->usual->culprit) == function_key(blame->culprit))
    habit->usual_lead++;
  else
    habit->usual_lead--;
}

void habits_learn(GHashTable *habits, const Suspects *suspects, const Attribution *blame) {
  double samples = (double)suspects->samples * suspects->worth;
  for (uint32_t i = 0; samples > 1.5 && i < suspects->suspect_count; i++) {
    const Suspect *suspect = &suspects->suspects[i];
    Habit *habit = keyed_entry(habits, habit_key(suspect->key, blame), sizeof *habit);
    double share = (double)suspect->samples / (double)suspects->samples;
    habit->blocks++;
    habit->blamed_blocks += suspect->key == function_key(blame->culprit);
    habit->whole_blocks += suspect->samples == suspects->samples;
    habit->presence += share;
    habit->agreement += share * (share * samples - 1) / (samples - 1);
    if (!is_most(suspect->weight_ns, suspects->weight_ns) && suspect->key != function_key(blame->culprit))
      vote(habit, blame);
  }
}

// NULL unless the function is minor.
static const Habit *minor_habit(GHashTable *habits, const Frame *frame, const Attribution *blame) {
  uint64_t key = habit_key(function_key(frame), blame);
  const Habit *habit = g_hash_table_lookup(habits, &key);
  if (!habit || habit->blocks < LEAST_BLOCKS)
    return NULL;
  bool is_small =
      habit->presence < MINOR_SHARE * (double)habit->blocks && 2 * habit->whole_blocks <= habit->blamed_blocks;
  return is_small || habit->agreement < MINOR_SHARE * habit->presence ? habit : NULL;
}

// The innermost caller of the culprit that is not minor, or -1.
static int major_caller_index(GHashTable *habits, const Attribution *blame) {
  bool is_outside = false;
  for (uint32_t i = 0; i < blame->stack->depth; i++) {
    const Frame *frame = blame->stack->frames[i];
    if (is_outside && frame_tier(frame) == frame_tier(blame->culprit) && !minor_habit(habits, frame, blame))
      return (int)i;
    is_outside |= frame == blame->culprit;
  }
  return -1;
}

void habits_correct(GHashTable *habits, Attribution *blame) {
  const Habit *habit = blame->tentative ? minor_habit(habits, blame->culprit, blame) : NULL;
  if (!habit)
    return;
  const Attribution *usual = habit->usual && !minor_habit(habits, habit->usual->culprit, blame) ? habit->usual : NULL;
  int caller = major_caller_index(habits, blame);
  if (blame->cause == CAUSE_MANY_CALLBACKS)
    *blame = usual ? *usual : (Attribution){.cause = CAUSE_MANY_CALLBACKS};
  else if (caller >= 0 && usual && stack_has_function(usual->stack, blame->stack->frames[caller]))
    *blame = *usual;
  else if (caller >= 0)
    attribution_move_to(blame, (uint32_t)caller);
}
