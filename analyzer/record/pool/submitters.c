#include "record/pool/submitters.h"

struct Submitters {
  SharedPool *shared;
  GHashTable *stacks; // signature -> Stack
  GHashTable *lines;  // the innermost Frame of the user's -> the first Stack that had it
};

static GHashTable *new_stack_table(void) {
  return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_unref);
}

Submitters *submitters_new(void) {
  return g_memdup2(&(Submitters){NULL, new_stack_table(), new_stack_table()}, sizeof(Submitters));
}

void submitters_attach(Submitters *submitters, SharedPool *shared) {
  submitters->shared = shared;
}

void submitters_free(Submitters *submitters) {
  g_hash_table_unref(submitters->stacks);
  g_hash_table_unref(submitters->lines);
  g_free(submitters);
}

const Stack *submitters_find(const Submitters *submitters, uint32_t signature) {
  return g_hash_table_lookup(submitters->stacks, GUINT_TO_POINTER(signature));
}

bool submitters_awaits(const Submitters *submitters, uint32_t signature) {
  return signature != NO_SIGNATURE && submitters->shared->sampled[signature % SIGNATURE_COUNT] == signature &&
         !submitters_find(submitters, signature);
}

static void forget_most(Submitters *submitters) {
  SharedPool *shared = submitters->shared;
  GHashTable *kept = new_stack_table();
  for (const SharedWorker *worker = shared->workers; worker < shared->workers + MAX_WORKERS; worker++) {
    uint32_t signature = worker->signature;
    if (worker->start_ns)
      g_hash_table_insert(kept, GUINT_TO_POINTER(signature), (void *)stack_ref(submitters_find(submitters, signature)));
  }
  g_hash_table_unref(submitters->stacks);
  submitters->stacks = kept;
  g_hash_table_remove_all(submitters->lines);
  for (size_t i = 0; i < SIGNATURE_COUNT; i++)
    shared->sampled[i] = NO_SIGNATURE;
}

// A signature changes with the callers, and whenever a compiler replaces one of them.
static const Stack *first_with_same_line(Submitters *submitters, const Stack *stack) {
  for (uint32_t i = 0; i < stack->depth; i++) {
    const Frame *frame = stack->frames[i];
    if (frame->origin != ORIGIN_USER)
      continue;
    if (!g_hash_table_contains(submitters->lines, frame))
      g_hash_table_insert(submitters->lines, (void *)frame, (void *)stack_ref(stack));
    return g_hash_table_lookup(submitters->lines, frame);
  }
  return stack;
}

void submitters_add(Submitters *submitters, uint32_t signature, const Stack *stack) {
  bool is_full = MAX(g_hash_table_size(submitters->stacks), g_hash_table_size(submitters->lines)) >= SIGNATURE_COUNT;
  if (signature == NO_SIGNATURE || !stack || !stack->depth || (is_full && !submitters->shared))
    return;
  if (is_full)
    forget_most(submitters);
  g_hash_table_insert(submitters->stacks, GUINT_TO_POINTER(signature),
                      (void *)stack_ref(first_with_same_line(submitters, stack)));
}
