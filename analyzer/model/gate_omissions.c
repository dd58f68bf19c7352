// Counts what the gate judges and what it leaves out.
#include "model/gate_steps.h"

void verdict_omit_process(Verdict *verdict, Omitted why, const char *name) {
  Omission *omission = &verdict->omissions[why];
  name = g_intern_string(name ?: "?");
  if (g_hash_table_add(omission->names, (char *)name))
    g_ptr_array_add(omission->processes, (char *)name);
}

// The longest is the whole block's duration, which is what --wall would judge.
static void omit_lost_time(Verdict *verdict, Omitted why, const Tally *tally, uint64_t lost_ns) {
  if (lost_ns && !verdict->policy->scope.wall)
    removal_add(&verdict->omissions[why].removal, tally->count, lost_ns, tally->max_ns);
}

static void count_block(Verdict *verdict, const Block *block) {
  const Scope *scope = &verdict->policy->scope;
  const Process *process = block->loop->process;
  const Tally *tally = &block->tally;
  Omitted why = scope_of_block(scope, process->pid, process->name, block->loop->role, block->stage);
  if (why) {
    removal_add(&verdict->omissions[why].removal, tally->count, scope_time_ns(scope, &tally->time),
                scope_max_ns(scope, tally));
    return;
  }
  omit_lost_time(verdict, OMITTED_NO_CORE, tally, tally->time.runqueue_ns);
  omit_lost_time(verdict, OMITTED_STOPPED, tally, tally->time.stopped_ns);
  if (!block->ended)
    removal_add(&verdict->cut_off, 1, scope_time_ns(scope, &block->time), scope_time_ns(scope, &block->time));
}

static void count_loop(Verdict *verdict, const Loop *loop) {
  const Process *process = loop->process;
  Omitted why = scope_of_block(&verdict->policy->scope, process->pid, process->name, loop->role, STAGE_RUNNING);
  if (!why) {
    verdict->loop_count++;
    verdict->iterations += loop->figures.iterations.count;
  } else if (loop->role != ROLE_HELPER) {
    verdict_omit_process(verdict, why, process->name);
  }
}

void gate_list_omissions(Verdict *verdict) {
  const Report *report = verdict->report;
  for (guint i = 0; i < report->loops->len; i++)
    count_loop(verdict, report->loops->pdata[i]);
  for (guint i = 0; i < report->blocks->len; i++)
    count_block(verdict, report->blocks->pdata[i]);
  verdict->omissions[OMITTED_TEST_RUNNER].removal = sieve_runner_work(verdict->sieve);
  verdict->omissions[OMITTED_DIVIDED].removal = sieve_divided(verdict->sieve);
}
