#include "record/scribe/shapes.h"

#include <string.h>

#include "common/text.h"

// Whole names.
static const char DISPATCHERS[] = "uv_run,event_base_loop,ev_run,g_main_context_dispatch,aeMain";
static const char EXITS[] = "exit,__run_exit_handlers,_dl_fini";
static const char LOOKUPS[] = "getaddrinfo,gethostbyname,gethostbyname2,gethostbyname_r,gethostbyname2_r,getnameinfo,"
                              "gethostbyaddr,gethostbyaddr_r,res_query,res_search,res_nquery,res_nsearch";
// Parts of names.
static const char *const WORKERS[] = {"multi_thread::worker::", "thread_pool::worker::", "asio::detail::scheduler::run",
                                      "asio::detail::scheduler::do_run_one", NULL};
static const char *const TASKS[] = {"task::harness::poll_future",
                                    "task::harness::Harness<T,S>::poll",
                                    "task::raw::poll",
                                    "task::raw::RawTask::poll",
                                    "scheduler_operation::complete",
                                    "::do_complete",
                                    NULL};
static const char *const SCHEDULERS[] = {"tokio::", "asio::", "std::", "core::", "parking_lot", NULL};
static const char *const STEPS_ASIDE[] = {"block_in_place", NULL};
// Words of names: run_forever, serve_clients; event_base_loop, uv_run, aeMain; but not loop_wait or
// epoll_reactor::poll.
static const char FIRST_LOOP_WORDS[] = "run,serve";
static const char LAST_LOOP_WORDS[] = "loop,mainloop,run,main,cycle,reactor";
static const char WAIT_WORDS[] = "poll,epoll,wait,select";

static bool has_part(const Frame *frame, const char *const *parts) {
  for (; frame->function && *parts; parts++)
    if (strstr(frame->function, *parts))
      return true;
  return false;
}

// Returns the index of the innermost such frame, or the stack's depth.
static uint32_t find_part(const Stack *stack, const char *const *parts) {
  uint32_t i = 0;
  while (i < stack->depth && !has_part(stack->frames[i], parts))
    i++;
  return i;
}

static const char *find_native(const Stack *stack, const char *names) {
  for (uint32_t i = 0; i < stack->depth; i++) {
    const Frame *frame = stack->frames[i];
    if (frame->language == LANGUAGE_NATIVE && frame->function && text_is_listed(frame->function, names))
      return frame->function;
  }
  return NULL;
}

bool shapes_is_worker(const Stack *stack) {
  return find_part(stack, WORKERS) < stack->depth;
}

bool shapes_is_dispatched(const Stack *stack) {
  return find_native(stack, DISPATCHERS) || shapes_is_worker(stack) || find_part(stack, TASKS) < stack->depth;
}

const Frame *shapes_find_dispatch(const Stack *stack) {
  const Frame *caller = NULL;
  for (uint32_t i = stack->depth; i-- > 0;) {
    const Frame *frame = stack->frames[i];
    if (caller && frame->module != caller->module)
      return frame->origin == ORIGIN_RUNTIME ? NULL : caller;
    if (caller ||
        (frame->origin == ORIGIN_DEPENDENCY && frame->function && text_is_listed(frame->function, DISPATCHERS)))
      caller = frame;
  }
  return NULL;
}

bool shapes_has_stepped_aside(const Stack *stack) {
  return find_part(stack, STEPS_ASIDE) < stack->depth;
}

bool shapes_is_exiting(const Stack *stack) {
  return find_native(stack, EXITS);
}

const char *shapes_lookup(const Stack *stack) {
  return find_native(stack, LOOKUPS);
}

