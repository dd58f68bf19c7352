#include "stacks/native/lines.h"

#include "stacks/native/dwarf_index.h"
#include "stacks/native/dwarf_names.h"
#include "stacks/native/elf_headers.h"
#include "stacks/native/files.h"
#include "stacks/native/guard.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <sys/mman.h>

enum { MAX_SCOPE_DEPTH = 256 };

// Mapped, since libdw would otherwise read every section whole.
typedef struct {
  const Binary *binary;
  Elf *elf;
  Dwarf *dwarf;
} MappedDwarf;

struct Lines {
  MappedDwarf own;
  MappedDwarf shared;
  Binary *shared_binary;
  DwarfIndex *index;
  bool has_faulted;
};

static void map_dwarf(void *context) {
  MappedDwarf *mapped = context;
  mapped->elf = elf_begin(mapped->binary->fd, ELF_C_READ_MMAP, NULL);
  mapped->dwarf = mapped->elf ? dwarf_begin_elf(mapped->elf, DWARF_C_READ, NULL) : NULL;
  if (mapped->dwarf)
    dwarf_new_oom_handler(mapped->dwarf, guard_leave); // its own exits
}

// The pages stay in the kernel's cache, and stop counting as ours. Where the file could not be mapped, the bytes are
// libelf's own copy, which is not aligned to a page, so the call fails.
static void release_pages(const MappedDwarf *mapped) {
  size_t size;
  void *bytes = mapped->elf ? elf_rawfile(mapped->elf, &size) : NULL;
  if (bytes)
    madvise(bytes, size, MADV_DONTNEED);
}

typedef struct {
  Lines *lines;
  bool is_needed;
  char path[PATH_MAX];
  uint8_t build_id[MAX_BUILD_ID_SIZE];
  size_t build_id_size;
} SharedLink;

static void read_shared_link(void *context) {
  SharedLink *link = context;
  const char *path;
  const void *build_id;
  ssize_t size = dwelf_dwarf_gnu_debugaltlink(link->lines->own.dwarf, &path, &build_id);
  link->is_needed = size > 0;
  if (link->is_needed) {
    g_strlcpy(link->path, path, sizeof link->path);
    link->build_id_size = MIN(size, MAX_BUILD_ID_SIZE);
    memcpy(link->build_id, build_id, link->build_id_size);
  }
}

static bool run(Lines *lines, void (*work)(void *), void *context) {
  lines->has_faulted = lines->has_faulted || !guard_run(work, context);
  return !lines->has_faulted;
}

// Left to itself, libdw would open the shared file with our rights, and whatever it is.
static bool attach_shared(Lines *lines, SharedDebugFinder finder) {
  SharedLink link = {.lines = lines};
  if (!run(lines, read_shared_link, &link) || !link.is_needed)
    return !lines->has_faulted;
  g_autofree char *own_path = file_path(lines->own.binary->fd);
  g_autofree char *folder = g_path_get_dirname(own_path ? own_path : "/");
  g_autofree char *path = g_canonicalize_filename(link.path, folder);
  lines->shared_binary = finder.open(build_id_text(link.build_id, link.build_id_size), path, finder.context);
  lines->shared.binary = lines->shared_binary;
  if (!lines->shared_binary || !run(lines, map_dwarf, &lines->shared) || !lines->shared.dwarf)
    return false;
  dwarf_setalt(lines->own.dwarf, lines->shared.dwarf);
  return true;
}

static void create_index(void *context) {
  Lines *lines = context;
  lines->index = dwarf_index_new(lines->own.dwarf);
}

Lines *lines_open(const Binary *binary, SharedDebugFinder finder) {
  Lines *lines = g_new0(Lines, 1);
  lines->own.binary = binary;
  if (run(lines, map_dwarf, &lines->own) && lines->own.dwarf && attach_shared(lines, finder) &&
      run(lines, create_index, lines))
    return lines;
  lines_close(lines);
  return NULL;
}

bool lines_shared_is_rewritten(const Lines *lines) {
  return lines->shared_binary && binary_is_rewritten(lines->shared_binary);
}

