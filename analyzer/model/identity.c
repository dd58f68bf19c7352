#include "model/identity.h"

#include <string.h>

#include "recording/names.h"
#include "recording/order.h"

uint64_t hash_number(uint64_t hash, uint64_t number) {
  hash = (hash ^ number) * 0x9E3779B97F4A7C15ULL + 1;
  return hash ^ (hash >> 29);
}

static uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001B3ULL;
  return hash_number(hash, size + 1);
}

uint64_t hash_text(uint64_t hash, const char *text) {
  return text ? hash_bytes(hash, text, strlen(text)) : hash_number(hash, 0);
}

uint64_t text_key(const char *text) {
  if (!text)
    return 0;
  size_t left = strlen(text);
  uint64_t key = left, word = 0;
  for (; left >= sizeof word; left -= sizeof word, text += sizeof word) {
    memcpy(&word, text, sizeof word);
    key = hash_number(key, word);
  }
  for (word = 0; left--;)
    word = word << CHAR_BIT | (unsigned char)text[left];
  return hash_number(key, word);
}

uint64_t function_key(const Frame *frame) {
  uint64_t key = hash_number(frame->fingerprint, (uintptr_t)frame->function);
  key = hash_number(key, (uintptr_t)(frame->file ? frame->file : frame->module));
  return frame_is_stripped(frame) ? hash_number(key, frame->function_offset) : key;
}

bool stack_has_function(const Stack *stack, const Frame *frame) {
  for (uint32_t i = 0; i < stack->depth; i++)
    if (function_key(stack->frames[i]) == function_key(frame))
      return true;
  return false;
}

void *keyed_entry(GHashTable *table, uint64_t key, size_t size) {
  uint64_t *entry = g_hash_table_lookup(table, &key);
  if (!entry) {
    entry = g_malloc0(size);
    *entry = key;
    g_hash_table_add(table, entry);
  }
  return entry;
}

// Leaves out what a compiler adds to a name: GCC's clones ("parse.isra.0") and Rust's hash ("::h0123456789abcdef").
static uint64_t hash_function(uint64_t hash, const Frame *frame) {
  static const char *const CLONE_MARKS[] = {" [clone ", ".isra",     ".part.", ".constprop",
                                            ".cold",    ".lto_priv", ".llvm."};
  enum { RUST_HASH_LENGTH = 19 };
  const char *name = frame->function;
  if (!name || frame->language != LANGUAGE_NATIVE)
    return hash_text(hash, name);
  size_t length = strlen(name);
  for (size_t i = 0; i < G_N_ELEMENTS(CLONE_MARKS); i++) {
    const char *mark = g_strstr_len(name, (gssize)length, CLONE_MARKS[i]);
    length = mark ? (size_t)(mark - name) : length;
  }
  if (length > RUST_HASH_LENGTH && g_str_has_prefix(name + length - RUST_HASH_LENGTH, "::h") &&
      strspn(name + length - RUST_HASH_LENGTH + 3, "0123456789abcdef") >= RUST_HASH_LENGTH - 3)
    length -= RUST_HASH_LENGTH;
  return hash_bytes(hash, name, length);
}

static uint64_t hash_culprit(uint64_t hash, const Attribution *blame) {
  const Frame *culprit = blame->culprit;
  if (frame_is_stripped(culprit) && blame->under && blame->under->origin == ORIGIN_USER)
    return hash_function(hash_text(hash, "under"), blame->under);
  if (frame_is_stripped(culprit))
    return hash_number(hash_text(hash, culprit->module), culprit->function_offset);
  hash = hash_number(hash_function(hash, culprit), culprit->fingerprint);
  // A native function's file is known only where there is debug information.
  if (culprit->language == LANGUAGE_NATIVE || !culprit->file)
    return hash;
  const char *slash = strrchr(culprit->file, '/');
  return hash_text(hash, slash ? slash + 1 : culprit->file);
}

// These say what the finding is, and take the place of an operation.
static bool describes_whole_block(Cause cause) {
  return cause == CAUSE_GC || cause == CAUSE_MANY_CALLBACKS || cause == CAUSE_CPU_STARVED || cause == CAUSE_STOPPED;
}

uint64_t finding_key(const Attribution *blame, Stage stage) {
  uint64_t key = hash_text(0, STAGE_NAMES[stage]);
  key = hash_text(key, describes_whole_block(blame->cause) ? CAUSE_NAMES[blame->cause] : blame->operation);
  return blame->culprit ? hash_culprit(key, blame) : key;
}

int namesake_order(const Frame *left, const Frame *right) {
  if (frame_is_stripped(left) && frame_is_stripped(right))
    return ORDER(left->function_offset, right->function_offset);
  return g_strcmp0(left->file, right->file);
}

uint64_t namesake_key(uint64_t key, const Frame *culprit, const Frame *first) {
  if (frame_is_stripped(culprit) || !culprit->file)
    return hash_number(key, culprit->function_offset);
  const char *own_part = culprit->file;
  for (size_t i = 0; first->file && culprit->file[i] && culprit->file[i] == first->file[i]; i++)
    if (culprit->file[i] == '/')
      own_part = culprit->file + i + 1;
  return hash_text(key, own_part);
}

uint32_t block_class(const BlockRecord *block, uint64_t threshold_ns) {
  Attribution blame = block_attribute(block, threshold_ns);
  return (uint32_t)hash_number(finding_key(&blame, block->stage), blame.culprit ? function_key(blame.culprit) : 0);
}
