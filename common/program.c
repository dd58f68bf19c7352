#include "common/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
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

static bool is_regular_file_at(int folder_fd, const char *path) {
  struct stat status = {0};
  return SYSTEM_CALL(newfstatat, folder_fd, path, &status) == 0 && S_ISREG(status.st_mode);
}

bool program_is_regular_file(const char *path) {
  return is_regular_file_at(AT_FDCWD, path);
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

int program_open_at(int folder_fd, const char *path) {
  char own_path[sizeof "/proc/self/fd/2147483647"] = "/proc/self/fd/";
  if (!*path && folder_fd >= 0) {
    text_append_number(own_path, sizeof own_path, (uint64_t)folder_fd);
    path = own_path;
  }
  if (!is_regular_file_at(folder_fd, path) || SYSTEM_CALL(faccessat, folder_fd, path, 1 /* X_OK */) < 0)
    return -1;
  long fd = SYSTEM_CALL(openat, folder_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return (int)(fd == -EACCES ? SYSTEM_CALL(openat, folder_fd, path, O_PATH | O_CLOEXEC) : fd);
}

int program_open(const char *file, const char *search_path) {
  if (!search_path || strchr(file, '/'))
    return program_open_at(AT_FDCWD, file);
  for (const char *folder = search_path;; folder++) {
    char path[PATH_MAX / 4];
    size_t length = strcspn(folder, ":");
    text_copy(path, length < sizeof path ? length + 1 : sizeof path, folder);
    text_append(path, sizeof path, length ? "/" : "");
    text_append(path, sizeof path, file);
    int fd = program_open_at(AT_FDCWD, path);
    folder += length;
    if (fd >= 0 || !*folder)
      return fd;
  }
}

int program_open_interpreter(int fd, char name[PROGRAM_NAME_SIZE]) {
  char line[256] = "";
  SYSTEM_CALL(pread64, fd, line, sizeof line - 1, 0);
  if (!text_starts_with(line, "#!"))
    return -1;
  char *path = line + 2 + strspn(line + 2, " \t");
  path[strcspn(path, " \t\n")] = 0;
  text_copy(name, PROGRAM_NAME_SIZE, text_base_name(path));
  return program_open(path, NULL);
}

static Linking linking_by_loader(int fd, const Elf64_Phdr *segment) {
  char loader[256] = "";
  SYSTEM_CALL(pread64, fd, loader, MIN(segment->p_filesz, sizeof loader - 1), segment->p_offset);
  return strstr(loader, "ld-musl") ? LINKING_MUSL : LINKING_GLIBC;
}

Linking program_linking(int fd) {
  Elf64_Ehdr header = {0};
  if (SYSTEM_CALL(pread64, fd, &header, sizeof header, 0) != sizeof header ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return LINKING_UNKNOWN;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ELF_MACHINE)
    return LINKING_OTHER_PROCESSOR;
  for (unsigned i = 0; i < header.e_phnum; i++) {
    Elf64_Phdr segment = {0};
    if (SYSTEM_CALL(pread64, fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment) != sizeof segment)
      return LINKING_UNKNOWN;
    if (segment.p_type == PT_INTERP)
      return linking_by_loader(fd, &segment);
  }
  return LINKING_STATIC;
}

bool program_changes_ids(int fd) {
  struct stat status = {0};
  SYSTEM_CALL(fstat, fd, &status);
  return (status.st_mode & S_ISUID && status.st_uid != SYSTEM_CALL(getuid)) ||
         (status.st_mode & S_ISGID && status.st_gid != SYSTEM_CALL(getgid));
}
