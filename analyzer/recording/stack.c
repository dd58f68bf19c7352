#include "recording/stack.h"

#include <string.h>

// Guards both tables.
G_LOCK_DEFINE_STATIC(tables);
static GHashTable *frame_table;
static GHashTable *stack_table; // stack -> its count of references

const char *text_intern(const char *text) {
  if (!text || g_utf8_validate(text, -1, NULL))
    return g_intern_string(text);
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return g_intern_string(valid);
}

static guint hash_words(const void *bytes, size_t size) {
  uint64_t hash = size;
  for (size_t at = 0; at < size; at += sizeof hash) {
    uint64_t word;
    memcpy(&word, (const char *)bytes + at, sizeof word);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    hash ^= hash >> 32;
  }
  return (guint)hash;
}

static guint frame_hash(const void *frame) {
  return hash_words(frame, offsetof(Frame, language));
}

static gboolean frame_equal(const void *left, const void *right) {
  return !memcmp(left, right, offsetof(Frame, inlined) + sizeof(bool));
}

static const Frame *look_up_frame(const Frame *frame, bool adds) {
  Frame key = *frame;
  key.function = text_intern(frame->function);
  key.file = text_intern(frame->file);
  key.module = text_intern(frame->module);
  key.build_id = text_intern(frame->build_id);
  G_LOCK(tables);
  if (!frame_table)
    frame_table = g_hash_table_new(frame_hash, frame_equal);
  Frame *found = g_hash_table_lookup(frame_table, &key);
  if (!found && adds) {
    found = g_memdup2(&key, sizeof key);
    g_hash_table_add(frame_table, found);
  }
  G_UNLOCK(tables);
  return found;
}

const Frame *frame_intern(const Frame *frame) {
  return look_up_frame(frame, true);
}

const Frame *frame_find(const Frame *frame) {
  return look_up_frame(frame, false);
}

static guint stack_hash(const void *key) {
  const Stack *stack = key;
  return hash_words(stack->frames, stack->depth * sizeof(void *));
}

static gboolean stack_equal(const void *left_key, const void *right_key) {
  const Stack *left = left_key;
  const Stack *right = right_key;
  return left == right ||
         (left->depth == right->depth && !memcmp(left->frames, right->frames, left->depth * sizeof(void *)));
}

// Returns the table's own copy of the stack, or NULL once nothing refers to it.
static const Stack *count_reference(const Stack *stack, int change) {
  void *kept = (void *)stack;
  void *count = NULL;
  G_LOCK(tables);
  if (!stack_table)
    stack_table = g_hash_table_new(stack_hash, stack_equal);
  void *found;
  if (g_hash_table_lookup_extended(stack_table, stack, &found, &count))
    kept = found;
  int references = GPOINTER_TO_INT(count) + change;
  if (references > 0)
    g_hash_table_insert(stack_table, kept, GINT_TO_POINTER(references));
  else
    g_hash_table_remove(stack_table, kept);
  G_UNLOCK(tables);
  return references > 0 ? kept : NULL;
}

const Stack *stack_intern(const Frame *const *frames, uint32_t depth) {
  Stack *stack = g_malloc(sizeof *stack + depth * sizeof(void *));
  stack->depth = depth;
  for (uint32_t i = 0; i < depth; i++)
    stack->frames[i] = frames[i];
  const Stack *kept = count_reference(stack, 1);
  if (kept != stack)
    g_free(stack);
  return kept;
}

const Stack *stack_ref(const Stack *stack) {
  return stack ? count_reference(stack, 1) : NULL;
}

void stack_unref(const Stack *stack) {
  if (stack && !count_reference(stack, -1))
    g_free((void *)stack);
}
