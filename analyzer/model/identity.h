// When two frames are one function, and two blocks one finding.
#pragma once

#include "model/attribution.h"

// The same in every version of loopspy, as findings' ids rest on it. NULL differs from "".
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_number(uint64_t hash, uint64_t number);

// Quicker, and holds only within this process. NULL gives 0.
uint64_t text_key(const char *text);

static inline bool frame_has_name(const Frame *frame) {
  return frame->function && *frame->function;
}

static inline bool frame_is_stripped(const Frame *frame) {
  return frame->language == LANGUAGE_NATIVE && !frame_has_name(frame);
}

// Shared by all lines of a function. Holds only within this process.
uint64_t function_key(const Frame *frame);
bool stack_has_function(const Stack *stack, const Frame *frame);

// Finds the entry in a set of structs that start with such a key, or adds one that is otherwise zero.
void *keyed_entry(GHashTable *table, uint64_t key, size_t size);

// Holds across runs, machines, checkouts in other folders, rebuilds and moved lines. So it knows a file only by its
// base name, and two culprits may share it: namesake_order tells them apart.
uint64_t finding_key(const Attribution *blame, Stage stage);
int namesake_order(const Frame *left, const Frame *right);
// The key for a culprit that comes after `first` in that order.
uint64_t namesake_key(uint64_t key, const Frame *culprit, const Frame *first);
