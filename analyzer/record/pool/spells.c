#include "record/pool/spells.h"

#include <inttypes.h>

#include "common/units.h"

// The library goes on while its memory is read.
static const uint64_t LONGEST_READING_NS = NS_PER_S;
// The kernel's figures for a running thread lag by a tick or a time slice.
static const uint64_t SHORTEST_GAUGED_NS = 50 * NS_PER_MS;

void spell_reader_init(SpellReader *reader, Observed *process, SharedPool *shared) {
  *reader = (SpellReader){process, shared, .gauges = g_malloc0_n(MAX_WORKERS, sizeof *reader->gauges)};
}

void spell_reader_clear(SpellReader *reader) {
  g_clear_pointer(&reader->gauges, g_free);
}

static void add_if_sound(const SpellReader *reader, uint64_t now_ns, GArray *spells, Spell spell) {
  if (spell.type >= SPELL_TYPE_COUNT || !spell.jobs || spell.from_ns < reader->process->run_start_ns ||
      spell.from_ns > spell.to_ns || spell.to_ns > now_ns + LONGEST_READING_NS)
    return;
  spell.longest_ns = MIN(spell.longest_ns, spell.to_ns - spell.from_ns);
  spell.total_ns = MIN(spell.total_ns, (spell.to_ns - spell.from_ns) * MAX_WORKERS);
  spell.gauged_ns = MIN(spell.gauged_ns, spell.total_ns);
  spell.computing_ns = MIN(spell.computing_ns, spell.gauged_ns);
  g_array_append_val(spells, spell);
}

static void read_ring(const SpellReader *reader, uint32_t end, uint64_t now_ns, GArray *spells) {
  for (uint32_t i = end - MIN(end - reader->read, SPELL_COUNT); i != end; i++)
    add_if_sound(reader, now_ns, spells, reader->shared->spells[i % SPELL_COUNT]);
}

void spells_read_sealed(SpellReader *reader, uint64_t now_ns, GArray *spells) {
  uint32_t sealed = reader->shared->spells_sealed;
  read_ring(reader, sealed, now_ns, spells);
  reader->shared->spells_read = reader->read = sealed;
}

// A thread's time on a core or waiting for one. 0 when it cannot be read.
static uint64_t read_gauge_ns(pid_t pid, int32_t tid) {
  g_autofree char *path = g_strdup_printf("/proc/%d/task/%" PRId32 "/schedstat", pid, tid);
  g_autofree char *text = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return 0;
  char *rest;
  uint64_t cpu_ns = g_ascii_strtoull(text, &rest, 10);
  return cpu_ns + g_ascii_strtoull(rest, NULL, 10);
}

static void gauge_running(SpellReader *reader, uint32_t index, Spell *run) {
  const SharedWorker *worker = &reader->shared->workers[index];
  uint64_t last_ns = worker->gauge_ns;
  double busy_ns = (double)worker->ungauged_ns + (double)run->total_ns;
  uint64_t gauge_ns = read_gauge_ns(target_pid(reader->process->target), worker->tid);
  if (gauge_ns && gauge_ns >= last_ns && worker->start_ns == run->from_ns) {
    reader->gauges[index].start_ns = run->from_ns;
    reader->gauges[index].computing = MIN((double)(gauge_ns - last_ns) / busy_ns, 1);
  }
  if (reader->gauges[index].start_ns == run->from_ns) {
    run->gauged_ns = run->total_ns;
    run->computing_ns = (uint64_t)(reader->gauges[index].computing * (double)run->total_ns);
  }
}

static Spell spell_until_now(uint64_t from_ns, uint64_t now_ns, uint32_t kind, uint32_t signature) {
  return (Spell){.from_ns = from_ns,
                 .to_ns = now_ns,
                 .total_ns = now_ns - from_ns,
                 .longest_ns = now_ns - from_ns,
                 .jobs = 1,
                 .signature = signature,
                 .kind = (uint16_t)MIN(kind, KIND_COUNT)};
}

void spells_read_growing(SpellReader *reader, uint64_t now_ns, GArray *spells) {
  const SharedPool *shared = reader->shared;
  read_ring(reader, shared->spells_written, now_ns, spells);
  for (uint32_t i = 0, count = shared->worker_count; i < count && i < MAX_WORKERS; i++) {
    const SharedWorker *worker = &shared->workers[i];
    uint64_t start_ns = worker->start_ns;
    if (!start_ns || start_ns > now_ns)
      continue;
    Spell run = spell_until_now(start_ns, now_ns, worker->kind, worker->signature);
    run.type = SPELL_RUN;
    if (run.total_ns >= SHORTEST_GAUGED_NS)
      gauge_running(reader, i, &run);
    add_if_sound(reader, now_ns, spells, run);
  }
}

static Holdups holdups_until(const SharedPool *shared, uint64_t now_ns) {
  Holdups holdups = shared->holdups;
  Flow flow = shared->flow;
  uint64_t changed_ns = shared->changed_ns;
  holdups_add(&holdups, flow, now_ns - MIN(changed_ns, now_ns));
  return holdups;
}

static void read_lane(SpellReader *reader, LaneId id, uint64_t now_ns, GArray *spells) {
  Lane *lane = &reader->shared->lanes[id];
  Holdups holdups = holdups_until(reader->shared, now_ns);
  BatchRange range = lane->range;
  uint64_t jobs_left = lane->queued; // batches may still count jobs that were cancelled
  for (uint32_t i = range.first; i < MIN(range.end, BATCH_COUNT) && jobs_left; i++) {
    Batch batch = lane->batches[i];
    if (batch.first_ns > now_ns)
      break;
    Spell wait = spell_until_now(batch.first_ns, now_ns, batch.kind, batch.signature);
    wait.type = wait_type(wait.longest_ns, id, batch.holdups, holdups, reader->process->threshold_ns);
    wait.jobs = (uint32_t)MIN(batch.jobs, jobs_left);
    jobs_left -= wait.jobs;
    add_if_sound(reader, now_ns, spells, wait);
  }
}

void spells_read_queued(SpellReader *reader, uint64_t now_ns, GArray *spells) {
  for (LaneId id = 0; id < LANE_COUNT; id++)
    read_lane(reader, id, now_ns, spells);
}
