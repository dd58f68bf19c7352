#include "reports/outline.h"

#include <string.h>

#include "reports/profile.h"
#include "reports/wording.h"

static guint label_hash(const void *key) {
  const OutlineLabel *label = key;
  return g_str_hash(label->name) * 31 + g_str_hash(label->place);
}

static gboolean label_equal(const void *first, const void *second) {
  const OutlineLabel *a = first, *b = second;
  return a->origin == b->origin && strcmp(a->name, b->name) == 0 && strcmp(a->place, b->place) == 0;
}

static void label_free(void *data) {
  OutlineLabel *label = data;
  g_free(label->name);
  g_free(label->place);
  g_free(label);
}

static guint node_hash(const void *key) {
  const OutlineNode *node = key;
  return node->parent->id * 65599 + node->label->id;
}

static gboolean node_equal(const void *first, const void *second) {
  const OutlineNode *a = first, *b = second;
  return a->parent == b->parent && a->label == b->label;
}

Outline *outline_new(void) {
  Outline *outline = g_new(Outline, 1);
  *outline = (Outline){
      .labels = g_ptr_array_new_with_free_func(label_free),
      .nodes = g_ptr_array_new_with_free_func(g_free),
      .label_set = g_hash_table_new(label_hash, label_equal),
      .node_set = g_hash_table_new(node_hash, node_equal),
      .label_of_frame = g_hash_table_new(NULL, NULL),
      .node_of_stack = g_hash_table_new(NULL, NULL),
  };
  g_ptr_array_add(outline->nodes, g_new0(OutlineNode, 1));
  return outline;
}

void outline_free(Outline *outline) {
  g_hash_table_unref(outline->label_set);
  g_hash_table_unref(outline->node_set);
  g_hash_table_unref(outline->label_of_frame);
  g_hash_table_unref(outline->node_of_stack);
  g_ptr_array_unref(outline->labels);
  g_ptr_array_unref(outline->nodes);
  g_free(outline);
}

static const OutlineLabel *label_of_text(Outline *outline, const char *name, const char *place, Origin origin) {
  OutlineLabel key = {outline->labels->len, (char *)name, (char *)place, origin};
  OutlineLabel *label = g_hash_table_lookup(outline->label_set, &key);
  if (!label) {
    label = g_new(OutlineLabel, 1);
    *label = (OutlineLabel){key.id, g_strdup(name), g_strdup(place), origin};
    g_hash_table_add(outline->label_set, label);
    g_ptr_array_add(outline->labels, label);
  }
  return label;
}

const OutlineLabel *outline_label(Outline *outline, const Frame *frame, const char *directory) {
  const OutlineLabel *label = g_hash_table_lookup(outline->label_of_frame, frame);
  if (!label) {
    g_autofree char *name = frame_name(frame);
    g_autofree char *place = frame_place(frame, directory);
    label = label_of_text(outline, name, place, frame->origin);
    g_hash_table_insert(outline->label_of_frame, (void *)frame, (void *)label);
  }
  return label;
}

static const OutlineNode *child_of(Outline *outline, const OutlineNode *parent, const OutlineLabel *label) {
  OutlineNode key = {outline->nodes->len, parent->depth + 1, parent, label};
  OutlineNode *node = g_hash_table_lookup(outline->node_set, &key);
  if (!node) {
    node = g_memdup2(&key, sizeof key);
    g_hash_table_add(outline->node_set, node);
    g_ptr_array_add(outline->nodes, node);
  }
  return node;
}

static const OutlineNode *node_of_stack(Outline *outline, const Stack *stack, const char *directory) {
  const OutlineNode *node = g_hash_table_lookup(outline->node_of_stack, stack);
  if (node)
    return node;
  node = outline->nodes->pdata[0];
  for (uint32_t i = stack ? stack->depth : 0; i--;)
    if (stack->frames[i]->origin != ORIGIN_RUNTIME)
      node = child_of(outline, node, outline_label(outline, stack->frames[i], directory));
  g_hash_table_insert(outline->node_of_stack, (void *)stack, (void *)node);
  return node;
}

// The function of the runtime that the program called, or the innermost one where the program is not on the stack.
// A native frame under a script's is a part of the interpreter, which the script did not call.
static const Frame *runtime_entry(const Stack *stack) {
  for (uint32_t i = 0; i < stack->depth; i++)
    if (stack->frames[i]->origin != ORIGIN_RUNTIME)
      return i && stack->frames[i - 1]->language == stack->frames[i]->language ? stack->frames[i - 1] : NULL;
  return stack_culprit(stack) ?: stack->frames[0];
}

const OutlineNode *outline_add(Outline *outline, const Block *block, const Sample *sample) {
  const char *directory = block->loop->process->run->header.directory;
  const OutlineNode *node = node_of_stack(outline, sample->stack, directory);
  const Frame *remark = sample_remark(block, sample);
  const char *doing = sample->operation ?: sample->cause == CAUSE_GC ? NULL : sample->call;
  if (doing && !(node->label && strcmp(node->label->name, doing) == 0))
    node = child_of(outline, node, label_of_text(outline, doing, "", ORIGIN_RUNTIME));
  const Frame *last = remark ?: doing ? NULL : runtime_entry(sample->stack);
  return last ? child_of(outline, node, outline_label(outline, last, directory)) : node;
}

const OutlineNode *outline_common_ancestor(const OutlineNode *first, const OutlineNode *second) {
  while (first != second) {
    if (first->depth > second->depth)
      first = first->parent;
    else
      second = second->parent;
  }
  return first;
}
