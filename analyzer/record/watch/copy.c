#include "record/watch/copy.h"

#include <errno.h>

#include "common/arch.h"

void copy_discard(Trace *trace) {
  if (trace)
    trace_free(trace);
}

Trace *copy_stack(const Watch *watch, const Registers *registers, bool after_call) {
  Image *image = watch->image;
  const SharedThread *slot = watch->slot;
  RuntimeHints hints = slot->hints;
  if (journal_is_behind())
    return NULL;
  errno = EPERM;
  Trace *trace = image->tracer ? trace_copy(image->tracer, registers, after_call, slot->stack_top, &hints) : NULL;
  if (!trace)
    image_note_loss(image, LOSS_ALL_STACKS, errno);
  return trace;
}

Registers copy_some_registers(uint64_t pc, uint64_t sp) {
  return (Registers){.values = {[REGISTER_PC] = pc, [REGISTER_SP] = sp}, .known = 1 << REGISTER_PC | 1 << REGISTER_SP};
}

Trace *copy_stack_above_hook(const Watch *watch, uint64_t frame) {
  Image *image = watch->image;
  FrameRecord record;
  errno = EPERM;
  if (!image->tracer || !target_read(image->target, frame, &record, sizeof record)) {
    image_note_loss(image, LOSS_ALL_STACKS, errno);
    return NULL;
  }
  Registers registers = copy_some_registers(record.return_address, frame + sizeof record);
  registers.values[REGISTER_FP] = record.caller_fp;
  registers.known |= 1 << REGISTER_FP;
  return copy_stack(watch, &registers, true);
}

bool copy_mark(const SharedThread *slot, Mark *mark) {
  uint64_t frame = slot->mark.frame;
  uint32_t serial = slot->mark.serial;
  *mark = slot->mark;
  mark->frame = frame;
  mark->serial = serial;
  return frame != 0;
}

bool copy_mark_holds(const SharedThread *slot, const Mark *mark) {
  return slot->mark.frame == mark->frame && slot->mark.serial == mark->serial;
}
