#include "stacks/native/debug_file.h"

#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum { CHECKSUM_CHUNK_SIZE = 1 << 16 };

static uint32_t checksum(int fd) {
  g_autofree uint8_t *chunk = g_malloc(CHECKSUM_CHUNK_SIZE);
  uLong crc = crc32(0, NULL, 0);
  off_t offset = 0;
  for (ssize_t size; (size = pread(fd, chunk, CHECKSUM_CHUNK_SIZE, offset)) > 0; offset += size)
    crc = crc32(crc, chunk, size);
  return crc;
}

// Takes the path. The checksum counts only where there is no build id.
static Binary *open_matching(Process *process, char *path, const char *build_id, uint32_t crc) {
  static const View views[] = {VIEW_PROCESS, VIEW_RECORDER};
  Binary *debug = NULL;
  for (size_t i = 0; !debug && i < G_N_ELEMENTS(views); i++) {
    debug = binary_open(process_open_file(process, views[i], path));
    bool is_useful = debug && (debug->has_debug_info || debug->symbols.count);
    if (!is_useful || (build_id ? debug->build_id != build_id : checksum(debug->fd) != crc))
      g_clear_pointer(&debug, binary_unref);
  }
  g_free(path);
  return debug;
}

static Binary *find_by_build_id(const char *build_id, Process *process) {
  if (!build_id)
    return NULL;
  return open_matching(process, g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2),
                       build_id, 0);
}

Binary *debug_file_find(const Module *module, Process *process) {
  // What goes before and after the binary's folder.
  static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
  const Binary *binary = module->binary;
  Binary *debug = find_by_build_id(binary->build_id, process);
  g_autofree char *folder = g_path_get_dirname(module->region.path);
  for (size_t i = 0; !debug && binary->debug_link && i < G_N_ELEMENTS(places); i++)
    debug = open_matching(process, g_strconcat(places[i][0], folder, places[i][1], "/", binary->debug_link, NULL),
                          binary->build_id, binary->debug_link_crc);
  return debug;
}

Binary *debug_file_find_shared(const char *build_id, const char *path, Process *process) {
  Binary *debug = find_by_build_id(build_id, process);
  return debug ? debug : open_matching(process, g_strdup(path), build_id, 0);
}
