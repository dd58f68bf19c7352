#include "stacks/v8/map_check.h"

#include <string.h>

#include "stacks/v8/map_tokens.h"

// A build or a copy writes a script and its map within this time of one another.
enum { PAIR_US = 2 * G_USEC_PER_SEC };
// Tools leave some mappings wrong in a map that belongs, so only a fair share of them refutes it.
enum { REFUTING_SHARE = 5, REFUTING_STRETCH = 28, MIN_PROVING_TOKENS = 8 };

static bool is_refuted(MapFit fit) {
  return fit.wrong * REFUTING_SHARE > fit.compared;
}

static MapFit compare_tokens(const MapCheck *check) {
  return map_compare_tokens(check->map, check->running, check->target, check->map_path);
}

// An edit late in a large bundle leaves all the mappings before it right.
static bool is_refuted_by_tokens(const MapCheck *check) {
  MapFit fit = compare_tokens(check);
  return is_refuted(fit) || fit.worst_stretch >= REFUTING_STRETCH;
}

static bool is_proved_by_tokens(const MapCheck *check) {
  MapFit fit = compare_tokens(check);
  return fit.wrong == 0 && fit.compared >= MIN_PROVING_TOKENS;
}

typedef enum { FILE_IS_OTHER_CODE, FILE_IS_INSIDE, FILE_IS_RUNNING } FileMatch;

// A loader may have put a wrapper around it, or a later build may have lost its first lines.
static FileMatch match_file(const MapCheck *check) {
  g_autoptr(V8Source) on_disk = disk_file_source(check->script_file, false);
  if (!memmem(check->running->text->str, check->running->length, on_disk->text->str, on_disk->length))
    return FILE_IS_OTHER_CODE;
  g_autoptr(V8Source) with_mark = disk_file_source(check->script_file, true);
  bool is_whole = check->running->length == on_disk->length || check->running->length == with_mark->length;
  return is_whole ? FILE_IS_RUNNING : FILE_IS_INSIDE;
}

static bool file_names_map(const MapCheck *check) {
  const char *url = check->script->map_url;
  return !url || memmem(check->script_file->bytes, check->script_file->size, url, strlen(url));
}

bool map_belongs(const MapCheck *check) {
  const DiskFile *script = check->script_file;
  const DiskFile *map = check->map_file;
  // Lines that V8 counts from an offset are not those of the text.
  if (check->script->line_offset == 0 && is_refuted(map_compare_places(check->map, check->running)))
    return false;
  if (!script)
    return !map->is_new || is_proved_by_tokens(check);
  // The script was replaced alone, after the process read it or before.
  bool is_later = script->modified_us > map->modified_us + PAIR_US || script->changed_us > map->changed_us + PAIR_US;
  if (!map->is_new && (script->is_new || is_later))
    return !is_refuted_by_tokens(check);
  // Beside another build of the script, the map is that one's. Otherwise a loader has compiled the file.
  FileMatch match = match_file(check);
  if (match == FILE_IS_OTHER_CODE)
    return !file_names_map(check) && (!map->is_new || is_proved_by_tokens(check));
  bool came_together =
      match == FILE_IS_RUNNING && script->is_new && ABS(script->changed_us - map->changed_us) <= PAIR_US;
  return !map->is_new || came_together || is_proved_by_tokens(check);
}
