#include "stacks/cpython/launcher.h"

#include <unistd.h>

enum { LONGEST_LAUNCHER = 2048 };

// Installers take Windows' suffix off the program's name, or do nothing but import a function and call it.
static const char RENAMING_FORM[] = "#!*sys.argv[0]*.exe*sys.exit(*";
static const char PLAIN_FORM[] = "\\A#!.*\\n(#.*\\n)*import sys\\nfrom \\S+ import \\S+\\s+if __name__ == "
                                 ".__main__.:\\s+sys.exit\\([\\w.]+\\(\\)\\)\\s*\\z";

bool launcher_may_be(const char *path) {
  g_autofree char *folder = g_path_get_dirname(path);
  return g_str_has_suffix(folder, "bin");
}

bool launcher_is(Target *target, const char *path) {
  int fd = target_open_file(target, path);
  if (fd < 0)
    return false;
  char text[LONGEST_LAUNCHER + 1];
  ssize_t size = read(fd, text, LONGEST_LAUNCHER);
  close(fd);
  if (size <= 0 || size == LONGEST_LAUNCHER || !g_utf8_validate(text, size, NULL))
    return false;
  text[size] = '\0';
  return g_pattern_match_simple(RENAMING_FORM, text) || g_regex_match_simple(PLAIN_FORM, text, 0, 0);
}
