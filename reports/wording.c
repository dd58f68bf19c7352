#include "reports/wording.h"

#include <inttypes.h>
#include <string.h>

#include "common/units.h"
#include "model/advice.h"
#include "model/identity.h"

// A part of a block that is smaller than this goes unsaid in its headline.
static const double NOTABLE_SHARE = 0.1;

ShortText duration_text(uint64_t duration_ns) {
  ShortText result;
  double ms = (double)duration_ns / NS_PER_MS;
  uint64_t s = (duration_ns + NS_PER_S / 2) / NS_PER_S;
  if (ms < 999.5)
    g_snprintf(result.text, sizeof result.text, "%.*g ms", ms < 9.95 ? 2 : 3,
               ms < 0.0005 ? 0
               : ms < 9.95 ? ms
                           : (double)(int)(ms + 0.5));
  else if (ms < 59950)
    g_snprintf(result.text, sizeof result.text, "%.1f s", ms / 1000);
  else if (s < 3600)
    g_snprintf(result.text, sizeof result.text, "%" PRIu64 " min %" PRIu64 " s", s / 60, s % 60);
  else
    g_snprintf(result.text, sizeof result.text, "%" PRIu64 " h %" PRIu64 " min", s / 3600, s / 60 % 60);
  return result;
}

ShortText count_text(uint64_t count) {
  ShortText result = {0};
  char digits[24];
  char *next = result.text;
  for (int i = 0, length = g_snprintf(digits, sizeof digits, "%" PRIu64, count); i < length; i++) {
    if (i && (length - i) % 3 == 0)
      *next++ = ',';
    *next++ = digits[i];
  }
  return result;
}

const char *plural(uint64_t count) {
  return count == 1 ? "" : "s";
}

// What a cause is called alone, and before its call's target.
static const struct {
  const char *alone;
  const char *before_target;
} HEADLINES[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = {"cause unknown", "waiting for"},
    [CAUSE_CPU] = {"CPU", NULL},
    [CAUSE_GC] = {"garbage collection", NULL},
    [CAUSE_MANY_CALLBACKS] = {"many short callbacks", NULL},
    [CAUSE_FILE_IO] = {"file I/O", "file I/O on"},
    [CAUSE_NETWORK_IO] = {"waiting for the network", "waiting for the network peer"},
    [CAUSE_PIPE_IO] = {"waiting for a pipe or a terminal", "waiting for the other end of"},
    [CAUSE_DNS] = {"looking up a name", "looking up the name"},
    [CAUSE_CHILD_PROCESS] = {"waiting for a child process", "waiting for the child process"},
    [CAUSE_LOCK] = {"waiting for a lock", "waiting for the lock on"},
    [CAUSE_SLEEP] = {"sleeping", NULL},
    [CAUSE_PAGE_FAULTS] = {"waiting for page faults", NULL},
    [CAUSE_CPU_STARVED] = {"waiting for a core", NULL},
    [CAUSE_STOPPED] = {"the process was stopped", NULL},
};

static void append_shares(GString *text, const Attribution *blame, const TimeSplit *time) {
  const struct {
    uint64_t part_ns;
    const char *name;
  } parts[] = {{blame->cause == CAUSE_GC ? 0 : time->gc_ns, "garbage collection"},
               {time->runqueue_ns, "waiting for a core"},
               {time->stopped_ns, "stopped"}};
  bool said = false;
  for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
    double share = (double)parts[i].part_ns / (double)MAX(time_total_ns(time), 1);
    if (share >= NOTABLE_SHARE)
      g_string_append_printf(text, said ? ", %.0f%% %s" : " (%.0f%% of it %s", share * 100, parts[i].name);
    said |= share >= NOTABLE_SHARE;
  }
  g_string_append(text, said ? ")" : "");
}

static void append_callbacks(GString *text, const Attribution *blame) {
  if (blame->phase)
    g_string_append_printf(text, " in the %s phase", blame->phase);
  else
    g_string_append(text, " in one iteration");
  if (blame->culprit && frame_has_name(blame->culprit))
    g_string_append_printf(text, ", above all %s", blame->culprit->function);
}

