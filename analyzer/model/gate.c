#include "model/gate.h"

#include "common/units.h"
#include "model/gate_steps.h"
#include "model/model.h"

struct Gate {
  const Policy *policy;
  Model *model;
  Sieve *sieve;
  Verdict verdict;
};

static void doubt_clear(void *doubt) {
  g_free(((Doubt *)doubt)->cause);
  g_free(((Doubt *)doubt)->remedy);
}

static void set_clear(void *set) {
  finding_set_clear(set);
}

static GArray *array_new(guint element_size, GDestroyNotify clear) {
  GArray *array = g_array_new(false, false, element_size);
  g_array_set_clear_func(array, clear);
  return array;
}

Gate *gate_new(const Policy *policy) {
  Gate *gate = g_new0(Gate, 1);
  gate->policy = policy;
  Moment since = {policy->scope.warmup_ns ? MOMENT_OFFSET : MOMENT_NONE, policy->scope.warmup_ns};
  gate->model = model_new(&(ModelOptions){.since = since, .keep_samples = true});
  gate->sieve = sieve_new(&policy->scope, policy->rules);
  gate->verdict = (Verdict){.policy = policy,
                            .sieve = gate->sieve,
                            .breaches = array_new(sizeof(Breach), NULL),
                            .doubts = array_new(sizeof(Doubt), doubt_clear),
                            .starvations_accepted = g_new0(Removal, policy->rules->len + 1),
                            .finding_sets = array_new(sizeof(FindingSet), set_clear)};
  for (Omitted why = 0; why < OMITTED_COUNT; why++)
    gate->verdict.omissions[why] = (Omission){.processes = g_ptr_array_new(), .names = g_hash_table_new(NULL, NULL)};
  return gate;
}

void gate_free(Gate *gate) {
  for (Omitted why = 0; why < OMITTED_COUNT; why++) {
    g_ptr_array_unref(gate->verdict.omissions[why].processes);
    g_hash_table_unref(gate->verdict.omissions[why].names);
  }
  g_array_unref(gate->verdict.breaches);
  g_array_unref(gate->verdict.doubts);
  g_array_unref(gate->verdict.finding_sets);
  g_free(gate->verdict.starvations_accepted);
  sieve_free(gate->sieve);
  model_free(gate->model);
  g_free(gate);
}

Sink gate_sink(Gate *gate, const char *path) {
  return sieve_sink(gate->sieve, model_sink_for(gate->model, path));
}

static const Report *finish_report(Gate *gate) {
  sieve_finish(gate->sieve);
  return model_report(gate->model);
}

FindingSet gate_findings(Gate *gate) {
  return finding_set_of_report(finish_report(gate), &gate->policy->scope);
}

// A command that failed early often leaves nothing to judge, and its failure is then the cause to look into.
static Outcome outcome_of(const Verdict *verdict) {
  if (verdict->breaches->len)
    return OUTCOME_BROKEN;
  if (verdict->wait_status)
    return OUTCOME_COMMAND_FAILED;
  return verdict->doubts->len ? OUTCOME_UNJUDGED : OUTCOME_PASSED;
}

const Verdict *gate_judge(Gate *gate, int wait_status) {
  Verdict *verdict = &gate->verdict;
  verdict->report = finish_report(gate);
  verdict->wait_status = wait_status;
  gate_list_omissions(verdict);
  gate_list_doubts(verdict);
  gate_judge_loops(verdict);
  gate_judge_pools(verdict);
  verdict->outcome = outcome_of(verdict);
  return verdict;
}

uint64_t policy_finest_limit_ns(const Policy *policy) {
  uint64_t finest_ns = UINT64_MAX;
  for (LimitId id = 0; id < LIMIT_COUNT; id++)
    if (policy->limits[id].name && id != LIMIT_QUEUE_DEPTH)
      finest_ns = MIN(finest_ns, policy->limits[id].amount);
  return finest_ns;
}

uint64_t policy_interval_ns(const Policy *policy) {
  enum { SAMPLES_PER_LIMIT = 40 };
  return CLAMP(policy_finest_limit_ns(policy) / SAMPLES_PER_LIMIT, NS_PER_MS, 5 * NS_PER_MS);
}

bool verdict_is_broken(const Verdict *verdict, LimitId id) {
  for (guint i = 0; i < verdict->breaches->len; i++)
    if (g_array_index(verdict->breaches, Breach, i).limit == id)
      return true;
  return false;
}

bool verdict_is_in_doubt(const Verdict *verdict, LimitId id) {
  for (guint i = 0; i < verdict->doubts->len; i++)
    if (g_array_index(verdict->doubts, Doubt, i).limits & 1U << id)
      return true;
  return false;
}