static void end_dwarf(void *context) {
  MappedDwarf *mapped = context;
  dwarf_end(mapped->dwarf);
  elf_end(mapped->elf);
}

void lines_close(Lines *lines) {
  if (!lines)
    return;
  g_clear_pointer(&lines->index, dwarf_index_free);
  run(lines, end_dwarf, &lines->own);
  run(lines, end_dwarf, &lines->shared);
  binary_unref(lines->shared_binary);
  g_free(lines);
}

static char *source_path(Dwarf_Die *unit, const char *file) {
  if (!file)
    return NULL;
  Dwarf_Attribute attribute;
  const char *folder = g_path_is_absolute(file) ? "/" : dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  if (folder && g_path_is_absolute(folder))
    return g_canonicalize_filename(file, folder);
  // Distributions rewrite the build's folder to ".".
  while (g_str_has_prefix(file, "./"))
    file += strlen("./");
  return g_strdup(file);
}

static SourcePlace call_site(Dwarf_Die *unit, Dwarf_Die *call) {
  SourcePlace place = {0};
  Dwarf_Attribute attribute;
  Dwarf_Word number;
  Dwarf_Files *files;
  if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
    place.line = number;
  if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
      !dwarf_getsrcfiles(unit, &files, NULL))
    place.file = source_path(unit, dwarf_filesrc(files, number, NULL, NULL));
  return place;
}

// Line 0 is code that the compiler has merged from several lines, and the file that goes with it means nothing.
static SourcePlace current_line(Dwarf_Die *unit, Dwarf_Die *function, uint64_t address) {
  Dwarf_Line *row = dwarf_getsrc_die(unit, address);
  int line = 0;
  if (!row || dwarf_lineno(row, &line))
    return (SourcePlace){0};
  const char *file = line <= 0 && function ? dwarf_decl_file(function) : NULL;
  return (SourcePlace){.file = source_path(unit, file ? file : dwarf_linesrc(row, NULL, NULL)), .line = MAX(line, 0)};
}

static bool enter_scope_at(Dwarf_Die *scope, uint64_t address) {
  for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
    if (dwarf_tag(scope) != DW_TAG_subprogram && dwarf_haspc(scope, address) > 0)
      return true;
  return false;
}

// The function at the address, then the calls that are inlined there, outermost first. Returns how many.
static size_t find_calls(DwarfIndex *index, Dwarf_Die *unit, uint64_t address, Dwarf_Die calls[MAX_SCOPE_DEPTH]) {
  if (!dwarf_index_find_function(index, unit, address, &calls[0]))
    return 0;
  size_t count = 1;
  Dwarf_Die scope = calls[0];
  while (count < MAX_SCOPE_DEPTH && enter_scope_at(&scope, address))
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
      calls[count++] = scope;
  return count;
}

typedef struct {
  DwarfIndex *index;
  uint64_t address;
  GArray *places;
} Query;

static void find_places(void *context) {
  Query *query = context;
  Dwarf_Die unit;
  if (!dwarf_index_find_unit(query->index, query->address, &unit))
    return;
  Dwarf_Die calls[MAX_SCOPE_DEPTH];
  size_t count = find_calls(query->index, &unit, query->address, calls);
  SourcePlace place = current_line(&unit, count ? &calls[count - 1] : NULL, query->address);
  for (; count > 1; count--) {
    place.function = dwarf_function_name(&calls[count - 1]);
    g_array_append_val(query->places, place);
    place = call_site(&unit, &calls[count - 1]);
  }
  place.function = count ? dwarf_function_name(&calls[0]) : NULL;
  g_array_append_val(query->places, place);
}

static void source_place_clear(void *element) {
  SourcePlace *place = element;
  g_free(place->function);
  g_free(place->file);
}

GArray *lines_find(Lines *lines, uint64_t address) {
  GArray *places = g_array_new(false, false, sizeof(SourcePlace));
  g_array_set_clear_func(places, source_place_clear);
  if (!lines || binary_is_rewritten(lines->own.binary))
    return places;
  if (!run(lines, find_places, &(Query){lines->index, address, places}))
    g_array_set_size(places, 0);
  release_pages(&lines->own);
  release_pages(&lines->shared);
  return places;
}