char *blame_headline(const Attribution *blame, const TimeSplit *time) {
  if (blame->throttled)
    return g_strdup("throttled by the cgroup's CPU quota");
  GString *text = g_string_new(HEADLINES[blame->cause].alone);
  if (blame_awaits_thread(blame))
    g_string_assign(text, "waiting for another thread");
  else if (blame->target && HEADLINES[blame->cause].before_target)
    g_string_printf(text, "%s %s%s", HEADLINES[blame->cause].before_target, blame->target,
                    blame->has_other_targets ? " and others" : "");
  else if (blame->cause == CAUSE_MANY_CALLBACKS)
    append_callbacks(text, blame);
  else if (blame->operation && (blame->cause == CAUSE_CPU || !blame->culprit))
    g_string_append_printf(text, " in %s", blame->operation);
  else if (blame->cause == CAUSE_CPU && blame->under)
    g_string_append_printf(text, " under %s", blame->under->function);
  else if (blame->cause == CAUSE_CPU && blame->culprit && frame_has_name(blame->culprit))
    g_string_append_printf(text, " in %s", blame->culprit->function);
  if (blame->cause != CAUSE_CPU_STARVED && blame->cause != CAUSE_STOPPED)
    append_shares(text, blame, time);
  return g_string_free(text, false);
}

char *finding_headline(const Finding *finding) {
  g_autofree char *headline = blame_headline(&finding->blame, &finding->tally.time);
  uint64_t others_ns = 0;
  for (guint i = 0; finding_is_composite(finding) && i < finding->contributors->len; i++) {
    const Contributor *contributor = finding->contributors->pdata[i];
    others_ns += contributor->blame.cause == finding->blame.cause ? 0 : contributor->total_ns;
  }
  bool is_mixed = (double)others_ns >= NOTABLE_SHARE * (double)finding->tally.total_ns;
  return g_strconcat(headline, is_mixed && others_ns ? ", among other causes" : "", NULL);
}

char *contributor_headline(const Contributor *contributor) {
  g_autofree char *headline = blame_headline(&contributor->blame, &(TimeSplit){0});
  if (contributor->count == 1)
    return g_steal_pointer(&headline);
  return g_strdup_printf("%s, in %s blocks, max %s", headline, count_text(contributor->count).text,
                         duration_text(contributor->max_ns).text);
}

char *tally_text(const Tally *tally) {
  if (tally->count == 1)
    return g_strdup("1 block");
  return g_strdup_printf("%s blocks, max %s", count_text(tally->count).text, duration_text(tally->max_ns).text);
}

