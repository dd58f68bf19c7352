#include "recording/create.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TRIES = 1000 };

// With O_EXCL, open follows no symlink.
int create_only(const char *path) {
  int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
  if (fd >= 0) {
    flock(fd, LOCK_EX | LOCK_NB);
    fchmod(fd, 0600);
  }
  return fd;
}

static char *numbered_path(const char *path, unsigned number) {
  int stem = (int)strlen(path) - (g_str_has_suffix(path, ".jsonl") ? (int)strlen(".jsonl") : 0);
  return g_strdup_printf("%.*s.%u%s", stem, path, number, path + stem);
}

static int create_numbered(const char *path, char **created) {
  for (unsigned number = 1;; number++) {
    *created = numbered_path(path, number);
    int fd = create_only(*created);
    if (fd >= 0 || errno != EEXIST)
      return fd;
    g_free(*created);
  }
}

int create_beside(const char *path) {
  g_autofree char *created = NULL;
  return create_numbered(path, &created);
}

// Claims a free name before it renames, so that two who do this at once never pick the same.
static bool move_aside(const char *path) {
  g_autofree char *aside = NULL;
  int claim = create_numbered(path, &aside);
  if (claim < 0)
    return false;
  close(claim);
  if (!rename(path, aside))
    return true;
  int reason = errno;
  unlink(aside);
  errno = reason;
  return reason == ENOENT;
}

static int fail(GError **error, const char *path, const char *reason) {
  int number = errno;
  g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot create the recording %s: %s", path, reason);
  errno = number;
  return -1;
}

int create_anew(const char *path, GError **error) {
  for (int i = 0; i < MAX_TRIES; i++) {
    int fd = create_only(path);
    if (fd >= 0)
      return fd;
    if (errno != EEXIST)
      break;
    struct stat status;
    if (!lstat(path, &status) && !S_ISREG(status.st_mode))
      return fail(error, path,
                  S_ISLNK(status.st_mode) ? "it is a symlink, which is never followed" : "it is not a regular file");
    if (!move_aside(path))
      break;
  }
  return fail(error, path, g_strerror(errno));
}
