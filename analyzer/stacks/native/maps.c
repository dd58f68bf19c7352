#include "stacks/native/maps.h"

#include <string.h>

bool path_strip_deleted(char *path) {
  static const char mark[] = " (deleted)";
  if (!g_str_has_suffix(path, mark))
    return false;
  path[strlen(path) - strlen(mark)] = '\0';
  return true;
}

static char *next_field(char *at) {
  at += strcspn(at, " ");
  return at + strspn(at, " ");
}

// start-end perms offset major:minor inode path
static Region parse_line(char *line) {
  Region region = {0};
  char *at;
  region.span.address = strtoull(line, &at, 16);
  region.span.size = strtoull(at + (*at == '-'), &at, 16) - region.span.address;
  at = next_field(at);
  region.executable = strnlen(at, 3) == 3 && at[2] == 'x';
  region.file_offset = strtoull(next_field(at), &at, 16);
  region.inode = strtoull(next_field(next_field(at)), &at, 10);
  at = next_field(at);
  region.deleted = path_strip_deleted(at);
  region.path = *at ? at : NULL;
  return region;
}

Maps maps_parse(char *text) {
  Maps maps = {g_array_new(false, false, sizeof(Region)), text};
  Region previous = {0};
  for (char *line; (line = strsep(&text, "\n")) && *line;) {
    Region region = parse_line(line);
    // The text is read in pieces while the process runs on, so lines can overlap.
    if (region.span.address < previous.span.address + previous.span.size)
      continue;
    if (region.inode && region.inode == previous.inode && previous.image_start)
      region.image_start = previous.image_start;
    else if (region.path && region.file_offset == 0)
      region.image_start = region.span.address;
    g_array_append_val(maps.regions, region);
    previous = region;
  }
  return maps;
}

void maps_clear(Maps *maps) {
  if (maps->regions)
    g_array_unref(maps->regions);
  g_free(maps->text);
  *maps = (Maps){0};
}

static int compare_to_region(const void *key, const void *element) {
  uint64_t address = *(const uint64_t *)key;
  Span span = ((const Region *)element)->span;
  return address < span.address ? -1 : address - span.address >= span.size;
}

const Region *maps_find(const Maps *maps, uint64_t address) {
  if (!maps->regions || !maps->regions->len)
    return NULL;
  return bsearch(&address, maps->regions->data, maps->regions->len, sizeof(Region), compare_to_region);
}
