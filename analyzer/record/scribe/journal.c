#include "record/scribe/journal.h"

#include <sys/mman.h>

#include "common/system.h"
#include "common/text.h"
#include "record/scribe/boot.h"
#include "record/scribe/counters.h"
#include "record/scribe/drivers.h"
#include "record/scribe/keys.h"
#include "record/scribe/scribe.h"
#include "record/scribe/shapes.h"

enum { MOST_BACKLOG = 2048 };
static const uint64_t GUESS_PATIENCE_NS = 200 * NS_PER_MS;

struct Journal {
  Account *account;
  SharedThread *slot;
  pid_t tid;
  KeyNotes keys[KEY_COUNT];
  NamedTrace last_named;
  Counters *counters;
  Boot *boot;
  Drivers drivers;
  int64_t loop_id; // -1 until its record is sent
  Role sent_role;
  _Atomic bool is_helper;
  bool has_been_worker; // of a loop that threads share
};

bool journal_is_behind(void) {
  return scribe_backlog() > MOST_BACKLOG;
}

static bool is_main_thread(const Journal *journal) {
  return journal->tid == target_pid(account_observed(journal->account)->target);
}

Role journal_role(const Journal *journal) {
  if (journal->is_helper)
    return ROLE_HELPER;
  const RuntimeReader *runtime = account_runtime(journal->account);
  RuntimeHints hints = journal->slot->hints;
  return runtime ? runtime->role(&hints, is_main_thread(journal), journal->slot->serves) : ROLE_MAIN;
}

Interest journal_interest(const Journal *journal, unsigned key, uint64_t start_ns) {
  return keys_interest(&journal->keys[key], start_ns);
}

// Sends the loop's record if it is new or has changed.
static uint32_t loop_id(void *subject) {
  Journal *journal = subject;
  Role role = drivers_deny_loop(&journal->drivers, journal->slot->serves) ? ROLE_HELPER : journal_role(journal);
  if (role != ROLE_HELPER)
    accounts_note_loop(journal->slot->waits > 0);
  if (journal->loop_id >= 0 && role == journal->sent_role)
    return (uint32_t)journal->loop_id;
  if (journal->loop_id < 0)
    journal->loop_id = (int64_t)scribe_new_id(RECORD_LOOP);
  journal->sent_role = role;
  char name[THREAD_NAME_SIZE];
  text_copy(name, sizeof name, journal->slot->name);
  LoopRecord loop = {(uint32_t)journal->loop_id, observed_id(account_observed(journal->account)), journal->tid, name,
                     role};
  scribe_send(&(Record){RECORD_LOOP, .loop = loop});
  return loop.id;
}

static bool is_block(const Journal *journal, unsigned key, const Stretch *stretch) {
  Interest interest = journal_interest(journal, key, stretch->start_ns);
  if (journal_role(journal) == ROLE_HELPER || keys_is_inside_another_block(journal->keys, key, stretch->start_ns))
    return false;
  return interest == INTEREST_SURE || (interest == INTEREST_OPEN && !stretch->is_outranked);
}

static bool has_other_waiter(Journal *journal, unsigned own_key) {
  uint64_t object = journal->slot->keys[own_key].object;
  GPtrArray *journals = account_journals(journal->account);
  for (guint i = 0; object && i < journals->len; i++) {
    const Journal *other = journals->pdata[i];
    for (unsigned key = 0; other != journal && key < KEY_COUNT; key++)
      if (other->slot->keys[key].object == object)
        return true;
  }
  return false;
}

static void report(Journal *journal, unsigned key, Outcome outcome) {
  Episode *episode = journal->keys[key].episode;
  if (!is_block(journal, key, &episode->stretch)) {
    episode_withdraw(episode);
    return;
  }
  // A loop that is made anew, as by each asyncio.run, waits where the last one did.
  LoopFacts facts = {.wait = episode->moments->len ? keys_last_wait(&journal->keys[key]) : NULL,
                     .wait_trace = journal->keys[key].wait_trace,
                     .settled_ns = journal->slot->settled_ns,
                     .has_waited = journal->slot->waits > 0 || !outcome.is_last,
                     .has_slept = journal->slot->keys[key].has_slept,
                     .is_native = !account_runtime(journal->account),
                     .is_own_loop = journal->drivers.is_own_loop,
                     .has_object = journal->slot->keys[key].object != 0,
                     .is_shared = episode->stretch.kind == STRETCH_PARK && has_other_waiter(journal, key)};
  facts.is_worker = journal->has_been_worker || (facts.wait && shapes_is_worker(facts.wait->stack));
  boot_report(journal->boot, episode, &outcome, &facts);
}

static void end_episode(KeyNotes *notes) {
  if (!notes->episode)
    return;
  notes->ended_start_ns = notes->episode->stretch.start_ns;
  episode_free(g_steal_pointer(&notes->episode));
}

static void drop_episode(KeyNotes *notes) {
  if (notes->episode)
    episode_withdraw(notes->episode);
  end_episode(notes);
}

