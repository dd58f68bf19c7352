#include "common/program.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/system.h"
#include "common/text.h"

static const char INTERPRETERS[] = "node,nodejs,python,pypy,ruby,perl,php,java,sh,bash,dash,deno,bun";
static const char INLINE_SOURCE_OPTIONS[] = "-,-c,-e,-p,-pe,--eval,--print";
static const char OPTIONS_WITH_A_FILE[] = "-r,--require,--import,--loader,--experimental-loader,--env-file,-cp";

static bool is_interpreter(const char *program) {
  char stem[16];
  text_copy(stem, sizeof stem, program);
  stem[strcspn(stem, "0123456789")] = 0;
  return text_is_listed(stem, INTERPRETERS);
}

bool program_is_regular_file(const char *path) {
  struct stat status = {0};
  return SYSTEM_CALL(newfstatat, AT_FDCWD, path, &status) == 0 && S_ISREG(status.st_mode);
}

static const char *find_script(char *const *argv) {
  for (size_t i = 1; argv[i] && !text_is_listed(argv[i], INLINE_SOURCE_OPTIONS); i++) {
    bool follows_option = argv[i - 1][0] == '-';
    if (argv[i][0] == '-' || text_is_listed(argv[i - 1], OPTIONS_WITH_A_FILE))
      continue;
    if (!strcmp(argv[i - 1], "-m") || program_is_regular_file(argv[i]))
      return argv[i];
    if (!follows_option)
      break;
  }
  return NULL;
}

void program_name(char name[PROGRAM_NAME_SIZE], char *const *argv) {
  bool has_name = argv && argv[0];
  text_copy(name, PROGRAM_NAME_SIZE, has_name ? text_base_name(argv[0]) : "program");
  const char *script = has_name && is_interpreter(name) ? find_script(argv) : NULL;
  if (script) {
    text_append(name, PROGRAM_NAME_SIZE, " ");
    text_append(name, PROGRAM_NAME_SIZE, text_base_name(script));
  }
}

static int open_executable(const char *path) {
  if (!program_is_regular_file(path) || SYSTEM_CALL(faccessat, AT_FDCWD, path, 1 /* X_OK */) < 0)
    return -1;
  return (int)SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int program_open(const char *file, const char *search_path) {
  if (!search_path || strchr(file, '/'))
    return open_executable(file);
  for (const char *folder = search_path;; folder++) {
    char path[PATH_MAX / 4];
    size_t length = strcspn(folder, ":");
    text_copy(path, length < sizeof path ? length + 1 : sizeof path, folder);
    text_append(path, sizeof path, length ? "/" : "");
    text_append(path, sizeof path, file);
    int fd = open_executable(path);
    folder += length;
    if (fd >= 0 || !*folder)
      return fd;
  }
}
