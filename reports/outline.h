// The tree of the samples' stacks, cut down to what the user can act on: the frames of the program and its
// dependencies, then the one thing that the runtime was doing for them. The trace and the flame graph draw it.
#pragma once

#include "model/report.h"

typedef struct {
  uint32_t id; // its index in Outline.labels
  char *name;
  char *place; // may be ""
  Origin origin;
} OutlineLabel;

typedef struct OutlineNode {
  uint32_t id; // its index in Outline.nodes, which is greater than its parent's
  uint32_t depth;
  const struct OutlineNode *parent;
  const OutlineLabel *label;
} OutlineNode;

typedef struct {
  GPtrArray *labels;
  GPtrArray *nodes; // the first is the root, which has no label

  GHashTable *label_set;
  GHashTable *node_set;
  GHashTable *label_of_frame;
  GHashTable *node_of_stack;
} Outline;

Outline *outline_new(void);
void outline_free(Outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

// Returns the sample's innermost node, which is never the root.
const OutlineNode *outline_add(Outline *outline, const Block *block, const Sample *sample);

// Adds the label alone. `directory` is for frame_place.
const OutlineLabel *outline_label(Outline *outline, const Frame *frame, const char *directory);

const OutlineNode *outline_common_ancestor(const OutlineNode *first, const OutlineNode *second);
