#include "model/gate_rules.h"

#include <string.h>

#include "model/jury.h"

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

uint32_t rule_fingerprint_of(const Frame *frame) {
  return frame_is_stripped(frame) ? (uint32_t)frame->function_offset : frame->fingerprint;
}

static bool matches_file(const char *pattern, const Frame *frame) {
  pattern += g_str_has_prefix(pattern, "./") ? 2 : 0;
  g_autofree char *as_folder = g_build_filename(pattern, "*", NULL);
  return matches_tail(pattern, frame->file, "/") || matches_tail(as_folder, frame->file, "/") ||
         matches(pattern, frame->module);
}

// The index of the innermost frame that matches, or -1.
static int find_frame(const AllowRule *rule, const Stack *stack) {
  for (uint32_t i = 0; stack && i < stack->depth; i++) {
    const Frame *frame = stack->frames[i];
    if ((!rule->function || matches_name(rule->function, frame->function)) &&
        (!rule->file || matches_file(rule->file, frame)) &&
        (!rule->fingerprint || rule->fingerprint == rule_fingerprint_of(frame)))
      return (int)i;
  }
  return -1;
}

static bool has_call(const char *pattern, const Sample *sample) {
  if (matches_name(pattern, sample->operation) || matches_name(pattern, sample->call))
    return true;
  for (uint32_t i = 0; sample->stack && i < sample->stack->depth; i++)
    if (sample->stack->frames[i]->origin != ORIGIN_USER && matches_name(pattern, sample->stack->frames[i]->function))
      return true;
  return false;
}

// A frame of a library or the runtime does not stand for the user's code that runs under it, and one of the runtime,
// which all code shares, not for any that calls it either.
static RuleMatch match_callee(const AllowRule *rule, const Sample *sample, uint32_t index) {
  const Stack *stack = sample->stack;
  if (stack->frames[index]->origin == ORIGIN_RUNTIME)
    return (RuleMatch){.matches = stack_culprit(stack)->origin == ORIGIN_RUNTIME};
  const Frame *callee = NULL;
  for (uint32_t i = 0; i < index; i++) {
    if (frame_tier(stack->frames[i]) < frame_tier(stack->frames[index]))
      return (RuleMatch){0};
    callee = frame_tier(stack->frames[i]) == frame_tier(stack->frames[index]) ? stack->frames[i] : callee;
  }
  if (callee)
    return (RuleMatch){true, function_key(callee)};
  Voter voter = voter_for(sample, index);
  const char *operation = rule->call ? NULL : voter_callee(&voter);
  return (RuleMatch){true, operation ? hash_text(0, operation) : 0};
}

RuleMatch rule_match_code(const AllowRule *rule, const Sample *sample) {
  if (rule->pool || (rule->call && !has_call(rule->call, sample)))
    return (RuleMatch){0};
  if (!rule->function && !rule->file && !rule->fingerprint)
    return (RuleMatch){.matches = true};
  int index = find_frame(rule, sample->stack);
  if (index < 0 || !rule->callee_ceiling_ns)
    return (RuleMatch){.matches = index >= 0};
  return match_callee(rule, sample, (uint32_t)index);
}

bool rule_matches_cause(const AllowRule *rule, const Sample *sample, const BlockRecord *block) {
  return !rule->cause || rule->cause == sample->cause || (rule->cause == CAUSE_MANY_CALLBACKS && block->many_callbacks);
}

bool rule_matches_blame(const AllowRule *rule, const Attribution *blame) {
  Sample sample = {.stack = blame->stack, .operation = blame->operation, .call = blame->call};
  RuleMatch match = rule_match_code(rule, &sample);
  return (!rule->cause || rule->cause == blame->cause) && match.matches && !match.callee;
}

bool rule_matches_jobs(const AllowRule *rule, const Pool *pool, const JobGroup *jobs) {
  return rule->pool && matches(rule->pool, pool->kind) && (!rule->call || matches_name(rule->call, jobs->kind)) &&
         (!(rule->function || rule->file || rule->fingerprint) || find_frame(rule, jobs->submitter) >= 0);
}