char *time_split_text(const TimeSplit *time) {
  static const char *const NAMES[] = {"CPU", "garbage collection", "waiting", "waiting for a core", "stopped"};
  const uint64_t parts_ns[] = {time->cpu_ns, time->gc_ns, time->wait_ns, time->runqueue_ns, time->stopped_ns};
  GString *text = g_string_new(NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
    if (parts_ns[i] > time_total_ns(time) / 1000)
      g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", duration_text(parts_ns[i]).text, NAMES[i]);
  return g_string_free(text, false);
}

// The waiter to tell of is one that suffers from another kind's jobs, if there is one.
static const JobGroup *notable_waiter(const Starvation *starvation) {
  const char *holding = starvation->holder_count ? starvation->holders->kind : NULL;
  const JobGroup *notable = NULL;
  double best = -1;
  for (uint32_t i = 0; i < starvation->waiter_count; i++) {
    const JobGroup *waiter = &starvation->waiters[i];
    double score = (double)waiter->longest_ns * (g_strcmp0(waiter->kind, holding) ? 4 : 1);
    notable = score > best ? waiter : notable;
    best = MAX(best, score);
  }
  return notable;
}

// Jobs of one kind from one line. A starvation lists them apart when they came by way of different callers.
typedef struct {
  const char *kind;
  const Frame *submitter;
  uint64_t jobs;
  double most_held_ns; // had each job run as long as its group's longest; the true total is not recorded
} Holder;

// Gathers the first two, which held the pool longest.
static void find_holders(const Starvation *starvation, Holder holders[2]) {
  for (uint32_t i = 0; i < starvation->holder_count; i++) {
    const JobGroup *group = &starvation->holders[i];
    const Frame *submitter = stack_culprit(group->submitter);
    for (Holder *holder = holders; holder < holders + 2; holder++) {
      if (holder->jobs && (holder->submitter != submitter || g_strcmp0(holder->kind, group->kind)))
        continue;
      *holder = (Holder){group->kind, submitter, holder->jobs + group->jobs,
                         holder->most_held_ns + (double)group->jobs * (double)group->longest_ns};
      break;
    }
  }
}

static void append_holder(GString *text, const char *joint, const Holder *holder, const char *directory) {
  g_string_append_printf(text, " %s %s %s", joint, count_text(holder->jobs).text, holder->kind ? holder->kind : "jobs");
  g_autofree char *from = holder->submitter ? frame_text(holder->submitter, directory) : NULL;
  if (from)
    g_string_append_printf(text, " from %s", from);
}

char *starvation_text(const Starvation *starvation, const char *directory) {
  const JobGroup *waiter = notable_waiter(starvation);
  GString *text = g_string_new(waiter && waiter->kind ? waiter->kind : "A job");
  g_string_append_printf(text, " waited %s%s", starvation->ended ? "" : "at least ",
                         duration_text(waiter ? waiter->longest_ns : starvation->duration_ns).text);
  Holder holders[2] = {0};
  find_holders(starvation, holders);
  if (holders[0].jobs)
    append_holder(text, "behind", &holders[0], directory);
  if (holders[1].jobs && holders[1].most_held_ns >= holders[0].most_held_ns / 2)
    append_holder(text, "and", &holders[1], directory);
  if (starvation->lookups_only)
    g_string_append(text, ", while other workers were idle");
  return g_string_free(text, false);
}

// A shell or a wrapper such as timeout is not what the user thinks of as the program.
static const char *program_of_run(const Report *report, const Run *run) {
  const char *only = NULL;
  for (guint i = 0; i < report->loops->len; i++) {
    const Process *process = ((const Loop *)report->loops->pdata[i])->process;
    if (process->run != run)
      continue;
    if (only && g_strcmp0(only, process->name))
      return run->header.program;
    only = process->name;
  }
  return only ?: run->header.program;
}

char *report_title(const Report *report) {
  g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
  const char *program = NULL;
  for (guint i = 0; i < report->runs->len; i++) {
    const Run *run = report->runs->pdata[i];
    program = program_of_run(report, run);
    g_hash_table_add(hosts, (void *)run->header.host);
    g_hash_table_add(programs, (void *)(program ?: ""));
  }
  GString *text = g_string_new(program ? program : "an unknown program");
  if (g_hash_table_size(programs) > 1)
    g_string_printf(text, "%u programs", g_hash_table_size(programs));
  if (g_hash_table_size(hosts) > 1)
    g_string_append_printf(text, " on %u hosts", g_hash_table_size(hosts));
  g_autofree char *subject = g_string_free(text, false);
  return report->runs->len > 1 ? g_strdup_printf("%u recordings of %s", report->runs->len, subject) : g_strdup(subject);
}

char *report_verdict(const Report *report) {
  const LoopFigures *summary = &report->summary;
  if (!report->main_loop_count)
    return g_strdup("No event loop was seen.");
  if (!summary->block_count)
    return g_strdup_printf("No blocks of %s or more%s.", duration_text(report->threshold_ns).text,
                           report->complete ? "" : " in what was recorded");
  if (summary->block_count == 1)
    return g_strdup_printf("1 block took %s.", duration_text(summary->blocked_ns).text);
  return g_strdup_printf("%s blocks took %s; the longest, %s.", count_text(summary->block_count).text,
                         duration_text(summary->blocked_ns).text, duration_text(summary->max_block_ns).text);
}

static bool is_unsafe(gunichar character) {
  GUnicodeType type = g_unichar_type(character);
  return type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR ||
         (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
}

char *terminal_safe(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
  GString *safe = g_string_new(NULL);
  for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (is_unsafe(character))
      g_string_append_printf(safe, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    else
      g_string_append_unichar(safe, character);
  }
  return g_string_free(safe, false);
}
