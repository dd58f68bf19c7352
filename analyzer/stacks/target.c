#include "stacks/target.h"

#include "stacks/native/rights.h"
#include "stacks/native/target_parts.h"

struct Target {
  pid_t pid;
  Process *process;
  AddressSpace *address_space;
};

Target *target_open(pid_t pid) {
  Target *target = g_atomic_rc_box_new(Target);
  target->pid = pid;
  target->process = process_open(pid);
  target->address_space = address_space_new(target->process);
  return target;
}

Target *target_ref(Target *target) {
  return g_atomic_rc_box_acquire(target);
}

static void target_clear(void *box) {
  Target *target = box;
  address_space_free(target->address_space);
  process_close(target->process);
}

void target_unref(Target *target) {
  if (target)
    g_atomic_rc_box_release_full(target, target_clear);
}

pid_t target_pid(const Target *target) {
  return target->pid;
}

Process *target_process(const Target *target) {
  return target->process;
}

AddressSpace *target_address_space(const Target *target) {
  return target->address_space;
}

void target_assume_rights(Target *target) {
  process_begin_tracing(target->process);
}

void target_restore_rights(G_GNUC_UNUSED Target *target) {
  rights_end_tracing();
}

bool target_read(Target *target, uint64_t address, void *buffer, size_t size) {
  return process_read_all(target->process, address, buffer, size);
}

int target_open_file(Target *target, const char *path) {
  return process_open_file(target->process, VIEW_PROCESS, path);
}

int64_t target_start_us(const Target *target) {
  return process_start_us(target->process);
}

void target_note_load(Target *target, uint64_t loaded_ns) {
  int64_t age_us = g_get_monotonic_time() - (int64_t)(loaded_ns / 1000);
  if (loaded_ns && age_us >= 0)
    process_set_start(target->process, g_get_real_time() - age_us);
}

int64_t target_path_moved_us(Target *target, const char *path) {
  return process_path_moved_us(target->process, path);
}

bool target_find_symbol(Target *target, const char *name, SymbolScope scope, Span *symbol) {
  return address_space_find_symbol(target->address_space, name, scope, symbol);
}

bool target_find_mapping(Target *target, uint64_t address, Mapping *mapping) {
  return address_space_find_mapping(target->address_space, address, mapping);
}