// Splits snake_case and camelCase alike.
static bool runs_a_loop(const char *name) {
  bool begins_so = false;
  bool ends_so = false;
  const char *own_name = name ? g_strrstr(name, "::") ?: name : "";
  for (const char *at = name ?: ""; *at;) {
    char word[16] = "";
    size_t length = 0;
    for (; g_ascii_isalpha(at[length]) && !(length && g_ascii_isupper(at[length])); length++)
      if (length < sizeof word - 1)
        word[length] = g_ascii_tolower(at[length]);
    if (length && text_is_listed(word, WAIT_WORDS))
      return false;
    begins_so |= at == own_name + strspn(own_name, ":_") && text_is_listed(word, FIRST_LOOP_WORDS);
    ends_so = length ? text_is_listed(word, LAST_LOOP_WORDS) : ends_so;
    at += MAX(length, 1);
  }
  return begins_so || ends_so;
}

// The function that holds the loop, as against a wrapper of the wait, which returns before any callback runs. A wrong
// guess further out only makes more of the program count as running. Returns its height above the root, or -1.
static int loop_height(const Stack *wait) {
  for (uint32_t i = 0; i < wait->depth; i++)
    if (runs_a_loop(wait->frames[i]->function))
      return (int)(wait->depth - 1 - i);
  return -1;
}

static const Frame *at_height(const Stack *stack, int height) {
  return (uint32_t)height < stack->depth ? stack->frames[stack->depth - 1 - (uint32_t)height] : NULL;
}

static bool is_same_function(const Frame *left, const Frame *right) {
  if (!left || !right || left->function != right->function)
    return false;
  return left->function || (left->module == right->module && left->function_offset == right->function_offset);
}

static bool holds_function(const Stack *stack, const Frame *frame) {
  for (uint32_t i = 0; i < stack->depth; i++)
    if (is_same_function(stack->frames[i], frame))
      return true;
  return false;
}

// A coroutine's stack has a root of its own, and says nothing of the loop.
static bool share_a_root(const NamedTrace *left, const NamedTrace *right) {
  return left->reaches_root && right->reaches_root &&
         is_same_function(at_height(left->stack, 0), at_height(right->stack, 0));
}

Answer shapes_is_inside_loop(const NamedTrace *sample, const NamedTrace *wait) {
  int height = loop_height(wait->stack);
  if (height < 0)
    return ANSWER_UNKNOWN;
  if (holds_function(sample->stack, at_height(wait->stack, height)))
    return ANSWER_YES;
  return share_a_root(sample, wait) ? ANSWER_NO : ANSWER_UNKNOWN;
}

Nesting shapes_nesting(const NamedTrace *outer_wait, const NamedTrace *inner_wait) {
  int height = loop_height(outer_wait->stack);
  if (height < 0 || !share_a_root(outer_wait, inner_wait))
    return NESTING_UNKNOWN;
  if (!is_same_function(at_height(outer_wait->stack, height), at_height(inner_wait->stack, height)))
    return NESTING_APART;
  if (loop_height(inner_wait->stack) > height)
    return NESTING_INSIDE;
  // The same function at the same height runs both: a helper that it drains, or the same code running a second loop.
  bool is_same_wait = outer_wait->stack->depth == inner_wait->stack->depth &&
                      outer_wait->description.place == PLACE_CALLBACK &&
                      inner_wait->description.place == PLACE_CALLBACK;
  return is_same_wait ? NESTING_APART : NESTING_UNKNOWN;
}

bool shapes_is_park(const NamedTrace *park, const NamedTrace *shared_wait) {
  uint32_t worker = find_part(park->stack, WORKERS);
  if (worker == park->stack->depth)
    // With no names to go by: a parked worker is nearer the root than its wait is, and a callback is further.
    return shared_wait && share_a_root(park, shared_wait) && park->stack->depth < shared_wait->stack->depth;
  for (uint32_t i = 0; i < worker; i++) {
    const Frame *frame = park->stack->frames[i];
    if (has_part(frame, TASKS) || (frame->origin == ORIGIN_USER && !has_part(frame, SCHEDULERS)))
      return false;
  }
  return true;
}
