#include "recording/part_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/create.h"

// logrotate renames a file, then creates the next, then sets its owner. A file of ours in between is an error to it.
enum { ROTATION_TRIES = 40, ROTATION_PAUSE_US = 5000 };
enum { PADDING_BYTES = 64 << 10, ROOM_BYTES = 16 << 10 };

struct PartFile {
  char *path;
  int fd;      // -1 while no file can be made
  int failure; // why not
  uint64_t size;
  bool needs_cut;    // there may be bytes after `size`
  bool has_begun;    // this run has had a file
  bool has_left;     // the file is known not to be at the path
  bool is_displaced; // another run has taken the path
};

// The file is locked, and stays so while it is empty.
static void begin(PartFile *file, int fd) {
  file->failure = fd < 0 ? errno : 0;
  if (file->fd >= 0)
    close(file->fd);
  file->fd = fd;
  file->size = 0;
  file->needs_cut = false;
  file->has_begun |= fd >= 0;
}

PartFile *part_file_new(const char *path) {
  PartFile *file = g_new0(PartFile, 1);
  file->path = g_strdup(path);
  file->fd = -1;
  return file;
}

PartFile *part_file_open(const char *path, GError **error) {
  PartFile *file = part_file_new(path);
  begin(file, create_anew(path, error));
  if (file->failure == ENOSPC || file->failure == EDQUOT)
    g_clear_error(error);
  else if (file->failure)
    g_clear_pointer(&file, part_file_close);
  return file;
}

void part_file_close(PartFile *file) {
  if (file->fd >= 0)
    close(file->fd);
  g_free(file->path);
  g_free(file);
}

bool part_file_lock(PartFile *file) {
  return !flock(file->fd, LOCK_EX | LOCK_NB);
}

void part_file_unlock(PartFile *file) {
  flock(file->fd, LOCK_UN);
}

uint64_t part_file_size(const PartFile *file) {
  return file->size;
}

static bool is_placeholder(const struct stat *status) {
  return S_ISREG(status->st_mode) && status->st_mode & S_IWUSR && !status->st_size && status->st_nlink == 1;
}

// Returns 0, or why the open file is not to be used. One that another user has put there would show them the recording.
static int claim(int fd) {
  if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
    return flock(fd, LOCK_SH | LOCK_NB) ? EEXIST : EWOULDBLOCK; // by a writer, or only by a reader
  struct stat status;
  if (fstat(fd, &status) || !is_placeholder(&status))
    return EEXIST;
  return status.st_uid == geteuid() || status.st_uid == 0 ? 0 : EACCES;
}

// Opens the empty file that logrotate leaves. EEXIST says that something else is at the path.
static int adopt(const char *path) {
  struct stat status;
  if (lstat(path, &status))
    return -1;
  errno = EEXIST;
  int fd = is_placeholder(&status) ? open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
  int refusal = fd < 0 ? 0 : claim(fd);
  if (!refusal)
    return fd;
  close(fd);
  errno = refusal;
  return -1;
}

static int open_at_path(const PartFile *file, bool may_make_folder) {
  int fd = adopt(file->path);
  for (int i = 0; fd < 0 && errno != EEXIST && !file->has_left && i < ROTATION_TRIES; i++) {
    g_usleep(ROTATION_PAUSE_US);
    fd = adopt(file->path);
  }
  if (fd >= 0 || errno == EEXIST || errno == EWOULDBLOCK)
    return fd;
  if (errno == EACCES && unlink(file->path)) // an empty file, made for another user
    return -1;
  g_autofree char *folder = g_path_get_dirname(file->path);
  if (may_make_folder && g_mkdir_with_parents(folder, 0777))
    return -1;
  fd = create_only(file->path);
  return fd < 0 && errno == EEXIST ? adopt(file->path) : fd;
}

// Two runs with one path must not move each other aside for ever: the older keeps the file that it has.
static int open_next(PartFile *file, bool has_file, bool may_make_folder) {
  int fd = file->is_displaced ? -1 : open_at_path(file, may_make_folder);
  file->is_displaced |= fd < 0 && errno == EEXIST;
  if (file->is_displaced && !has_file)
    fd = create_beside(file->path);
  file->has_left = fd < 0 || file->is_displaced;
  return fd;
}

