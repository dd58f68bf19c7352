#include "recording/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zlib.h>

#include "recording/shapes.h"

enum { CHUNK_BYTES = 64 << 10, PROGRESS_STEP_BYTES = 1 << 20, LOCK_TRIES = 200, LOCK_PAUSE_US = 10000 };

struct Source {
  gzFile file;
  GString *buffer;
  size_t consumed;
  uint64_t line_count;
  ReadProgress progress;
  uint64_t file_bytes;
  uint64_t unreported_bytes;
};

// A writer at its size limit rewrites the end of the file, but not while a reader holds this lock.
static void hold_off_rewrites(int fd) {
  for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK; i++)
    g_usleep(LOCK_PAUSE_US);
}

Source *source_open(const char *path, const ReadProgress *progress, GError **error) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) {
    g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(errno), g_strerror(errno));
    return NULL;
  }
  hold_off_rewrites(fd);
  struct stat status;
  Source *source = g_new0(Source, 1);
  source->file_bytes = fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
  source->file = gzdopen(fd, "rb");
  source->buffer = g_string_new(NULL);
  if (progress)
    source->progress = *progress;
  return source;
}

void source_close(Source *source) {
  gzclose(source->file);
  g_string_free(source->buffer, true);
  g_free(source);
}

static bool read_chunk(Source *source, GError **error) {
  GString *buffer = g_string_erase(source->buffer, 0, (gssize)source->consumed);
  size_t kept = buffer->len;
  source->consumed = 0;
  int got = gzread(source->file, g_string_set_size(buffer, kept + CHUNK_BYTES)->str + kept, CHUNK_BYTES);
  g_string_set_size(buffer, kept + (size_t)MAX(got, 0));
  if (got < 0) {
    const char *reason = g_strerror(errno);
    int code;
    gzerror(source->file, &code);
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_IO, code == Z_ERRNO ? reason : "its gzip data is damaged");
    return false;
  }
  source->unreported_bytes += (uint64_t)got;
  if (source->progress.advance && source->unreported_bytes >= PROGRESS_STEP_BYTES) {
    source->unreported_bytes = 0;
    source->progress.advance(source->progress.context, (uint64_t)MAX(gzoffset(source->file), 0), source->file_bytes);
  }
  return got > 0;
}

bool source_next_line(Source *source, Line *line, GError **error) {
  GString *buffer = source->buffer;
  const char *end = NULL;
  size_t length = 0;
  do {
    end = memchr(buffer->str + source->consumed + length, '\n', buffer->len - source->consumed - length);
    length = (end ? (size_t)(end - buffer->str) : buffer->len) - source->consumed;
  } while (!end && length <= MAX_LINE_BYTES && read_chunk(source, error));
  if (!end && (!length || (error && *error)))
    return false;
  *line = (Line){buffer->str + source->consumed, length, ++source->line_count, !end, length > MAX_LINE_BYTES};
  source->consumed += length + (end ? 1 : 0);
  return true;
}
