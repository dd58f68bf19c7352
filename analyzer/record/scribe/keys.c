#include "record/scribe/keys.h"

#include "record/scribe/shapes.h"

Interest keys_interest(const KeyNotes *notes, uint64_t start_ns) {
  return notes->judged_start_ns == start_ns ? notes->interest : INTEREST_OPEN;
}

void keys_judge(KeyNotes *notes, uint64_t start_ns, Interest interest) {
  notes->judged_start_ns = 0;
  notes->interest = interest;
  notes->judged_start_ns = start_ns;
}

void keys_forget_wait(KeyNotes *notes) {
  trace_free(g_steal_pointer(&notes->wait_trace));
  stack_unref(notes->wait.stack);
  notes->wait = (NamedTrace){0};
}

const NamedTrace *keys_last_wait(KeyNotes *notes) {
  if (notes->wait_trace && !notes->wait.stack)
    notes->wait = trace_name(notes->wait_trace);
  return notes->wait.stack ? &notes->wait : NULL;
}

static const NamedTrace *wait_of(KeyNotes *notes, uint32_t serial) {
  return notes->wait_serial == serial ? keys_last_wait(notes) : NULL;
}

void keys_judge_rivals(KeyNotes keys[KEY_COUNT], const SharedThread *slot, unsigned key, const Stretch *stretch) {
  for (unsigned rival = 0; rival < KEY_COUNT; rival++) {
    if (!(stretch->rivals >> rival & 1) || keys_interest(&keys[key], stretch->start_ns) != INTEREST_OPEN)
      continue;
    const NamedTrace *outer = wait_of(&keys[key], stretch->serial);
    const NamedTrace *inner = wait_of(&keys[rival], slot->keys[rival].serial);
    Nesting nesting = outer && inner ? shapes_nesting(outer, inner) : NESTING_UNKNOWN;
    if (nesting != NESTING_UNKNOWN)
      keys_judge(&keys[key], stretch->start_ns, nesting == NESTING_INSIDE ? INTEREST_SURE : INTEREST_NONE);
  }
}

bool keys_is_inside_another_block(const KeyNotes keys[KEY_COUNT], unsigned key, uint64_t start_ns) {
  for (unsigned other = 0; other < KEY_COUNT; other++) {
    const Episode *outer = keys[other].episode;
    if (other != key && outer && outer->stretch.start_ns < start_ns &&
        keys_interest(&keys[other], outer->stretch.start_ns) == INTEREST_SURE)
      return true;
  }
  return false;
}
