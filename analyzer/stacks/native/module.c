#include "stacks/native/module.h"

#include "stacks/native/files.h"
#include "stacks/native/memory_image.h"
#include "stacks/native/origin.h"
#include "stacks/native/symbol_table.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef enum { BUILD_SAME, BUILD_DIFFERS, BUILD_UNKNOWN } BuildMatch;

static char *map_file_link(const Region *region) {
  return g_strdup_printf("map_files/%lx-%lx", region->span.address, region->span.address + region->span.size);
}

// Segments can share a page of the file, so only an executable one tells where the code lies.
static bool find_bias(const Binary *binary, const Region *region, uint64_t *bias) {
  for (guint i = 0; i < binary->segments->len; i++) {
    const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);
    if ((segment->p_flags & PF_X) && region->file_offset < segment->p_offset + segment->p_filesz &&
        segment->p_offset < region->file_offset + region->span.size) {
      *bias = region->span.address - region->file_offset + segment->p_offset - segment->p_vaddr;
      return true;
    }
  }
  return false;
}

static BuildMatch compare_build_id(const Module *module, Process *process) {
  const Binary *binary = module->binary;
  if (!binary || !binary->build_id || !module->region.image_start)
    return BUILD_UNKNOWN;
  uint8_t mapped[MAX_BUILD_ID_SIZE];
  Span id = binary->build_id_span;
  if (!process_read_all(process, module->bias + id.address, mapped, id.size))
    return BUILD_UNKNOWN;
  return memcmp(mapped, binary->build_id_bytes, id.size) ? BUILD_DIFFERS : BUILD_SAME;
}

// Compares pages from all over the code.
static bool has_mapped_code(const Module *module, Process *process) {
  enum { PAGE_BYTES = 4096, MAX_PAGES = 64 };
  const Region *region = &module->region;
  uint64_t size = MIN(region->span.size, module->binary->status.st_size - region->file_offset);
  uint64_t step = (size / PAGE_BYTES / MAX_PAGES + 1) * PAGE_BYTES;
  for (uint64_t at = 0; at < size; at += step) {
    char in_file[PAGE_BYTES];
    char mapped[PAGE_BYTES];
    size_t count = MIN(size - at, PAGE_BYTES);
    if (!file_read(module->binary->fd, region->file_offset + at, in_file, count) ||
        !process_read_all(process, region->span.address + at, mapped, count) || memcmp(in_file, mapped, count) != 0)
      return false;
  }
  return true;
}

// Devices are not compared: overlayfs and btrfs show one in the mappings and another to stat. The number alone does
// not prove a file that has changed since the process started: overlayfs keeps it when it writes to a copy of the
// mapped file, and a new file can have it once the process has gone.
static bool is_mapped_inode(const Module *module, Process *process) {
  const struct stat *status = &module->binary->status;
  return status->st_ino == module->region.inode &&
         (timespec_us(status->st_ctim) <= process_start_us(process) || has_mapped_code(module, process));
}

static bool try_file(Module *module, Process *process, View view, const char *path) {
  module->binary = binary_open_shared(process_open_file(process, view, path));
  if (module->binary && find_bias(module->binary, &module->region, &module->bias)) {
    BuildMatch match = compare_build_id(module, process);
    if (match == BUILD_SAME || (match == BUILD_UNKNOWN && is_mapped_inode(module, process)))
      return true;
  }
  g_clear_pointer(&module->binary, binary_unref);
  return false;
}

static bool open_file(Module *module, Process *process) {
  const char *path = module->region.path;
  g_autofree char *link = map_file_link(&module->region);
  return module->region.inode &&
         ((module->is_program && try_file(module, process, VIEW_PROC, "exe")) ||
          try_file(module, process, VIEW_RECORDER, path) || try_file(module, process, VIEW_PROCESS, path) ||
          try_file(module, process, VIEW_PROC, link));
}

Module *module_open(Process *process, const Region *region, const char *program) {
  Module *module = g_atomic_rc_box_new0(Module);
  module->region = *region;
  const char *path = module->region.path = g_intern_string(region->path);
  const char *slash = strrchr(path, '/');
  module->name = slash ? slash + 1 : path;
  module->is_program = !g_strcmp0(path, program);
  module->origin = origin_of_module(path, program);
  if (!open_file(module, process)) {
    module->binary = memory_image_open(process, region);
    if (module->binary && !find_bias(module->binary, region, &module->bias))
      g_clear_pointer(&module->binary, binary_unref);
  }
  Span symbol;
  if (module->binary && symbol_table_find(module->binary, NODE_ENTRY_SYMBOL, SYMBOLS_EXPORTED, &symbol))
    module->origin = ORIGIN_RUNTIME;
  return module;
}

Module *module_ref(Module *module) {
  return g_atomic_rc_box_acquire(module);
}

static void module_clear(void *module) {
  binary_unref(((Module *)module)->binary);
}

void module_unref(Module *module) {
  g_atomic_rc_box_release_full(module, module_clear);
}

bool module_matches(const Module *module, Process *process, const Region *region) {
  const Region *own = &module->region;
  if (!region->executable || own->span.address != region->span.address || own->span.size != region->span.size ||
      own->file_offset != region->file_offset || own->inode != region->inode || !region->path)
    return false;
  return module->binary && !binary_is_rewritten(module->binary) && compare_build_id(module, process) != BUILD_DIFFERS;
}

// Without a build id: the same file must lie at the same addresses.
static bool has_same_file(const Module *module, Process *process) {
  g_autofree char *link = map_file_link(&module->region);
  g_autofree char *path = process_read_link(process, link);
  if (!path)
    return errno != ENOENT;
  bool deleted = path_strip_deleted(path);
  if (strcmp(path, module->region.path) != 0)
    return false;
  struct stat status;
  return deleted || (!stat(path, &status) && status.st_ino == module->region.inode);
}

bool module_is_in_place(const Module *module, Process *process) {
  if (binary_is_rewritten(module->binary))
    return false;
  if ((module->is_program && module->region.image_start) || !module->region.inode)
    return true;
  BuildMatch match = compare_build_id(module, process);
  return match == BUILD_UNKNOWN ? has_same_file(module, process) : match == BUILD_SAME;
}
