// Writes allow rules as loopspy.json has them, and finds those that would accept a breach.
#include <cJSON.h>
#include <string.h>

#include "common/units.h"
#include "model/identity.h"
#include "recording/names.h"
#include "reports/repository.h"
#include "reports/verdict_wording.h"

static const uint64_t CEILING_STEP_NS = 10 * NS_PER_MS;
static const double CEILING_HEADROOM = 1.5;

static char *ceiling_text(uint64_t ceiling_ns) {
  return ceiling_ns ? g_strdup_printf("%.10gms", (double)ceiling_ns / NS_PER_MS) : NULL;
}

char *rule_text(const AllowRule *rule, const char *reason) {
  g_autofree char *ceiling = ceiling_text(rule->ceiling_ns);
  g_autofree char *callee_ceiling = ceiling_text(rule->callee_ceiling_ns);
  g_autofree char *fingerprint = rule->fingerprint ? g_strdup_printf("%08x", rule->fingerprint) : NULL;
  const char *const members[][2] = {{"pool", rule->pool}, {"function", rule->function},
                                    {"file", rule->file}, {"fingerprint", fingerprint},
                                    {"call", rule->call}, {"cause", rule->cause ? CAUSE_NAMES[rule->cause] : NULL},
                                    {"max", ceiling},     {"max-callee", callee_ceiling},
                                    {"reason", reason}};
  cJSON *object = cJSON_CreateObject();
  for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
    if (members[i][1])
      cJSON_AddStringToObject(object, members[i][0], members[i][1]);
  char *text = cJSON_PrintUnformatted(object);
  cJSON_Delete(object);
  return text;
}

// As much of the path as holds in every checkout.
static const char *file_for_rule(const Frame *frame, const char *directory) {
  if (!frame->file)
    return frame->module;
  g_autofree char *path = frame->origin == ORIGIN_USER ? repository_path(frame) : NULL;
  g_autofree char *place = frame_place(&(Frame){.file = frame->file}, directory ?: "");
  return g_intern_string(path && g_str_has_suffix(frame->file, path) ? path : place);
}

typedef struct {
  AllowRule rule;
  uint64_t block_ns; // that it matches of the block in hand
  uint64_t max_ns;
} Offered;

typedef struct {
  GArray *rules; // of Offered
  const Scope *scope;
  const char *directory;
  uint64_t callee_ceiling_ns;
} Offer;

static bool is_same_rule(const AllowRule *one, const AllowRule *other) {
  return !g_strcmp0(one->function, other->function) && !g_strcmp0(one->file, other->file) &&
         !g_strcmp0(one->call, other->call) && one->fingerprint == other->fingerprint && one->cause == other->cause;
}

static void offer_rule(Offer *offer, AllowRule rule, uint64_t time_ns) {
  if (!rule.cause && !rule.function && !rule.file && !rule.call)
    return;
  guint at = 0;
  while (at < offer->rules->len && !is_same_rule(&g_array_index(offer->rules, Offered, at).rule, &rule))
    at++;
  if (at == offer->rules->len)
    g_array_append_vals(offer->rules, &(Offered){.rule = rule}, 1);
  Offered *offered = &g_array_index(offer->rules, Offered, at);
  offered->block_ns += time_ns;
  offered->max_ns = MAX(offered->max_ns, offered->block_ns);
}

// A rule also takes the small callees that were beside it, so it has room for one.
static char *offered_text(const Offered *offered, uint64_t finding_ns) {
  AllowRule rule = offered->rule;
  uint64_t wanted_ns = (double)MIN(offered->max_ns + rule.callee_ceiling_ns, finding_ns) * CEILING_HEADROOM;
  rule.ceiling_ns = (wanted_ns / CEILING_STEP_NS + 1) * CEILING_STEP_NS;
  return rule_text(&rule, rule.reason ?: "why this is acceptable");
}

// The narrowest that there are words for. The frame may be `main`, so what else it calls must not go with it.
static void offer_place(Offer *offer, const Frame *frame, const char *operation, uint64_t time_ns) {
  AllowRule rule = {.call = operation};
  if (frame) {
    rule.function = frame_has_name(frame) ? frame->function : NULL;
    rule.file = file_for_rule(frame, offer->directory);
    // Many functions of a file may be "<lambda>". An address changes with each build, so it is the last resort.
    if ((!rule.function || strchr("<(", *rule.function)) && !(frame_is_stripped(frame) && operation))
      rule.fingerprint = rule_fingerprint_of(frame);
    rule.callee_ceiling_ns = rule.function || rule.file ? offer->callee_ceiling_ns : 0;
  }
  offer_rule(offer, rule, time_ns);
}