static Episode *episode_of(KeyNotes *notes, const Stretch *stretch) {
  if (notes->episode && notes->episode->stretch.start_ns != stretch->start_ns)
    drop_episode(notes);
  if (!notes->episode)
    notes->episode = episode_new();
  notes->episode->stretch = *stretch;
  return notes->episode;
}

static void report_growth(Journal *journal, unsigned key) {
  const Episode *episode = journal->keys[key].episode;
  report(journal, key, (Outcome){.state = BLOCK_GROWING, .end_ns = episode_last_seen_ns(episode), .is_last = true});
}

static bool is_plausible(uint64_t start_ns, uint64_t end_ns) {
  return start_ns >= scribe_start_ns() && start_ns <= end_ns && end_ns <= monotonic_ns() + NS_PER_S;
}

// A new worker that is kept from a core can be seen before it has reached its worker function.
static bool is_wrong_guess(const Stretch *stretch, const Sighting *sighting, const Stack *stack) {
  return stretch->kind == STRETCH_GUESS && sighting->time_ns - stretch->start_ns > GUESS_PATIENCE_NS && stack &&
         !shapes_is_worker(stack);
}

// A loop library keeps the handle that it calls back in a register. Elsewhere only its reads tell callbacks apart.
static NamedTrace name_sample(const Journal *journal, const Sighting *sighting) {
  if (!sighting->trace)
    return (NamedTrace){0};
  trace_note_call(sighting->trace, sighting->call.name);
  NamedTrace named = trace_name(sighting->trace);
  const Frame *dispatch = account_runtime(journal->account) ? NULL : shapes_find_dispatch(named.stack);
  if (!named.callback)
    named.callback = dispatch ? trace_identify_call(sighting->trace, dispatch) : sighting->batch;
  trace_free(sighting->trace);
  return named;
}

static void take_sighting(void *subject, void *data) {
  Journal *journal = subject;
  const Sighting *sighting = data;
  if (!sighting->repeats) {
    stack_unref(journal->last_named.stack);
    journal->last_named = name_sample(journal, sighting);
    account_check_runtime(journal->account);
    drivers_note_sample(&journal->drivers, &journal->last_named);
  }
  for (unsigned key = 0; key < KEY_COUNT; key++) {
    const Stretch *stretch = &sighting->stretches[key];
    KeyNotes *notes = &journal->keys[key];
    if (!is_plausible(stretch->start_ns, sighting->time_ns) || stretch->start_ns == notes->ended_start_ns)
      continue;
    Episode *episode = episode_of(notes, stretch);
    episode_add(episode, sighting, &journal->last_named);
    keys_judge_rivals(journal->keys, journal->slot, key, stretch);
    if (is_wrong_guess(stretch, sighting, journal->last_named.stack))
      keys_judge(notes, stretch->start_ns, INTEREST_NONE);
    if (episode_is_due(episode))
      report_growth(journal, key);
  }
}

void journal_post_sighting(Journal *journal, const Sighting *sighting) {
  scribe_post(take_sighting, journal, sighting, sizeof *sighting);
}

static void take_ending(void *subject, void *data) {
  Journal *journal = subject;
  const Ending *ending = data;
  const EndedStretch *ended = &ending->stretch;
  unsigned key = ended->key % KEY_COUNT;
  if (!is_plausible(ended->start_ns, ended->end_ns)) {
    observed_gap(account_observed(journal->account), GAP_LOOPS, "blocks were left out",
                 "their times do not fit the recorder's clock", "Record in one time namespace.");
    return;
  }
  Stretch stretch = {.start_ns = ended->start_ns,
                     .paused_ns = ended->paused_ns,
                     .stops_ns = ending->stops_ns,
                     .serial = ended->serial,
                     .kind = ended->kind,
                     .is_outranked = ended->is_outranked,
                     .before = ending->before};
  Outcome outcome = {BLOCK_ENDED, ended->end_ns, ended->is_last, .has_counters = true, ended->cpu_ns, ending->after};
  if (ended->runqueue_ns)
    outcome.after = (Schedule){ended->end_ns, .runqueue_ns = ended->runqueue_ns, .throttles = ending->after.throttles};
  Episode *episode = episode_of(&journal->keys[key], &stretch);
  // With no sample to say otherwise, a shared loop's futex wait is idle.
  if (ended->kind == STRETCH_PARK && episode_last_seen_ns(episode) < ended->park_ns &&
      (journal->has_been_worker || has_other_waiter(journal, key))) {
    outcome.end_ns = MIN(outcome.end_ns, ended->park_ns);
    episode->stretch.kind = STRETCH_GUESS;
  }
  report(journal, key, outcome);
  end_episode(&journal->keys[key]);
}

void journal_post_ending(Journal *journal, const Ending *ending) {
  scribe_post(take_ending, journal, ending, sizeof *ending);
}

static void take_drop(void *subject, void *start_ns) {
  KeyNotes *notes = subject;
  if (notes->episode && notes->episode->stretch.start_ns == *(uint64_t *)start_ns)
    drop_episode(notes);
}

void journal_post_drop(Journal *journal, unsigned key, uint64_t start_ns) {
  scribe_post(take_drop, &journal->keys[key], &start_ns, sizeof start_ns);
}

