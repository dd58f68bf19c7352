#include "record/watch/loop_signs.h"

#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "common/program.h"
#include "common/session.h"
#include "common/shell.h"
#include "common/text.h"

enum { LONGEST_SCRIPT = 64 * 1024 };

// Names are without their versions.
static const char RUNTIMES[] = "node,nodejs,python,pypy,npm,npx,yarn,pnpm,java,deno,bun";
// They run programs that only their own files or input name.
static const char LAUNCHERS[] = "make,gmake,ninja,ctest,just,cargo,xargs,sudo,su,doas,busybox";
// They import what a server does, but only wait for their own work.
static const char TOOLS[] = "git,ssh,ssh-keygen,scp,curl,wget,rsync,openssl,gpg,perl,systemctl,journalctl";
static const char BUILTINS[] = ":,[,[[,},alias,break,case,cd,continue,declare,done,echo,esac,exit,export,false,fi,for,"
                               "function,getopts,hash,kill,local,printf,pwd,read,readonly,return,set,shift,shopt,test,"
                               "trap,true,type,ulimit,umask,unset,wait";

static const char LOOP_CALLS[] = "epoll_wait,epoll_pwait,epoll_pwait2,io_uring_queue_init,io_uring_queue_init_params,"
                                 "uv_run,event_base_loop,event_base_dispatch,event_dispatch,ev_run,g_main_loop_run,"
                                 "g_application_run,sd_event_loop,Py_BytesMain,Py_RunMain,JLI_Launch";
static const char POLL_CALLS[] = "poll,ppoll,select,pselect,__poll_chk,__ppoll_chk";
static const char SERVER_CALLS[] = "accept,accept4";
static const char INSTALLED[] = "^/(usr/(local/)?)?(s?bin|lib[^/]*)/|/(node_modules|site-packages|\\.\\w+/bin)/";
static const char SYSTEM_PATH[] = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

typedef struct {
  bool has_symbols;
  bool loops;
  bool polls;
  bool serves;
} Signs;

static void read_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, Signs *signs) {
  Elf_Data *data = elf_getdata(section, NULL);
  GElf_Sym symbol;
  for (int i = 0; data && !signs->loops && gelf_getsym(data, i, &symbol); i++) {
    const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
    if (!name || !*name)
      continue;
    signs->has_symbols = true;
    signs->loops |= text_is_listed(name, LOOP_CALLS);
    signs->polls |= text_is_listed(name, POLL_CALLS);
    signs->serves |= text_is_listed(name, SERVER_CALLS);
  }
}

// A static program has only the functions that it uses, so its symbols tell as much as another's imports.
static Signs signs_of(Elf *elf) {
  static const GElf_Word TABLES[] = {SHT_DYNSYM, SHT_SYMTAB};
  Signs signs = {0};
  for (size_t i = 0; i < G_N_ELEMENTS(TABLES) && !signs.has_symbols; i++) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
      if (gelf_getshdr(section, &header) && header.sh_type == TABLES[i])
        read_symbols(elf, section, &header, &signs);
  }
  return signs;
}

// What a project builds or writes itself is what it wants judged, so less is enough to suspect it.
static bool is_installed(int fd) {
  g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
  g_autofree char *path = g_file_read_link(link, NULL);
  return path && g_regex_match_simple(INSTALLED, path, G_REGEX_RAW, 0);
}

static bool is_listed_without_version(const char *name, const char *list) {
  g_autofree char *stem = g_strndup(name, strcspn(name, "0123456789"));
  return text_is_listed(stem, list);
}

static bool is_launcher(const char *name) {
  return text_is_listed(name, LAUNCHERS) || shell_is_shell(name) || shell_is_wrapper(name) ||
         text_starts_with(name, "ld-linux");
}

// A file that is not ELF has no signs.
static bool binary_may_loop(const char *name, int fd) {
  Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
  bool is_elf = elf_kind(elf) == ELF_K_ELF;
  Signs signs = is_elf && !text_is_listed(name, TOOLS) ? signs_of(elf) : (Signs){.has_symbols = true};
  elf_end(elf);
  return signs.loops || (signs.polls && signs.serves) || ((signs.polls || !signs.has_symbols) && !is_installed(fd));
}

typedef struct {
  const char *text;
  bool is_installed;
  bool may_loop;
} Script;

static bool first_line_names_a_runtime(const char *text) {
  g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
  return text_starts_with(line, "#!") && g_regex_match_simple("node|python|\\b(bun|deno)\\b", line, G_REGEX_RAW, 0);
}

// Only the system's folders are looked in: the script's own are not known here, nor the recorder's to open.
static void visit_command(void *context, const char *program) {
  Script *script = context;
  const char *name = text_base_name(program);
  g_autofree char *definition = g_strconcat(program, "()", NULL);
  if (script->may_loop || text_is_listed(program, BUILTINS) || strstr(script->text, definition))
    return;
  bool is_systems = name == program || text_starts_with(program, "/usr/") || text_starts_with(program, "/bin/");
  int fd = is_systems ? program_open(name, SYSTEM_PATH) : -1;
  char start[128] = "";
  if (is_listed_without_version(name, RUNTIMES))
    script->may_loop = true;
  else if (fd < 0 || is_launcher(name))
    script->may_loop = !script->is_installed;
  else
    script->may_loop =
        pread(fd, start, sizeof start - 1, 0) < 0 || first_line_names_a_runtime(start) || binary_may_loop(name, fd);
  if (fd >= 0)
    close(fd);
}

static bool script_may_loop(const char *text, int fd) {
  Script script = {text, is_installed(fd), first_line_names_a_runtime(text)};
  g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
  if (text_starts_with(line, "#!") && !g_regex_match_simple("[/ ](ba|da|a|k|z)?sh\\b", line, G_REGEX_RAW, 0))
    return script.may_loop || !script.is_installed;
  shell_visit_text(text, visit_command, &script);
  return script.may_loop;
}

bool program_may_hide_a_loop(const char *name, int fd, int flags) {
  if (flags & PROGRAM_IS_SEEN_THROUGH)
    return false;
  if (is_listed_without_version(name, RUNTIMES))
    return true;
  g_autofree char *text = g_malloc0(LONGEST_SCRIPT + 1);
  if (pread(fd, text, LONGEST_SCRIPT, 0) < 0)
    return true;
  if (!text_starts_with(text, ELFMAG))
    return script_may_loop(text, fd);
  return is_launcher(name) ? flags & PROGRAM_LOSES_LIBRARY : binary_may_loop(name, fd);
}
