#include "stacks/v8/disk_file.h"

#include <string.h>
#include <sys/stat.h>

#include "stacks/native/files.h"

enum { MAX_FILE_BYTES = 128 << 20 };

static bool read_whole(int fd, DiskFile *file) {
  struct stat status;
  if (fstat(fd, &status) != 0 || status.st_size == 0 || status.st_size > MAX_FILE_BYTES)
    return false;
  file->size = status.st_size;
  file->bytes = g_malloc(file->size);
  // The times are taken afterwards, so that they cover a write that is under way.
  if (!file_read(fd, 0, file->bytes, file->size) || fstat(fd, &status) != 0)
    return false;
  file->modified_us = timespec_us(status.st_mtim);
  file->changed_us = timespec_us(status.st_ctim);
  return true;
}

DiskFile *disk_file_read(Target *target, const char *path) {
  int fd = g_path_is_absolute(path) ? target_open_file(target, path) : -1;
  g_autoptr(DiskFile) file = g_new0(DiskFile, 1);
  bool is_read = fd >= 0 && read_whole(fd, file);
  file_close(fd);
  if (!is_read)
    return NULL;
  file->is_new = MAX(file->changed_us, target_path_moved_us(target, path)) > target_start_us(target);
  return g_steal_pointer(&file);
}

void disk_file_free(DiskFile *file) {
  g_free(file->bytes);
  g_free(file);
}

V8Source *disk_file_source(const DiskFile *file, bool keeps_mark) {
  static const char mark[] = {'\xEF', '\xBB', '\xBF'};
  bool skips = !keeps_mark && file->size >= sizeof mark && memcmp(file->bytes, mark, sizeof mark) == 0;
  size_t skipped = skips ? sizeof mark : 0;
  return v8_source_of_utf8(file->bytes + skipped, file->size - skipped);
}
