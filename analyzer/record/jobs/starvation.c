#include "record/jobs/starvation.h"

#include "recording/order.h"

typedef struct {
  JobGroup jobs;
  uint64_t rank_ns;
} Group;

static void clear_group(void *group) {
  stack_unref(((Group *)group)->jobs.submitter);
}

static GArray *new_groups(const GArray *from) {
  GArray *groups = g_array_new(false, false, sizeof(Group));
  g_array_set_clear_func(groups, clear_group);
  for (guint i = 0; from && i < from->len; i++) {
    Group group = g_array_index(from, Group, i);
    stack_ref(group.jobs.submitter);
    g_array_append_val(groups, group);
  }
  return groups;
}

Starvation *starvation_new(Observed *process, uint32_t pool, uint64_t start_ns) {
  start_ns = MAX(start_ns, process->run_start_ns);
  return starvation_copy(&(Starvation){.process = process,
                                       .id = observed_new_starvation_id(process),
                                       .pool = pool,
                                       .start_ns = start_ns,
                                       .end_ns = start_ns,
                                       .computing = -1});
}

Starvation *starvation_copy(const Starvation *starvation) {
  Starvation *copy = g_memdup2(starvation, sizeof *starvation);
  copy->holders = new_groups(starvation->holders);
  copy->waiters = new_groups(starvation->waiters);
  return copy;
}

void starvation_free(Starvation *starvation) {
  g_array_unref(starvation->holders);
  g_array_unref(starvation->waiters);
  g_free(starvation);
}

static Group *add_jobs(GArray *groups, JobGroup jobs) {
  for (guint i = 0; i < groups->len; i++) {
    Group *group = &g_array_index(groups, Group, i);
    if (group->jobs.kind == jobs.kind && group->jobs.submitter == jobs.submitter) {
      group->jobs.jobs += jobs.jobs;
      group->jobs.longest_ns = MAX(group->jobs.longest_ns, jobs.longest_ns);
      return group;
    }
  }
  stack_ref(jobs.submitter);
  g_array_append_vals(groups, &(Group){.jobs = jobs}, 1);
  return &g_array_index(groups, Group, groups->len - 1);
}

void starvation_add_holders(Starvation *starvation, JobGroup jobs, uint64_t held_ns) {
  add_jobs(starvation->holders, jobs)->rank_ns += held_ns;
}

void starvation_add_waiters(Starvation *starvation, JobGroup jobs) {
  Group *group = add_jobs(starvation->waiters, jobs);
  group->rank_ns = group->jobs.longest_ns;
}

static int by_falling_rank(const void *left, const void *right) {
  return ORDER(((const Group *)right)->rank_ns, ((const Group *)left)->rank_ns);
}

static JobGroup *list_ranked(GArray *groups) {
  g_array_sort(groups, by_falling_rank);
  JobGroup *list = g_new(JobGroup, groups->len);
  for (guint i = 0; i < groups->len; i++)
    list[i] = g_array_index(groups, Group, i).jobs;
  return list;
}

void starvation_send(Starvation *starvation, BlockState state) {
  g_autofree JobGroup *holders = list_ranked(starvation->holders);
  g_autofree JobGroup *waiters = list_ranked(starvation->waiters);
  StarvationRecord record = {.id = starvation->id,
                             .pool = starvation->pool,
                             .state = state,
                             .start_ns = starvation->start_ns - starvation->process->run_start_ns,
                             .duration_ns = MAX(starvation->end_ns, starvation->start_ns) - starvation->start_ns,
                             .lookups_only = starvation->lookups_only,
                             .computing = starvation->computing,
                             .holders = holders,
                             .holder_count = starvation->holders->len,
                             .waiters = waiters,
                             .waiter_count = starvation->waiters->len};
  observed_send(starvation->process, &(Record){.type = RECORD_STARVATION, .starvation = record});
}
