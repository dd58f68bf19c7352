#include "model/gate_matcher.h"

#include <string.h>

struct Matcher {
  const GArray *rules;
  GHashTable *known; // Matches by Key
};

// Its members are interned.
typedef struct {
  const Stack *stack;
  const char *operation;
  const char *call;
} Key;

static guint key_hash(const void *key) {
  return g_direct_hash(((const Key *)key)->stack) ^ g_direct_hash(((const Key *)key)->call);
}

static gboolean key_equal(const void *one, const void *other) {
  return !memcmp(one, other, sizeof(Key));
}

static void key_free(void *key) {
  stack_unref(((Key *)key)->stack);
  g_free(key);
}

Matcher *matcher_new(const GArray *rules) {
  Matcher matcher = {rules, g_hash_table_new_full(key_hash, key_equal, key_free, g_free)};
  return g_memdup2(&matcher, sizeof matcher);
}

void matcher_free(Matcher *matcher) {
  g_hash_table_unref(matcher->known);
  g_free(matcher);
}

static bool is_blind(const Stack *stack) {
  for (uint32_t i = 0; stack && i < stack->depth; i++)
    if (stack->frames[i]->origin != ORIGIN_RUNTIME)
      return false;
  return true;
}

const Matches *matcher_match(Matcher *matcher, const Sample *sample) {
  Key key = {sample->stack, g_intern_string(sample->operation), g_intern_string(sample->call)};
  Matches *matches = g_hash_table_lookup(matcher->known, &key);
  if (matches)
    return matches;
  matches = g_malloc(sizeof *matches + matcher->rules->len * sizeof *matches->rules);
  matches->runner = runner_in(sample->stack);
  matches->errand = runner_errand(sample->stack);
  matches->is_blind = is_blind(sample->stack);
  for (guint i = 0; i < matcher->rules->len; i++)
    matches->rules[i] = rule_match_code(&g_array_index(matcher->rules, AllowRule, i), sample);
  stack_ref(key.stack);
  g_hash_table_insert(matcher->known, g_memdup2(&key, sizeof key), matches);
  return matches;
}