static void offer_portion(void *offer, const Portion *portion) {
  offer_place(offer, portion->anchor ?: portion_blame(portion).culprit, portion->operation,
              scope_time_ns(((Offer *)offer)->scope, &portion->time));
}

// One rule for each place with half of what a callee may take, so that what is left stays clear of that in other runs.
static void offer_block(Offer *offer, const Block *block, const Attribution *blame) {
  bool is_of_cause = blame->cause == CAUSE_GC || blame->cause == CAUSE_MANY_CALLBACKS;
  uint64_t block_ns = scope_max_ns(offer->scope, &block->tally);
  for (guint i = 0; i < offer->rules->len; i++)
    g_array_index(offer->rules, Offered, i).block_ns = 0;
  if (is_of_cause)
    offer_rule(offer, (AllowRule){.cause = blame->cause}, block_ns);
  BlockRecord record = {.duration_ns = block->duration_ns,
                        .time = block->time,
                        .samples = block->samples,
                        .sample_count = block->sample_count};
  if (blame->cause != CAUSE_MANY_CALLBACKS)
    portions_find(&record, &(PortionSink){offer->callee_ceiling_ns / 2, 0, is_of_cause, offer_portion, offer});
  if (!offer->rules->len)
    offer_place(offer, blame->culprit, blame->operation ?: blame->call, block_ns);
}

static void offer_finding(Offer *offer, const Verdict *verdict, const JudgedFinding *finding) {
  const Limit *limit = &verdict->policy->limits[LIMIT_BLOCK];
  offer->callee_ceiling_ns = MAX(limit->name ? limit->amount : 2 * verdict->report->threshold_ns, NS_PER_MS);
  offer_block(offer, finding->longest, &finding->blame);
  for (guint i = 0; limit->name && i < finding->blocks->len; i++) {
    const Block *block = finding->blocks->pdata[i];
    if (scope_max_ns(&verdict->policy->scope, &block->tally) > limit->amount)
      offer_block(offer, block, &finding->blame);
  }
}

static void offer_holders(Offer *offer, const Breach *breach) {
  const Starvation *starvation = breach->starvation;
  for (const JobGroup *jobs = starvation->holders; jobs < starvation->holders + starvation->holder_count; jobs++) {
    const Frame *submitter = stack_culprit(jobs->submitter);
    AllowRule rule = {.pool = breach->pool->kind, .call = jobs->kind};
    rule.function = submitter && frame_has_name(submitter) ? submitter->function : NULL;
    rule.file = submitter ? file_for_rule(submitter, offer->directory) : NULL;
    if (holder_is_notable(starvation, jobs))
      offer_rule(offer, rule, breach->measured);
  }
}

char *breach_remedy(const Verdict *verdict, const Breach *breach) {
  GString *text = g_string_new(NULL);
  if (!breach->finding && !(breach->limit == LIMIT_QUEUE_WAIT && breach->starvation))
    return g_string_free(text, false);
  g_autoptr(GArray) rules = g_array_new(false, false, sizeof(Offered));
  Offer offer = {.rules = rules, .scope = &verdict->policy->scope, .directory = breach->process->run->header.directory};
  uint64_t longest_ns = breach->finding ? breach->finding->max_ns : breach->measured;
  if (breach->outgrown) {
    offer_rule(&offer, *breach->outgrown, longest_ns);
    append_line(text, "It has outgrown its allow rule's %s. To accept it, change the rule in %s to:",
                duration_text(breach->outgrown->ceiling_ns).text, verdict->policy->config);
  } else {
    if (breach->finding)
      offer_finding(&offer, verdict, breach->finding);
    else
      offer_holders(&offer, breach);
    if (rules->len)
      append_line(text, "To accept it, add %s to \"allow\" in %s:", rules->len > 1 ? "these" : "this",
                  verdict->policy->config);
    else
      append_line(text, "It has no stack, so no allow rule can accept it.");
  }
  for (guint i = 0; i < rules->len; i++) {
    g_autofree char *json = offered_text(&g_array_index(rules, Offered, i), longest_ns);
    append_line(text, "  %s%s", json, i + 1 < rules->len ? "," : "");
  }
  return g_string_free(text, false);
}
