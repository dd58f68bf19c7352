#include "record/scribe/boot.h"

#include "common/units.h"

enum { MOST_HELD = 256 };
// Between loading its code and listening, a server may wait for its database.
static const uint64_t PATIENCE_NS = 10 * NS_PER_S;

typedef struct {
  Episode *episode;
  Outcome outcome;
  LoopFacts facts;
  NamedTrace wait; // that the facts point to
} Held;

struct Boot {
  const SharedThread *slot;
  uint32_t (*loop_id)(void *context);
  void *context;
  GQueue held;
};

Boot *boot_new(const SharedThread *slot, uint32_t (*loop_id)(void *context), void *context) {
  return g_memdup2(&(Boot){slot, loop_id, context, G_QUEUE_INIT}, sizeof(Boot));
}

void boot_free(Boot *boot) {
  boot_flush(boot, UINT64_MAX);
  g_free(boot);
}

static bool is_over(const Boot *boot) {
  return boot->slot->listened_ns || boot->slot->serves;
}

static void send_blocks(const Boot *boot, Episode *episode, const Outcome *outcome, LoopFacts facts) {
  uint64_t listened_ns = boot->slot->listened_ns;
  facts.listened_ns = listened_ns <= outcome->end_ns + PATIENCE_NS ? listened_ns : 0;
  episode_report(episode, outcome, &facts, boot->loop_id, boot->context);
}

void boot_flush(Boot *boot, uint64_t now_ns) {
  for (Held *held; (held = g_queue_peek_head(&boot->held));) {
    if (!is_over(boot) && now_ns <= held->outcome.end_ns + PATIENCE_NS && boot->held.length <= MOST_HELD)
      return;
    send_blocks(boot, held->episode, &held->outcome, held->facts);
    episode_free(held->episode);
    stack_unref(held->wait.stack);
    g_free(g_queue_pop_head(&boot->held));
  }
}

static bool may_be_boot(const Episode *episode) {
  for (guint i = 0; i < episode->moments->len; i++)
    if (episode_moment(episode, i)->named.description.may_be_boot)
      return true;
  return false;
}

static Episode *take_contents(Episode *episode) {
  Episode *taken = episode_new();
  Episode empty = *taken;
  empty.stretch = episode->stretch;
  *taken = *episode;
  *episode = empty;
  return taken;
}

static void hold(Boot *boot, Episode *episode, const Outcome *outcome, const LoopFacts *facts) {
  Held *held = g_memdup2(&(Held){take_contents(episode), *outcome, *facts, {0}}, sizeof(Held));
  if (facts->wait) {
    held->wait = *facts->wait;
    held->facts.wait = &held->wait;
    stack_ref(held->wait.stack);
  }
  g_queue_push_tail(&boot->held, held);
}

void boot_report(Boot *boot, Episode *episode, const Outcome *outcome, const LoopFacts *facts) {
  boot_flush(boot, outcome->end_ns);
  if (outcome->state == BLOCK_ENDED && !is_over(boot) && may_be_boot(episode))
    hold(boot, episode, outcome, facts);
  else
    send_blocks(boot, episode, outcome, *facts);
}
