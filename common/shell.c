#include "common/shell.h"

#include <string.h>

#include "common/text.h"

enum { WORD_SIZE = 256, DEEPEST_QUOTING = 3 };

static const char SHELLS[] = "sh,bash,dash,ash,ksh,zsh";
static const char WRAPPERS[] = "env,timeout,nice,nohup,setsid,stdbuf,time";
static const char KEYWORDS[] = "exec,command,if,then,elif,else,while,until,do,!,{";

bool shell_is_shell(const char *name) {
  return text_is_listed(name, SHELLS);
}

bool shell_is_wrapper(const char *name) {
  return text_is_listed(name, WRAPPERS);
}

bool shell_is_prefix(const char *word) {
  bool is_number = *word >= '0' && *word <= '9' && strlen(word + strspn(word, "0123456789.")) <= 1;
  return !*word || *word == '-' || is_number || word[strcspn(word, "=/")] == '=' || text_is_listed(word, KEYWORDS) ||
         shell_is_wrapper(text_base_name(word));
}

// Returns where the word ends.
static const char *read_word(const char *at, char word[WORD_SIZE]) {
  size_t length = 0;
  for (char quote = 0; *at && (quote || !strchr(" \t\n;&|()`<>", *at)); at++) {
    if (*at == quote || (!quote && (*at == '"' || *at == '\''))) {
      quote = quote ? 0 : *at;
      continue;
    }
    at += *at == '\\' && quote != '\'' && at[1];
    if (*at != '\n' && length < WORD_SIZE - 1)
      word[length++] = *at;
  }
  word[length] = 0;
  return at;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_QUOTING
static void visit_text(const char *text, unsigned depth, ShellVisit *visit, void *context) {
  char word[WORD_SIZE];
  bool wants_program = true;
  for (const char *at = text; *(at += strspn(at, " \t"));) {
    if (*at == '#') {
      at += strcspn(at, "\n");
    } else if (*at == '<' || *at == '>') {
      at = read_word(at + strspn(at, "<>& \t"), word);
    } else if (strchr("\n;&|()`", *at)) {
      wants_program = *at++ != ')';
    } else {
      at = read_word(at, word);
      const char *quoted_command = strstr(word, "$(") ?: strchr(word, '`');
      if (quoted_command && depth < DEEPEST_QUOTING)
        visit_text(quoted_command + 1, depth + 1, visit, context);
      if (wants_program && !shell_is_prefix(word)) {
        wants_program = false;
        visit(context, word);
      }
    }
  }
}

void shell_visit_text(const char *text, ShellVisit *visit, void *context) {
  visit_text(text, 0, visit, context);
}
