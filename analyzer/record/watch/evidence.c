#include "record/watch/evidence.h"

#include "common/system.h"
#include "record/watch/copy.h"

enum { MOST_EVIDENCE_TRIES = 64 };

static void post_evidence(Watch *watch, Evidence evidence) {
  trace_decode(evidence.trace);
  if (evidence.kind == EVIDENCE_WAIT) {
    Key *key = &watch->slot->keys[evidence.index % KEY_COUNT];
    key->sampled_serial = (uint32_t)evidence.serial;
  }
  watch->evidence_tries = 0;
  journal_post_evidence(watch->journal, &evidence);
}

void evidence_serve_request(Watch *watch) {
  static const EvidenceKind KINDS[] = {
      [REQUEST_WAIT] = EVIDENCE_WAIT, [REQUEST_CALLER] = EVIDENCE_CALLER, [REQUEST_SUBMITTER] = EVIDENCE_SUBMITTER};
  SharedThread *slot = watch->slot;
  Request *request = &slot->request;
  uint32_t turn = request->turn;
  if (!(turn & 1))
    return;
  Evidence evidence = {.kind = KINDS[request->purpose % G_N_ELEMENTS(KINDS)], .index = request->tag};
  evidence.serial = slot->keys[evidence.index % KEY_COUNT].serial;
  evidence.trace = copy_stack_above_hook(watch, request->frame);
  bool has_stood_still = atomic_compare_exchange_strong(&request->turn, &turn, turn + 1);
  word_wake(&request->turn);
  if (evidence.trace && has_stood_still)
    post_evidence(watch, evidence);
  else
    copy_discard(evidence.trace);
}

bool evidence_take_unasked(Watch *watch) {
  SharedThread *slot = watch->slot;
  Mark mark;
  if (watch->evidence_tries >= MOST_EVIDENCE_TRIES || !copy_mark(slot, &mark))
    return false;
  const Key *key = &slot->keys[slot->current % KEY_COUNT];
  const ParkSite *site = &slot->sites[mark.site % PARK_SITE_COUNT];
  Evidence evidence;
  if (mark.kind == MARK_WAIT && key->sampled_serial != key->serial)
    evidence = (Evidence){EVIDENCE_WAIT, (uint64_t)(key - slot->keys), key->serial, NULL};
  else if (mark.kind == MARK_PARK && site->verdict == SITE_UNJUDGED && mark.serial != watch->evidence_serial)
    evidence = (Evidence){EVIDENCE_PARK, (uint64_t)(site - slot->sites), mark.frame, NULL};
  else
    return false;
  watch->evidence_tries++;
  evidence.trace = copy_stack_above_hook(watch, mark.frame);
  if (evidence.trace && copy_mark_holds(slot, &mark)) {
    watch->evidence_serial = mark.serial;
    post_evidence(watch, evidence);
  } else {
    copy_discard(evidence.trace);
  }
  return true;
}
