#include "cli/output.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/input.h"
#include "cli/messages.h"

static bool is_same_file(const char *path, const char *other_path) {
  struct stat one, other;
  return stat(path, &one) == 0 && stat(other_path, &other) == 0 && S_ISREG(one.st_mode) && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

bool output_may_replace(const char *path, const char *const *inputs, GError **error) {
  if (path && input_is_recording(path))
    return refuse(error, "%s is a recording, which is never overwritten; choose another path", path);
  for (; path && inputs && *inputs; inputs++)
    if (is_same_file(path, *inputs))
      return refuse(error, "%s is an input, and would be overwritten; choose another path", path);
  return true;
}

FILE *output_open(const char *path, GError **error) {
  signal(SIGXFSZ, SIG_IGN);
  if (!path || !strcmp(path, "-"))
    return stdout;
  if (!output_may_replace(path, NULL, error))
    return NULL;
  g_autofree char *folder = g_path_get_dirname(path);
  FILE *out = g_mkdir_with_parents(folder, 0777) == 0 ? fopen(path, "we") : NULL;
  if (!out)
    refuse(error, "cannot write %s: %s", path, g_strerror(errno));
  return out;
}

bool output_close(FILE *out, const char *path, GError **error) {
  if (out == stdout) // main checks it
    return true;
  bool failed = ferror(out);
  return (fclose(out) == 0 && !failed) || refuse(error, "cannot write %s: %s", path, g_strerror(errno));
}
