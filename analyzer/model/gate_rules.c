#include "model/gate_rules.h"

#include <string.h>

static bool matches(const char *pattern, const char *text) {
  return text && (strpbrk(pattern, "*?") ? g_pattern_match_simple(pattern, text) : !strcmp(pattern, text));
}

// Whether the pattern matches the text, or what follows one of the separators in it.
static bool matches_tail(const char *pattern, const char *text, const char *separators) {
  while (text && !matches(pattern, text)) {
    text = strpbrk(text, separators);
    text += text != NULL;
  }
  return text;
}

static bool matches_name(const char *pattern, const char *name) {
  if (!name)
    return false;
  g_autofree char *without_parameters = g_strndup(name, strcspn(name, "("));
  return matches(pattern, name) || matches_tail(pattern, without_parameters, ".:");
}

static bool matches_file(const char *pattern, const Frame *frame) {
  pattern += g_str_has_prefix(pattern, "./") ? 2 : 0;
  g_autofree char *as_folder = g_build_filename(pattern, "*", NULL);
  return matches_tail(pattern, frame->file, "/") || matches_tail(as_folder, frame->file, "/") ||
         matches(pattern, frame->module);
}

static bool has_frame(const AllowRule *rule, const Stack *stack) {
  for (uint32_t i = 0; stack && i < stack->depth; i++) {
    const Frame *frame = stack->frames[i];
    if ((!rule->function || matches_name(rule->function, frame->function)) &&
        (!rule->file || matches_file(rule->file, frame)) &&
        (!rule->fingerprint || rule->fingerprint == frame->fingerprint))
      return true;
  }
  return false;
}

static bool has_call(const char *pattern, const Sample *sample) {
  if (matches_name(pattern, sample->operation) || matches_name(pattern, sample->call))
    return true;
  for (uint32_t i = 0; sample->stack && i < sample->stack->depth; i++)
    if (sample->stack->frames[i]->origin != ORIGIN_USER && matches_name(pattern, sample->stack->frames[i]->function))
      return true;
  return false;
}

bool rule_matches_code(const AllowRule *rule, const Sample *sample) {
  return (!rule->call || has_call(rule->call, sample)) &&
         (!(rule->function || rule->file || rule->fingerprint) || has_frame(rule, sample->stack));
}

bool rule_matches_cause(const AllowRule *rule, const Sample *sample, const BlockRecord *block) {
  return !rule->cause || rule->cause == sample->cause || (rule->cause == CAUSE_MANY_CALLBACKS && block->many_callbacks);
}

bool rule_matches_blame(const AllowRule *rule, const Attribution *blame) {
  Sample sample = {.stack = blame->stack, .operation = blame->operation, .call = blame->call};
  return (!rule->cause || rule->cause == blame->cause) && rule_matches_code(rule, &sample);
}
