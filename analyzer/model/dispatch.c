#include "model/dispatch.h"

static const char *const DISPATCHERS[] = {"uv_run",
                                          "event_base_loop",
                                          "event_base_dispatch",
                                          "ev_run",
                                          "ev_invoke_pending",
                                          "g_main_loop_run",
                                          "g_main_context_iteration",
                                          "g_main_context_dispatch",
                                          "sd_event_loop",
                                          "sd_event_run",
                                          NULL};

static bool dispatches(const Frame *frame) {
  return frame->language == LANGUAGE_NATIVE && frame->function && g_strv_contains(DISPATCHERS, frame->function);
}

// Such as gunicorn's: all that it does is call a package, which has the loop.
static bool is_launcher(const Stack *stack, uint32_t index) {
  const Frame *frame = stack->frames[index];
  if (frame->language != LANGUAGE_PYTHON || g_strcmp0(frame->function, "<module>"))
    return false;
  for (uint32_t i = index + 1; i < stack->depth; i++)
    if (stack->frames[i]->language == LANGUAGE_PYTHON && stack->frames[i]->origin != ORIGIN_RUNTIME)
      return false;
  return true;
}

bool frame_is_outside_dispatch(const Stack *stack, uint32_t index) {
  if (stack->frames[index]->language != LANGUAGE_NATIVE)
    return is_launcher(stack, index);
  for (uint32_t i = 0; i < index; i++)
    if (stack->frames[i]->origin == ORIGIN_DEPENDENCY && dispatches(stack->frames[i]))
      return true;
  return false;
}

bool blame_lost_its_callback(const Attribution *blame) {
  if (!blame->stack || !blame->dependency || !dispatches(blame->dependency) || blame->cause == CAUSE_MANY_CALLBACKS)
    return false;
  // Computing in the loop's library may be its own.
  for (uint32_t i = 0; blame->cause == CAUSE_CPU && i < blame->stack->depth; i++)
    if (blame->stack->frames[i]->origin != ORIGIN_RUNTIME)
      return blame->stack->frames[i]->module != blame->dependency->module;
  return true;
}
