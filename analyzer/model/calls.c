// Sums the blocking calls of loop threads by name and target.
#include "model/identity.h"
#include "model/state.h"

// Past this many on one loop, calls with a new target are summed under their name alone.
enum { MAX_CALLS_PER_LOOP = 4096 };

static guint call_hash(const void *key) {
  const Call *call = key;
  return (guint)hash_text(hash_text(0, call->name), call->target);
}

static gboolean call_equal(const void *left_key, const void *right_key) {
  const Call *left = left_key;
  const Call *right = right_key;
  return !g_strcmp0(left->name, right->name) && !g_strcmp0(left->target, right->target);
}

GHashTable *calls_new(void) {
  return g_hash_table_new_full(call_hash, call_equal, g_free, NULL);
}

// A call, with how much time its caller was sampled for.
typedef struct {
  Call call;
  uint64_t caller_ns;
} CallState;

static void add_call(GHashTable *calls, const CallState *added) {
  CallState *sum = g_hash_table_lookup(calls, added);
  if (!sum) {
    g_hash_table_add(calls, g_memdup2(added, sizeof *added));
    return;
  }
  sum->call.count += added->call.count;
  sum->call.total_ns += added->call.total_ns;
  sum->call.max_ns = MAX(sum->call.max_ns, added->call.max_ns);
  // A running majority vote: it ends on the caller with most of the time, if there is one.
  if (added->call.caller == sum->call.caller) {
    sum->caller_ns += added->caller_ns;
  } else if (added->call.caller && added->caller_ns >= sum->caller_ns) {
    sum->caller_ns = added->caller_ns - sum->caller_ns;
    sum->call.caller = added->call.caller;
    sum->call.stack = added->call.stack;
  } else {
    sum->caller_ns -= MIN(added->caller_ns, sum->caller_ns);
  }
}

void calls_take(Model *model, LoopState *loop, const CallsRecord *calls) {
  CallState added = {{model_keep_text(model, calls->name ? calls->name : "unknown"), calls->target, calls->count,
                      calls->total_ns, calls->max_ns, stack_culprit(calls->caller),
                      model_keep_stack(model, calls->caller)},
                     calls->caller ? calls->total_ns : 0};
  bool has_room = g_hash_table_size(loop->calls) < MAX_CALLS_PER_LOOP || g_hash_table_contains(loop->calls, &added);
  added.call.target = has_room ? model_keep_text(model, calls->target) : NULL;
  add_call(loop->calls, &added);
}

static int compare_calls(const void *left_call, const void *right_call) {
  const Call *left = *(const Call *const *)left_call;
  const Call *right = *(const Call *const *)right_call;
  return ORDER(right->total_ns, left->total_ns);
}

void calls_report(Model *model) {
  g_autoptr(GHashTable) sums = calls_new();
  GHashTableIter calls;
  for (guint i = 0; i < model->loops->len; i++) {
    const LoopState *loop = model->loops->pdata[i];
    g_hash_table_iter_init(&calls, loop->calls);
    for (void *call; is_reported(&loop->loop) && g_hash_table_iter_next(&calls, &call, NULL);)
      add_call(sums, call);
  }
  g_hash_table_iter_init(&calls, sums);
  for (void *call; g_hash_table_iter_next(&calls, &call, NULL); g_hash_table_iter_steal(&calls))
    g_ptr_array_add(model->report.calls, call);
  g_ptr_array_sort(model->report.calls, compare_calls);
}
