#include "model/habits.h"

#include "model/identity.h"

// A function is minor when, over so many blocks, it has less than this share of the other samples.
enum { LEAST_BLOCKS = 3 };
static const double MINOR_SHARE = 0.42;

typedef struct {
  uint64_t key;
  uint64_t blocks;
  double presence;  // its share of each block's samples, summed
  double agreement; // the same, times its share of the block's other samples
} Habit;

GHashTable *habits_new(void) {
  return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void habits_learn(GHashTable *habits, const Suspects *suspects, bool many_callbacks) {
  for (uint32_t i = 0; suspects->samples > 1 && i < suspects->suspect_count; i++) {
    uint64_t key = suspects->suspects[i].key + many_callbacks;
    Habit *habit = g_hash_table_lookup(habits, &key);
    if (!habit) {
      habit = g_new0(Habit, 1);
      habit->key = key;
      g_hash_table_add(habits, habit);
    }
    double samples = (double)suspects->suspects[i].samples;
    double share = samples / (double)suspects->samples;
    habit->blocks++;
    habit->presence += share;
    habit->agreement += share * (samples - 1) / (double)(suspects->samples - 1);
  }
}

static bool is_minor(GHashTable *habits, const Frame *frame, bool many_callbacks) {
  uint64_t key = function_key(frame) + many_callbacks;
  const Habit *habit = g_hash_table_lookup(habits, &key);
  return habit && habit->blocks >= LEAST_BLOCKS && habit->agreement < MINOR_SHARE * habit->presence;
}

void habits_correct(GHashTable *habits, Attribution *blame) {
  bool many_callbacks = blame->cause == CAUSE_MANY_CALLBACKS;
  if (!blame->tentative || !is_minor(habits, blame->culprit, many_callbacks))
    return;
  if (many_callbacks) {
    blame->culprit = NULL;
    return;
  }
  bool is_outside = false;
  for (uint32_t i = 0; i < blame->stack->depth; i++) {
    const Frame *frame = blame->stack->frames[i];
    if (is_outside && frame_tier(frame) == frame_tier(blame->culprit) && !is_minor(habits, frame, false)) {
      attribution_move_to(blame, i);
      return;
    }
    is_outside |= frame == blame->culprit;
  }
}
