#include "record/watch/programs.h"

#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/session.h"
#include "common/settings.h"
#include "common/text.h"
#include "record/scribe/scribe.h"

typedef struct {
  const char *why;
  const char *remedy;
} Obstacle;

static const Obstacle GO = {"it is a Go program, which makes its system calls without libc",
                            "Use Go's own tracer: go tool trace."};
static const Obstacle STATIC = {"it is statically linked, so LD_PRELOAD has no effect on it",
                                "Link it dynamically against glibc."};
static const Obstacle MUSL = {"it is linked against musl, and the library needs glibc", "Run a glibc build of it."};
static const Obstacle PRIVILEGED = {"it is set-uid or set-gid, so the loader ignores LD_PRELOAD",
                                    "Run a copy without that bit."};
static const Obstacle DROPPED = {"it was started with an environment that lacks LD_PRELOAD",
                                 "Pass LD_PRELOAD on to it, or use --follow (" SETTING_FOLLOW "=on)."};

static bool has_go_section(Elf *elf) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
    if (name && text_is_listed(name, ".go.buildinfo,.note.go.buildid,.gopclntab"))
      return true;
  }
  return false;
}

static const Obstacle *find_linking_obstacle(Elf *elf, int fd) {
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
    char loader[128] = "";
    if (header.p_type == PT_INTERP && pread(fd, loader, sizeof loader - 1, (off_t)header.p_offset) > 0)
      return strstr(loader, "ld-musl") ? &MUSL : NULL;
  }
  return &STATIC;
}

static const Obstacle *find_obstacle(int fd, const struct stat *status) {
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
  const Obstacle *obstacle = NULL;
  if (elf_kind(elf) == ELF_K_ELF) {
    bool changes_ids = (status->st_mode & S_ISUID && status->st_uid != getuid()) ||
                       (status->st_mode & S_ISGID && status->st_gid != getgid());
    obstacle = has_go_section(elf) ? &GO : changes_ids ? &PRIVILEGED : find_linking_obstacle(elf, fd);
  }
  elf_end(elf);
  return obstacle;
}

static bool runs_a_runtime(const char *name, int fd) {
  char first_line[128] = "";
  if (pread(fd, first_line, sizeof first_line - 1, 0) < 0 || !text_starts_with(first_line, "#!"))
    return text_starts_with(name, "node") || text_starts_with(name, "python");
  *strchrnul(first_line, '\n') = 0;
  return strstr(first_line, "node") || strstr(first_line, "python");
}

void programs_inspect(const char *name, int fd, int flags) {
  struct stat status;
  if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
    return;
  const Obstacle *obstacle = find_obstacle(fd, &status);
  if (!obstacle && flags & PROGRAM_LOSES_LIBRARY)
    obstacle = &DROPPED;
  if (!obstacle)
    return;
  // Most children, such as a compiler or git, have no loop to miss.
  bool has_loop = flags & (PROGRAM_IS_FIRST | PROGRAM_MENTIONS_RUNTIME) || runs_a_runtime(name, fd);
  g_autofree char *what = g_strdup_printf("%s was not watched", name);
  // "node" or "sh" does not say what it ran, so --process must not rule the gap out by that name.
  const char *process = has_loop && obstacle == &DROPPED ? NULL : name;
  scribe_post_gap(&(GapRecord){has_loop ? GAP_LOOPS : GAP_DETAIL, process, what, obstacle->why, obstacle->remedy});
}
