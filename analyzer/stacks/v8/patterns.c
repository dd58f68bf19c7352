#include "stacks/v8/patterns.h"

#include <fnmatch.h>
#include <string.h>

// Most frames differ from most patterns at once.
static bool text_matches(const char *pattern, const char *text) {
  size_t plain = strcspn(pattern, "*?[\\");
  return strncmp(pattern, text, plain) == 0 && fnmatch(pattern + plain, text + plain, 0) == 0;
}

bool frame_is_program(const Frame *frame) {
  return frame->language == LANGUAGE_JAVASCRIPT && frame->origin != ORIGIN_RUNTIME;
}

const char *frame_bare_name(const Frame *frame) {
  const char *dot = strrchr(frame->function, '.');
  return dot ? dot + 1 : frame->function;
}

bool frame_matches(const Frame *frame, const FramePattern *pattern) {
  if (!frame->function || frame_is_program(frame) || (frame->language == LANGUAGE_NATIVE) != (pattern->file == NATIVE))
    return false;
  if (pattern->file == NATIVE)
    return text_matches(pattern->function, frame->function);
  return text_matches(pattern->file, frame->file ? frame->file : BUILTIN) &&
         (text_matches(pattern->function, frame->function) || text_matches(pattern->function, frame_bare_name(frame)));
}

bool frame_matches_any(const Frame *frame, const FramePattern *patterns, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (frame_matches(frame, &patterns[i]))
      return true;
  return false;
}

bool stack_matches(const Stack *stack, uint32_t first, const FramePattern *patterns, size_t count) {
  for (uint32_t i = first; i < stack->depth; i++)
    if (frame_matches_any(stack->frames[i], patterns, count))
      return true;
  return false;
}