static void judge_park_site(Journal *journal, const Evidence *evidence, const NamedTrace *park) {
  SharedThread *slot = journal->slot;
  ParkSite *site = &slot->sites[evidence->index % PARK_SITE_COUNT];
  unsigned key = slot->current % KEY_COUNT;
  bool is_shared = has_other_waiter(journal, key);
  const NamedTrace *wait = is_shared ? keys_last_wait(&journal->keys[key]) : NULL;
  if (site->frame == evidence->serial && (!is_shared || wait || shapes_is_worker(park->stack)))
    site->verdict = shapes_is_park(park, wait) ? SITE_PARKS : SITE_BLOCKS;
  journal->has_been_worker |= shapes_is_worker(park->stack);
}

static void take_evidence(void *subject, void *data) {
  Journal *journal = subject;
  const Evidence *evidence = data;
  if (evidence->kind == EVIDENCE_WAIT) {
    KeyNotes *notes = &journal->keys[evidence->index % KEY_COUNT];
    keys_forget_wait(notes);
    notes->wait_trace = evidence->trace;
    journal->is_helper |= evidence->trace && trace_is_helper(evidence->trace);
    notes->wait_serial = (uint32_t)evidence->serial;
    if (evidence->trace)
      drivers_note_wait(&journal->drivers, trace_may_be_bare(evidence->trace) ? keys_last_wait(notes) : NULL);
    return;
  }
  NamedTrace named = trace_name(evidence->trace);
  trace_free(evidence->trace);
  if (evidence->kind == EVIDENCE_PARK)
    judge_park_site(journal, evidence, &named);
  else if (evidence->kind == EVIDENCE_CALLER)
    counters_take_caller(journal->counters, evidence->index, named.stack);
  else
    account_take_submitter(journal->account, evidence->index, named.stack);
  stack_unref(named.stack);
}

void journal_post_evidence(Journal *journal, const Evidence *evidence) {
  scribe_post(take_evidence, journal, evidence, sizeof *evidence);
}

void journal_flush(Journal *journal, uint64_t now_ns, bool is_for_reader) {
  for (unsigned key = 0; is_for_reader && key < KEY_COUNT; key++)
    if (journal->keys[key].episode)
      report_growth(journal, key);
  boot_flush(journal->boot, is_for_reader ? UINT64_MAX : now_ns);
  if (journal->slot->waits || journal->loop_id >= 0)
    counters_flush(journal->counters, loop_id(journal), now_ns, is_for_reader);
}

static void start(void *subject, void *unused) {
  (void)unused;
  Journal *journal = subject;
  g_ptr_array_add(account_journals(journal->account), journal);
  char name[THREAD_NAME_SIZE];
  text_copy(name, sizeof name, journal->slot->name);
  journal->drivers = drivers_of_thread(is_main_thread(journal), name);
}

Journal *journal_open(Account *account, SharedThread *slot, pid_t tid) {
  Journal *journal = g_new0(Journal, 1);
  journal->account = account;
  journal->slot = slot;
  journal->tid = tid;
  journal->loop_id = -1;
  journal->counters = counters_new(slot);
  journal->boot = boot_new(slot, loop_id, journal);
  scribe_post(start, journal, NULL, 0);
  return journal;
}

typedef struct {
  Stretch stretches[KEY_COUNT];
  uint64_t cut_ns;
  uint64_t end_ns;
  bool is_clean;
} Closing;

static void stop(void *subject, void *data) {
  Journal *journal = subject;
  const Closing *closing = data;
  for (unsigned key = KEY_COUNT; key-- > 0;) {
    const Stretch *stretch = &closing->stretches[key];
    KeyNotes *notes = &journal->keys[key];
    if (is_plausible(stretch->start_ns, closing->cut_ns) && stretch->start_ns != notes->ended_start_ns) {
      episode_of(notes, stretch);
      keys_judge_rivals(journal->keys, journal->slot, key, stretch);
      report(journal, key,
             (Outcome){closing->is_clean ? BLOCK_ENDED : BLOCK_CUT_OFF, closing->cut_ns, .is_last = true});
    } else if (notes->episode) {
      episode_withdraw(notes->episode);
    }
  }
  for (unsigned key = 0; key < KEY_COUNT; key++) {
    end_episode(&journal->keys[key]);
    keys_forget_wait(&journal->keys[key]);
  }
  journal_flush(journal, closing->end_ns, true);
  g_ptr_array_remove_fast(account_journals(journal->account), journal);
  counters_free(journal->counters);
  scribe_forget(RECORD_LOOP, journal->loop_id);
  boot_free(journal->boot);
  stack_unref(journal->last_named.stack);
  munmap(journal->slot, sizeof *journal->slot);
  g_free(journal);
}

void journal_close(Journal *journal, const Stretch stretches[KEY_COUNT], uint64_t cut_ns, uint64_t end_ns,
                   bool is_clean) {
  Closing closing = {.cut_ns = cut_ns, .end_ns = end_ns, .is_clean = is_clean};
  memcpy(closing.stretches, stretches, sizeof closing.stretches);
  scribe_post(stop, journal, &closing, sizeof closing);
}
