// The recorder's gaps, and those that only show when a recording is read.
#include <inttypes.h>

#include "common/settings.h"
#include "model/state.h"

typedef struct {
  Model *model;
  GHashTable *seen;
} Gaps;

static void add_gap(Gaps *gaps, GapRecord record) {
  Model *model = gaps->model;
  Gap gap = {
      record.kind, model_keep_text(model, record.process), model_keep_text(model, record.what ? record.what : ""),
      model_keep_text(model, record.why ? record.why : ""), model_keep_text(model, record.remedy ? record.remedy : "")};
  if (g_hash_table_add(gaps->seen, g_strdup_printf("%d %p %p %p", gap.kind, gap.process, gap.what, gap.why)))
    g_ptr_array_add(model->report.gaps, g_memdup2(&gap, sizeof gap));
}

// A gap knows its process only by name.
static bool concerns_selection(const Model *model, const char *name) {
  if (!name || !model->options.processes || !*model->options.processes)
    return true;
  for (const char *const *pattern = model->options.processes; *pattern; pattern++)
    if (process_matches(*pattern, 0, name))
      return true;
  for (guint i = 0; i < model->report.processes->len; i++)
    if (!g_strcmp0(((const Process *)model->report.processes->pdata[i])->name, name))
      return true;
  return false;
}

static bool has_main_loop(const RunState *run) {
  GHashTableIter loops;
  g_hash_table_iter_init(&loops, run->by_id[RECORD_LOOP]);
  for (void *loop; g_hash_table_iter_next(&loops, NULL, &loop);)
    if (((const Loop *)loop)->role == ROLE_MAIN)
      return true;
  return false;
}

static void add_run_gap(Gaps *gaps, const Run *run, GapRecord gap) {
  g_autofree char *what = g_strdup_printf("%s: %s", run->path ? run->path : "", gap.what);
  if (gaps->model->runs->len > 1 && run->path)
    gap.what = what;
  add_gap(gaps, gap);
}

static void add_gaps_of_run(Gaps *gaps, const RunState *state) {
  const Run *run = &state->run;
  for (guint i = 0; i < state->gaps->len; i++) {
    const Record *record = state->gaps->pdata[i];
    if (concerns_selection(gaps->model, record->gap.process))
      add_gap(gaps, record->gap);
  }
  if (!run->complete)
    add_run_gap(gaps, run,
                (GapRecord){GAP_LOOPS, NULL, "the recording is incomplete",
                            "the program is still running, or the recorder was killed, the disk filled up, the file "
                            "was cut short or its last part was not named",
                            "Stop the program and read the recording again; if it has stopped, record it again."});
  if (!has_main_loop(state))
    add_run_gap(gaps, run,
                (GapRecord){GAP_LOOPS, NULL, "no event loop was seen",
                            "the program has none, ended before it first waited, or does not wait through libc, as "
                            "static and Go programs do not",
                            "Record a dynamically linked program while it serves. If a thread's loop was missed, name "
                            "it in " SETTING_THREADS "."});
  if (state->dropped_blocks && !gaps->model->options.aggregate_only) {
    g_autofree char *what =
        g_strdup_printf("%" PRIu64 " of the blocks had no samples, and no start time", state->dropped_blocks);
    add_run_gap(
        gaps, run,
        (GapRecord){GAP_DETAIL, NULL, what,
                    "they came faster than the recorder could take them; they are counted and timed all the same",
                    "Raise " SETTING_THRESHOLD ", or leave the recorder a free core."});
  }
}

// Packages often name maps that they do not ship, so only the user's own culprits are worth a gap.
static void add_unmapped_culprit(void *finding, void *gaps) {
  const Frame *culprit = ((const Finding *)finding)->blame.culprit;
  if (!culprit || !culprit->unmapped || culprit->origin != ORIGIN_USER || !culprit->file)
    return;
  g_autofree char *what = g_strdup_printf("the original lines of %s", culprit->file);
  add_gap(gaps, (GapRecord){GAP_DETAIL, NULL, what,
                            "its source map is missing, damaged or too large, or is not known to belong to the running "
                            "code, as after a deploy",
                            "Deploy the map with the script, restart the program, and record again."});
}

void gaps_report(Model *model) {
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Gaps gaps = {model, seen};
  bool saw_main_loop = false;
  for (guint i = 0; i < model->runs->len; i++) {
    add_gaps_of_run(&gaps, model->runs->pdata[i]);
    saw_main_loop |= has_main_loop(model->runs->pdata[i]);
  }
  g_ptr_array_foreach(model->report.findings, add_unmapped_culprit, &gaps);
  if (saw_main_loop && !model->report.main_loop_count)
    add_gap(&gaps, (GapRecord){GAP_LOOPS, NULL, "no event loop was seen in the chosen processes",
                               "--process matches no process that has one",
                               "Leave out --process to see the processes' names."});
}
