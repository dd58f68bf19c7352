#include "record/watch/programs.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/session.h"
#include "common/settings.h"
#include "common/text.h"
#include "record/scribe/scribe.h"
#include "record/watch/loop_signs.h"

enum { MOST_REMEMBERED = 4096 };

typedef struct {
  const char *why;
  const char *remedy;
} Obstacle;

static const Obstacle GO = {"it is a Go program, which makes its system calls without libc",
                            "Use Go's own tracer: go tool trace."};
static const Obstacle BUN = {"it runs on Bun, whose loop waits without libc and so cannot be seen",
                             "Run the code on Node to measure it."};
static const Obstacle STATIC = {"it is statically linked, so LD_PRELOAD has no effect on it",
                                "Link it dynamically against glibc."};
static const Obstacle MUSL = {"it is linked against musl, and the library needs glibc", "Run a glibc build of it."};
static const Obstacle PRIVILEGED = {"it is set-uid or set-gid, so the loader ignores LD_PRELOAD",
                                    "Run a copy without that bit."};
static const Obstacle CAPABLE = {"its file has capabilities, so the loader ignores LD_PRELOAD",
                                 "Run a copy without them."};
static const Obstacle OTHER_PROCESSOR = {"it is a 32-bit program, or one for another processor",
                                         "Run a 64-bit build of it for this processor."};
static const Obstacle OUT_OF_REACH = {"it could not have read the library, as after a chroot or a change of user",
                                      "Put the library where it can, under the same path."};
static const Obstacle DROPPED = {"it was started with an environment that lacks LD_PRELOAD",
                                 "Pass LD_PRELOAD on to it, or use --follow (" SETTING_FOLLOW "=on)."};

static bool has_section(int fd, const char *list) {
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
  bool is_found = false;
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn *section = NULL; !is_found && (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
    is_found = name && text_is_listed(name, list);
  }
  elf_end(elf);
  return is_found;
}

// A runtime keeps its sections under any name, and in the programs that it compiles.
static const Obstacle *find_runtime_obstacle(int fd) {
  if (has_section(fd, ".go.buildinfo,.note.go.buildid,.gopclntab"))
    return &GO;
  return has_section(fd, ".bun") ? &BUN : NULL;
}

static const Obstacle *find_linking_obstacle(int fd) {
  switch (program_linking(fd)) {
  case LINKING_STATIC:
    // glibc's loader, which can be run as a program, has no loader either. It defines versions of symbols.
    return has_section(fd, ".gnu.version_d") ? NULL : &STATIC;
  case LINKING_MUSL:
    return &MUSL;
  case LINKING_OTHER_PROCESSOR:
    return &OTHER_PROCESSOR;
  default:
    return NULL;
  }
}

static const Obstacle *find_loading_obstacle(int fd, int flags) {
  if (flags & PROGRAM_CHANGES_IDS || (flags & PROGRAM_IS_FIRST && program_changes_ids(fd)))
    return &PRIVILEGED;
  if (getuid() && fgetxattr(fd, "security.capability", NULL, 0) > 0)
    return &CAPABLE;
  const Obstacle *obstacle = find_linking_obstacle(fd);
  if (obstacle || !(flags & PROGRAM_LOSES_LIBRARY))
    return obstacle;
  return flags & PROGRAM_CANNOT_READ_LIBRARY ? &OUT_OF_REACH : &DROPPED;
}

typedef struct {
  int fd;
  int flags;
  const Obstacle *obstacle;
} Unwatched;

// Reading symbols takes too long for the thread that samples.
static void judge(void *subject, void *data) {
  g_autofree char *name = subject;
  const Unwatched *program = data;
  const Obstacle *obstacle = program->obstacle;
  // Every Go program has epoll in it, and most are tools.
  bool has_loop = program->flags & PROGRAM_IS_FIRST || program->fd < 0 || obstacle == &BUN ||
                  (obstacle != &GO && program_may_hide_a_loop(name, program->fd, program->flags));
  if (program->fd >= 0)
    close(program->fd);
  g_autofree char *what = g_strdup_printf("%s was not watched", name);
  // "node" or "sh" does not say what it ran, so --process must not rule the gap out by that name.
  const char *process = has_loop && (obstacle == &DROPPED || obstacle == &OUT_OF_REACH) ? NULL : name;
  scribe_send_gap(&(GapRecord){has_loop ? GAP_LOOPS : GAP_DETAIL, process, what, obstacle->why, obstacle->remedy});
}

// A suite may start one tool thousands of times.
static bool is_first_time(const char *name, const struct stat *status, int flags) {
  static GHashTable *seen;
  if (!seen)
    seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  if (g_hash_table_size(seen) >= MOST_REMEMBERED)
    g_hash_table_remove_all(seen);
  return g_hash_table_add(seen, g_strdup_printf("%lx %lx %lx.%lx %x %s", status->st_dev, status->st_ino,
                                                status->st_ctim.tv_sec, status->st_ctim.tv_nsec, flags, name));
}

static void inspect(const char *name, int fd, int flags) {
  struct stat status;
  if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !is_first_time(name, &status, flags)))
    return;
  const Obstacle *obstacle = find_runtime_obstacle(fd) ?: find_loading_obstacle(fd, flags);
  if (obstacle == &CAPABLE)
    flags |= PROGRAM_LOSES_LIBRARY;
  if (obstacle)
    scribe_post(judge, g_strdup(name), &(Unwatched){fcntl(fd, F_DUPFD_CLOEXEC, 0), flags, obstacle}, sizeof(Unwatched));
}

// For its children, the library sends a script's interpreter by itself.
void programs_inspect(const char *name, int fd, int flags) {
  inspect(name, fd, flags);
  char interpreter_name[PROGRAM_NAME_SIZE];
  int interpreter = flags & PROGRAM_IS_FIRST ? program_open_interpreter(fd, interpreter_name) : -1;
  if (interpreter >= 0) {
    inspect(interpreter_name, interpreter, 0);
    close(interpreter);
  }
}

bool programs_is_known_to_avoid_libc(int fd) {
  return find_runtime_obstacle(fd) || find_linking_obstacle(fd);
}
