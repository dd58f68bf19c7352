#include "record/scribe/account.h"

#include <sys/mman.h>

#include "common/system.h"
#include "record/scribe/journal.h"
#include "record/scribe/raw_waits.h"
#include "record/scribe/scribe.h"
#include "stacks/script_names.h"

typedef struct Observing {
  const Observer *observer;
  void *state;
  struct Observing *next;
} Observing;

typedef struct {
  void *address;
  size_t size;
} Memory;

struct Account {
  Observed observed; // first, so that the one leads to the other
  Tracer *tracer;
  SharedProcess *shared;
  int64_t id; // -1 until its record is sent
  GPtrArray *journals;
  Observing *observings;
  Memory pool_memory;
  uint64_t next_look_ns;
};

static GQueue accounts = G_QUEUE_INIT;
static uint64_t next_look_ns = UINT64_MAX; // the earliest of them all
static bool has_loop;
static bool has_loop_that_waited;

const char *account_name(const Account *account) {
  return account->observed.name;
}

const RuntimeReader *account_runtime(const Account *account) {
  return account->tracer ? tracer_runtime(account->tracer) : NULL;
}

Observed *account_observed(Account *account) {
  return &account->observed;
}

GPtrArray *account_journals(Account *account) {
  return account->journals;
}

uint32_t observed_id(Observed *process) {
  Account *account = (Account *)process;
  if (account->id < 0) {
    account->id = (int64_t)scribe_new_id(RECORD_PROCESS);
    ProcessRecord record = {(uint32_t)account->id, target_pid(process->target), process->name, process->runtime};
    scribe_send(&(Record){RECORD_PROCESS, .process = record});
  }
  return (uint32_t)account->id;
}

void observed_forget_pool(Observed *process, uint32_t id) {
  (void)process;
  scribe_forget(RECORD_POOL, id);
}

void observed_send(Observed *process, const Record *record) {
  (void)process;
  scribe_send(record);
}

void observed_gap(Observed *process, GapKind kind, const char *what, const char *why, const char *remedy) {
  scribe_send_gap(&(GapRecord){kind, process->name, what, why, remedy});
}

uint32_t observed_new_pool_id(Observed *process) {
  (void)process;
  return (uint32_t)scribe_new_id(RECORD_POOL);
}

uint64_t observed_new_starvation_id(Observed *process) {
  (void)process;
  return scribe_new_id(RECORD_STARVATION);
}

void account_check_runtime(Account *account) {
  const char *trouble = account->tracer ? tracer_trouble(account->tracer) : NULL;
  if (trouble)
    observed_gap(&account->observed, GAP_DETAIL, "stacks have native frames only", trouble,
                 "Use a version of the runtime that this loopspy supports, or a newer loopspy.");
  if (script_names_were_lost())
    scribe_send_gap(&(GapRecord){GAP_DETAIL, NULL, "code that was first seen late in the run has no names",
                                 "the recorder has kept as many as it may, as when code is generated for ever",
                                 "Start a new recording."});
}

static void look(Account *account, uint64_t now_ns) {
  account->next_look_ns = UINT64_MAX;
  for (const Observing *each = account->observings; each; each = each->next) {
    uint64_t due_ns = each->observer->look ? each->observer->look(each->state, now_ns) : UINT64_MAX;
    account->next_look_ns = MIN(account->next_look_ns, due_ns);
  }
  next_look_ns = MIN(next_look_ns, account->next_look_ns);
}

static void look_now(void *account, void *unused) {
  (void)unused;
  look(account, monotonic_ns());
}

void account_post_look(Account *account) {
  scribe_post(look_now, account, NULL, 0);
}

uint64_t accounts_look(uint64_t now_ns) {
  uint64_t raw_look_ns = raw_waits_look(now_ns);
  if (now_ns < next_look_ns)
    return MIN(next_look_ns, raw_look_ns);
  next_look_ns = UINT64_MAX;
  for (GList *link = accounts.head; link; link = link->next) {
    Account *account = link->data;
    if (now_ns >= account->next_look_ns)
      look(account, now_ns);
    next_look_ns = MIN(next_look_ns, account->next_look_ns);
  }
  return MIN(next_look_ns, raw_look_ns);
}

