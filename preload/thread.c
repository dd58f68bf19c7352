#include "preload/thread.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/system.h"
#include "common/text.h"
#include "preload/hints.h"
#include "preload/loop.h"
#include "preload/mend.h"

__thread ThreadState thread_state;
static pthread_key_t exit_key;

static const uint64_t JOIN_RETRY_NS = NS_PER_S;
static const uint64_t HOLD_PATIENCE_NS = 100 * NS_PER_MS;
// Requests may take a thousandth of a thread's time, and 20 ms ahead of that.
enum { REQUEST_PRICE = 1000 };
static const uint64_t REQUEST_CREDIT_NS = 20 * NS_PER_MS * REQUEST_PRICE;
static const uint64_t SUBMITTER_CREDIT_NS = 60 * NS_PER_MS * REQUEST_PRICE;

extern void *main_stack_top __asm__("__libc_stack_end");

static void leave(void *unused) {
  (void)unused;
  guard_admit_stops();
  SharedThread *slot = thread_slot();
  if (!slot)
    return;
  loop_leave();
  thread_state = (ThreadState){.next_join_ns = UINT64_MAX};
  atomic_signal_fence(memory_order_seq_cst);
  SYSTEM_CALL(prctl, PR_GET_NAME, slot->name);
  slot->exit_ns = monotonic_ns();
  loop_wake_recorder(slot);
  SYSTEM_CALL(munmap, slot, sizeof *slot);
}

// Made early, as glibc stores the first keys' values without malloc.
bool thread_prepare(void) {
  return pthread_key_create(&exit_key, leave) == 0;
}

void thread_expect_exit(void) {
  pthread_setspecific(exit_key, &thread_state);
}

static void prepare_slot(void *memory) {
  SharedThread *slot = memory;
  slot->joined_ns = monotonic_ns();
  // glibc keeps a thread's descriptor just above its stack, except for the main thread's.
  uint64_t descriptor = (uint64_t)pthread_self();
  slot->stack_top = descriptor > (uint64_t)stack_pointer() ? descriptor : (uint64_t)main_stack_top;
  Extent library = probe_module((uintptr_t)prepare_slot);
  slot->library_start = library.start;
  slot->library_size = library.size;
  hints_refresh(&slot->hints);
  SYSTEM_CALL(prctl, PR_GET_NAME, slot->name);
}

SharedThread *thread_join(void) {
  SharedThread *slot = thread_slot();
  if (slot || !settings.is_recorded)
    return slot;
  uint64_t now_ns = monotonic_ns();
  if (now_ns < thread_state.next_join_ns || process_is_vfork_child())
    return NULL;
  thread_state = (ThreadState){.next_join_ns = now_ns + JOIN_RETRY_NS}; // also keeps a signal handler out
  SharedProcess *process = process_join();
  if (!process)
    return NULL;
  int tid = (int)SYSTEM_CALL(gettid);
  slot = process_share(MESSAGE_THREAD, tid, sizeof *slot, prepare_slot);
  if (!slot) {
    process->unwatched_threads++;
    return NULL;
  }
  thread_notes(slot)->tid = tid;
  thread_expect_exit();
  thread_state = (ThreadState){.slot = slot, .process = process};
  return slot;
}

// Returns how long it waited.
static uint64_t stand_still(SharedThread *slot, _Atomic uint32_t *word, uint32_t value, uint64_t patience_ns) {
  uint64_t start_ns = monotonic_ns();
  word_wait(word, value, start_ns + patience_ns);
  uint64_t waited_ns = monotonic_ns() - start_ns;
  PUBLISH_ADD(slot->paused_ns, waited_ns);
  return waited_ns;
}

void thread_wait_for_release(SharedThread *slot) {
  // A recorder that has died would otherwise cost every later call the same wait.
  if (stand_still(slot, &slot->hold, true, HOLD_PATIENCE_NS) >= HOLD_PATIENCE_NS)
    slot->hold = false;
}

void thread_wait_for_recorder(SharedThread *slot) {
  if (!slot->is_attended)
    stand_still(slot, &slot->is_attended, false, HOLD_PATIENCE_NS);
}

// Submitters have an account of their own, with more credit: a burst may be the only chance to see them.
static uint64_t *debt_of(SharedThread *slot, RequestPurpose purpose) {
  return &thread_notes(slot)->request_debt_ns[purpose == REQUEST_SUBMITTER];
}

int64_t thread_request_budget_ns(SharedThread *slot, RequestPurpose purpose) {
  uint64_t now_ns = thread_now(slot);
  uint64_t debt_ns = *debt_of(slot, purpose) > now_ns ? *debt_of(slot, purpose) - now_ns : 0;
  uint64_t credit_ns = purpose == REQUEST_SUBMITTER ? SUBMITTER_CREDIT_NS : REQUEST_CREDIT_NS;
  return ((int64_t)credit_ns - (int64_t)debt_ns) / REQUEST_PRICE;
}

bool thread_request_sample(SharedThread *slot, RequestPurpose purpose, uint64_t tag, const FrameRecord *frame,
                           uint64_t patience_ns) {
  Request *request = &slot->request;
  uint64_t now_ns = thread_now(slot);
  if (thread_request_budget_ns(slot, purpose) < 0 || request->turn & 1)
    return false;
  hints_refresh(&slot->hints);
  request->purpose = purpose;
  request->tag = tag;
  request->frame = (uint64_t)frame;
  uint32_t turn = ++request->turn;
  uint64_t cost_ns = patience_ns;
  if (process_tell(MESSAGE_LOOK, LOOK_AT_LOOPS)) {
    stand_still(slot, &request->turn, turn, patience_ns);
    cost_ns = thread_now(slot) - now_ns;
  }
  uint64_t *debt_ns = debt_of(slot, purpose);
  *debt_ns = (*debt_ns > now_ns ? *debt_ns : now_ns) + (cost_ns < patience_ns ? cost_ns : patience_ns) * REQUEST_PRICE;
  return !atomic_compare_exchange_strong(&request->turn, &turn, turn + 1);
}

bool thread_is_named_a_loop(void) {
  if (!*settings.loop_threads || !settings.is_recorded)
    return false;
  char name[THREAD_NAME_SIZE] = "";
  SYSTEM_CALL(prctl, PR_GET_NAME, name);
  return text_is_listed(name, settings.loop_threads);
}
