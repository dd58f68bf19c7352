#include "reports/repository.h"

#include <stdlib.h>
#include <string.h>

static bool exists_in(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_root(const char *folder) {
  const char *workspace = getenv("GITHUB_WORKSPACE") ?: getenv("CI_PROJECT_DIR");
  g_autofree char *real_workspace = workspace ? realpath(workspace, NULL) : NULL;
  return exists_in(folder, ".git") || !g_strcmp0(folder, real_workspace);
}

static char *current_folder(void) {
  return realpath(".", NULL) ?: g_strdup("/");
}

const char *repository_root(void) {
  g_autofree char *here = current_folder();
  g_autofree char *folder = g_strdup(here);
  while (*folder && !is_root(folder))
    *strrchr(folder, '/') = '\0';
  return g_intern_string(*folder ? folder : here);
}

static char *relative_to(const char *root, const char *base, const char *path) {
  g_autofree char *whole = g_canonicalize_filename(path, base);
  g_autofree char *prefix = g_build_filename(root, "/", NULL);
  return g_str_has_prefix(whole, prefix) ? g_strdup(whole + strlen(prefix)) : NULL;
}

char *repository_path(const Frame *frame) {
  if (!frame || !frame->file)
    return NULL;
  const char *root = repository_root();
  char *path = g_path_is_absolute(frame->file) ? relative_to(root, root, frame->file) : NULL;
  // Recorded in a container or another checkout: the longest end of the path that exists here.
  g_autofree char *here = current_folder();
  for (const char *tail = frame->file; !path && tail && frame->origin == ORIGIN_USER; tail = strchr(tail, '/')) {
    tail += strspn(tail, "/");
    if (*tail && (exists_in(here, tail) || exists_in(root, tail)))
      path = relative_to(root, exists_in(here, tail) ? here : root, tail);
  }
  return path;
}