static void start(void *subject, void *unused) {
  Account *account = subject;
  scribe_begin();
  for (const Observer *const *observer = OBSERVERS; *observer && account->tracer; observer++) {
    Observing observing = {*observer, (*observer)->start(&account->observed), account->observings};
    if (observing.state)
      account->observings = g_memdup2(&observing, sizeof observing);
  }
  g_queue_push_tail(&accounts, account);
  look_now(account, unused);
}

Account *account_open(Target *target, Tracer *tracer, SharedProcess *shared, const char *name) {
  Account *account = g_new0(Account, 1);
  account->tracer = tracer ? tracer_ref(tracer) : NULL;
  const RuntimeReader *runtime = account_runtime(account);
  account->observed = (Observed){target_ref(target), g_strdup(name),        runtime ? runtime->name : "native",
                                 scribe_start_ns(),  scribe_threshold_ns(), &shared->wanted_looks};
  account->shared = shared;
  account->id = -1;
  account->journals = g_ptr_array_new();
  scribe_post(start, account, NULL, 0);
  // A known runtime waits through libc. Any other loop in its process is a helper's.
  if (runtime)
    raw_waits_forget(target_pid(target));
  else
    raw_waits_follow(target_pid(target), name);
  return account;
}

static void take_memory(void *subject, void *data) {
  Account *account = subject;
  Memory *memory = data;
  if (account->pool_memory.address) {
    munmap(memory->address, memory->size);
    return;
  }
  account->pool_memory = *memory;
  for (const Observing *each = account->observings; each; each = each->next) {
    if (each->observer->take_memory)
      each->observer->take_memory(each->state, memory->address, memory->size);
  }
  if (!account->tracer)
    observed_gap(&account->observed, GAP_POOL, "the thread pool was not observed",
                 "a seccomp filter forbids process_vm_readv", "Allow process_vm_readv.");
  look_now(account, NULL);
}

void account_post_memory(Account *account, void *memory, size_t size) {
  scribe_post(take_memory, account, &(Memory){memory, size}, sizeof(Memory));
}

void account_take_submitter(Account *account, uint64_t tag, const Stack *stack) {
  for (const Observing *each = account->observings; each; each = each->next) {
    if (each->observer->take_submitter)
      each->observer->take_submitter(each->state, tag, stack);
  }
}

static void flush_observers(Account *account, uint64_t now_ns, bool is_end) {
  look(account, now_ns);
  for (const Observing *each = account->observings; each; each = each->next) {
    each->observer->flush(each->state, now_ns, is_end);
  }
}

void accounts_flush(uint64_t now_ns, bool is_for_reader) {
  for (GList *link = accounts.head; link; link = link->next) {
    Account *account = link->data;
    for (guint i = 0; i < account->journals->len; i++)
      journal_flush(account->journals->pdata[i], now_ns, is_for_reader);
    flush_observers(account, monotonic_ns(), false);
  }
}

static void stop(void *subject, void *end_ns) {
  Account *account = subject;
  flush_observers(account, *(uint64_t *)end_ns, true);
  for (Observing *each = account->observings, *next; each; each = next) {
    next = each->next;
    each->observer->stop(each->state);
    g_free(each);
  }
  if (account->pool_memory.address)
    munmap(account->pool_memory.address, account->pool_memory.size);
  munmap(account->shared, sizeof *account->shared);
  g_queue_remove(&accounts, account);
  scribe_forget(RECORD_PROCESS, account->id);
  g_ptr_array_unref(account->journals);
  if (account->tracer)
    tracer_unref(account->tracer);
  target_unref(account->observed.target);
  g_free((char *)account->observed.name);
  g_free(account);
}

void account_close(Account *account, uint64_t end_ns) {
  scribe_post(stop, account, &end_ns, sizeof end_ns);
}

void accounts_note_loop(bool has_waited) {
  has_loop = true;
  has_loop_that_waited |= has_waited;
}

void accounts_conclude(void) {
  if (has_loop && !has_loop_that_waited)
    scribe_send_gap(&(GapRecord){GAP_LOOPS, NULL, "no iteration was measured",
                                 "the run ended before any loop had waited once", "Let the program run for longer."});
}
