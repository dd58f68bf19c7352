#include "preload/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

#include "common/system.h"
#include "preload/process.h"

bool probe_is_readable(const void *address, size_t size) {
  enum { NO_SUCH_ACTION = -1, MASK_SIZE = 8 };
  uintptr_t first_page = (uintptr_t)address / PAGE_BYTES;
  uintptr_t last_page = ((uintptr_t)address + size - 1) / PAGE_BYTES;
  // The kernel reads the mask before it refuses the action. Every threaded program is allowed this call.
  for (uintptr_t page = first_page; page <= last_page; page++)
    if (SYSTEM_CALL(rt_sigprocmask, NO_SUCH_ACTION, page * PAGE_BYTES, NULL, MASK_SIZE) != -EINVAL)
      return false;
  return first_page && first_page <= last_page;
}

bool probe_argument(const void *address, size_t size) {
  enum { REMEMBERED = 4 };
  static __thread Extent readable[REMEMBERED];
  static __thread unsigned oldest;
  uintptr_t start = (uintptr_t)address;
  for (const Extent *known = readable; known < readable + REMEMBERED; known++)
    if (extent_holds(*known, start) && extent_holds(*known, start + size - 1))
      return true;
  if (!address || !size || !settings.is_recorded || !probe_is_readable(address, size))
    return false;
  uintptr_t first = start / PAGE_BYTES * PAGE_BYTES;
  uintptr_t end = ((start + size - 1) / PAGE_BYTES + 1) * PAGE_BYTES;
  readable[oldest++ % REMEMBERED] = (Extent){first, end - first};
  return true;
}

Extent probe_module(uintptr_t address) {
  struct dl_find_object found;
  if (_dl_find_object((void *)address, &found) != 0)
    return (Extent){0};
  return (Extent){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end - (uintptr_t)found.dlfo_map_start};
}

Extent probe_code(uintptr_t address) {
  struct dl_find_object found;
  if (_dl_find_object((void *)address, &found) != 0)
    return (Extent){0};
  // A program with holes between its segments is found one segment at a time, so this may be code and no header.
  const ElfW(Ehdr) *header = found.dlfo_map_start;
  if (!probe_is_readable(header, PAGE_BYTES) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE_BYTES)
    return probe_module(address);
  const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
  for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
    Extent code = {found.dlfo_link_map->l_addr + segment->p_vaddr, segment->p_memsz};
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && extent_holds(code, address))
      return code;
  }
  return (Extent){0};
}