// A path that cannot be looked up, as when a folder's rights have changed, may well lead to the file still.
static bool is_at_path(const PartFile *file, const struct stat *own) {
  struct stat status;
  if (lstat(file->path, &status))
    return own->st_nlink && errno != ENOENT && errno != ENOTDIR;
  return status.st_dev == own->st_dev && status.st_ino == own->st_ino;
}

// A file that logrotate has compressed is deleted too, but under another name.
static bool was_deleted_at_path(const PartFile *file) {
  g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->fd);
  g_autofree char *last_path = g_file_read_link(link, NULL);
  g_autofree char *name = g_path_get_basename(file->path);
  g_autofree char *ending = g_strconcat("/", name, " (deleted)", NULL);
  return !last_path || g_str_has_suffix(last_path, ending);
}

PartChange part_file_follow(PartFile *file, bool may_make_folder) {
  if (file->fd < 0) {
    begin(file, file->has_begun ? open_next(file, false, may_make_folder) : create_anew(file->path, NULL));
    return PART_KEPT;
  }
  struct stat own;
  if (fstat(file->fd, &own))
    return PART_KEPT;
  if (is_at_path(file, &own)) {
    file->has_left = file->is_displaced = false;
  } else {
    PartChange change = !own.st_nlink && was_deleted_at_path(file) ? PART_DELETED
                        : file->has_left                           ? PART_COPIED
                                                                   : PART_MOVED;
    int fd = open_next(file, own.st_nlink, may_make_folder);
    // While no new file can be made, the moved one is better than none.
    if (fd >= 0 || !own.st_nlink) {
      begin(file, fd);
      return change;
    }
  }
  if ((uint64_t)own.st_size >= file->size)
    return PART_KEPT;
  part_file_cut(file, 0);
  return PART_COPIED;
}

void part_file_cut(PartFile *file, uint64_t size) {
  file->size = size;
  file->needs_cut = ftruncate(file->fd, (off_t)size);
  // If it was emptied an instant ago, it now starts with a hole. Empty it again, for part_file_follow to see.
  off_t data = size && !file->needs_cut ? lseek(file->fd, 0, SEEK_DATA) : 0;
  if (data > 0 || (data < 0 && errno == ENXIO))
    file->needs_cut = ftruncate(file->fd, 0);
}

// With O_APPEND, pwrite ignores the offset, so a file that has just been emptied gets no hole.
static int write_at(int fd, const char *bytes, size_t size, uint64_t *offset) {
  for (size_t done = 0; done < size;) {
    ssize_t wrote = pwrite(fd, bytes + done, size - done, (off_t)*offset);
    if (wrote > 0) {
      done += (size_t)wrote;
      *offset += (uint64_t)wrote;
    } else if (!wrote || errno != EINTR) {
      return wrote ? errno : ENOSPC;
    }
  }
  return 0;
}

static int write_blank_lines(int fd, uint64_t offset, uint64_t end) {
  g_autofree char *lines = memset(g_malloc(PADDING_BYTES), '\n', PADDING_BYTES);
  int failure = 0;
  while (!failure && offset < end)
    failure = write_at(fd, lines, MIN(end - offset, PADDING_BYTES), &offset);
  return failure;
}

static int prepare_to_append(PartFile *file) {
  if (file->fd < 0)
    return file->failure;
  if (file->needs_cut)
    part_file_cut(file, file->size);
  return file->needs_cut ? errno : 0;
}

int part_file_try_room(PartFile *file) {
  int failure = prepare_to_append(file);
  if (failure)
    return failure;
  failure = write_blank_lines(file->fd, file->size, file->size + ROOM_BYTES);
  part_file_cut(file, file->size);
  return failure;
}

int part_file_append(PartFile *file, const GString *text) {
  bool was_empty = !file->size;
  int failure = prepare_to_append(file) ?: write_at(file->fd, text->str, text->len, &file->size);
  if (was_empty && !failure)
    part_file_unlock(file);
  return failure;
}

// The text is in the file before anything is cut off, and readers pass over the blank lines that cover the rest.
int part_file_replace_end(PartFile *file, uint64_t start, const GString *text) {
  uint64_t end = start;
  fcntl(file->fd, F_SETFL, 0);
  int failure = write_at(file->fd, text->str, text->len, &end);
  if (!failure)
    write_blank_lines(file->fd, end, file->size);
  fcntl(file->fd, F_SETFL, O_APPEND);
  part_file_cut(file, failure ? start : end);
  return failure;
}
