#include "stacks/native/flow.h"

#include "stacks/native/instructions.h"

enum { MOST_VISITS = 1 << 16 };

typedef struct {
  Binary *binary;
  const Instruction *goal;
  GHashTable *visited;
  GPtrArray *sure;    // instructions that are reached
  GPtrArray *dubious; // that are reached if some call returns
  bool is_lost;
  bool returns;
} Search;

// A compiler may copy a call, as when it peels off a loop's first turn.
static bool is_goal(const Search *search, const Instruction *instruction) {
  return instruction == search->goal || (instruction->course == GOES_AND_RETURNS && instruction->target &&
                                         instruction->target == search->goal->target);
}

static void go_on_from(Search *search, const Instruction *instruction) {
  Course course = instruction->course;
  const Instruction *next = instruction + 1;
  search->is_lost |= course == GOES_ANYWHERE;
  search->returns |= course == GOES_OUT;
  if (course == GOES_EITHER_WAY || course == GOES_TO_TARGET) {
    const Instruction *target = instruction_at(search->binary, instruction->target);
    search->is_lost |= !target;
    if (target)
      g_ptr_array_add(search->sure, (void *)target);
  }
  // After a call that never returns come padding, and code that is there for a jump.
  const Instruction *after_padding = next;
  while (course == GOES_AND_RETURNS && after_padding->is_padding)
    after_padding++;
  if (next->span.size && (course == GOES_ON || course == GOES_AND_RETURNS || course == GOES_EITHER_WAY))
    g_ptr_array_add(course == GOES_AND_RETURNS && after_padding->is_jumped_to ? search->dubious : search->sure,
                    (void *)next);
}

static Answer explore(Search *search) {
  for (bool is_sure = true; search->sure->len || search->dubious->len;) {
    is_sure &= search->sure->len > 0;
    GPtrArray *pending = search->sure->len ? search->sure : search->dubious;
    const Instruction *instruction = g_ptr_array_steal_index(pending, pending->len - 1);
    if (is_goal(search, instruction))
      return is_sure ? ANSWER_YES : ANSWER_UNKNOWN;
    if (g_hash_table_size(search->visited) == MOST_VISITS)
      return ANSWER_UNKNOWN;
    if (g_hash_table_add(search->visited, (void *)instruction))
      go_on_from(search, instruction);
  }
  return search->is_lost ? ANSWER_UNKNOWN : ANSWER_NO;
}

// Whether the thread can come from one instruction to a call without leaving their function.
static Answer reaches(const NativeFrame *call, uint64_t from) {
  Binary *binary = call->module->binary;
  const Instruction *start = instruction_at(binary, from);
  g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) sure = g_ptr_array_new();
  g_autoptr(GPtrArray) dubious = g_ptr_array_new();
  Search search = {binary, instruction_at(binary, call->address), visited, sure, dubious, false, false};
  if (!start || !search.goal)
    return ANSWER_UNKNOWN;
  go_on_from(&search, start);
  Answer answer = explore(&search);
  // A callback that exits or hangs leads nowhere, and yet is no clean-up.
  return answer == ANSWER_NO && !search.returns && start != search.goal ? ANSWER_UNKNOWN : answer;
}

// The frame of the sample that was really called, next to the one at `*depth` on the way in. NULL when there is none.
static const Frame *next_inward(const Stack *sample, uint32_t *depth) {
  while (*depth > 0)
    if (!sample->frames[--*depth]->inlined)
      return sample->frames[*depth];
  return NULL;
}

// From the root, the two stacks make the same calls up to one function, in which they part. The wait comes again if it
// can be reached from the sample's place there, or if one of those calls can be made again.
Answer flow_leads_back(const Walk *wait, const Stack *sample) {
  Answer answer = ANSWER_NO;
  uint32_t depth = sample->depth;
  for (guint i = wait->frames->len; wait->reaches_root && i-- > 0;) {
    const NativeFrame *call = &g_array_index(wait->frames, NativeFrame, i);
    const Frame *frame = next_inward(sample, &depth);
    if (!frame || !call->module || !call->module->binary || g_strcmp0(frame->module, call->module->name))
      break;
    bool has_parted = frame->offset != call->address;
    Answer here = !has_parted && call->module->origin == ORIGIN_RUNTIME ? ANSWER_NO : reaches(call, frame->offset);
    if (here == ANSWER_YES)
      return here;
    if (here == ANSWER_UNKNOWN)
      answer = here;
    if (has_parted)
      return frame->function_offset == call->function_offset ? answer : ANSWER_UNKNOWN;
  }
  return ANSWER_UNKNOWN;
}
