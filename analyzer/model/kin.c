#include "model/kin.h"

#include "model/identity.h"

static const double CLOSE_SHARE = 0.38;
static const double WHOLE_SHARE = 0.95;

typedef struct Culprit {
  uint64_t key;
  const Attribution *blame; // of its first block
  uint64_t blocks;
  uint64_t whole_blocks; // those that it surely had to itself
  struct Culprit *head;  // leads to the head of its kin; NULL for the head
} Culprit;

typedef struct {
  uint64_t key;
  uint64_t runner_up;
  Culprit *blamed;
  uint64_t blocks;
} CloseCall;

struct Kin {
  GHashTable *culprits;
  GHashTable *close_calls;
};

Kin *kin_new(void) {
  Kin *kin = g_new(Kin, 1);
  kin->culprits = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  kin->close_calls = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  return kin;
}

void kin_free(Kin *kin) {
  g_hash_table_unref(kin->culprits);
  g_hash_table_unref(kin->close_calls);
  g_free(kin);
}

static bool is_own_code(const Attribution *blame) {
  return blame->culprit && blame->cause == CAUSE_CPU && !blame->operation;
}

void kin_learn(Kin *kin, const Suspects *suspects, const Attribution *blame) {
  if (!is_own_code(blame))
    return;
  Culprit *culprit = keyed_entry(kin->culprits, function_key(blame->culprit), sizeof *culprit);
  if (!culprit->blocks++)
    culprit->blame = blame;
  uint64_t blamed_ns = suspects_find(suspects, blame->culprit)->weight_ns;
  for (const Suspect *suspect = suspects->suspects; suspect < suspects->suspects + suspects->suspect_count; suspect++) {
    double share = (double)suspect->weight_ns / (double)MAX(suspects->weight_ns, 1);
    if (suspect->key == culprit->key) {
      culprit->whole_blocks += share >= WHOLE_SHARE && !blame->tentative;
    } else if (share >= CLOSE_SHARE && suspect->weight_ns < blamed_ns) {
      CloseCall *call = keyed_entry(kin->close_calls, hash_number(culprit->key, suspect->key), sizeof *call);
      *call = (CloseCall){call->key, suspect->key, culprit, call->blocks + 1};
    }
  }
}

static Culprit *head_of(Culprit *culprit) {
  while (culprit->head)
    culprit = culprit->head;
  return culprit;
}

// Where the counts are equal the name decides, as the order of a table differs from run to run.
static bool outranks(const Culprit *one, const Culprit *other) {
  if (one->blocks != other->blocks)
    return one->blocks > other->blocks;
  return finding_key(one->blame, STAGE_RUNNING) > finding_key(other->blame, STAGE_RUNNING);
}

static void join(void *data, G_GNUC_UNUSED void *value, void *culprits) {
  const CloseCall *call = data;
  Culprit *runner_up = g_hash_table_lookup(culprits, &call->runner_up);
  if (!runner_up || 2 * call->blocks < call->blamed->blocks || 2 * runner_up->whole_blocks > runner_up->blocks ||
      !stack_has_function(runner_up->blame->stack, call->blamed->blame->culprit))
    return;
  Culprit *one = head_of(runner_up);
  Culprit *other = head_of(call->blamed);
  if (outranks(one, other))
    other->head = one;
  else if (one != other)
    one->head = other;
}

static void leave(void *culprit, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *unused) {
  ((Culprit *)culprit)->head = NULL;
}

void kin_settle(Kin *kin) {
  g_hash_table_foreach(kin->culprits, leave, NULL);
  g_hash_table_foreach(kin->close_calls, join, kin->culprits);
}

void kin_correct(const Kin *kin, Attribution *blame) {
  uint64_t key = is_own_code(blame) ? function_key(blame->culprit) : 0;
  Culprit *culprit = g_hash_table_lookup(kin->culprits, &key);
  if (culprit && culprit->head)
    *blame = *head_of(culprit)->blame;
}
