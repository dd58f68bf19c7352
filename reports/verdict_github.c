#include <stdlib.h>
#include <string.h>

#include "reports/repository.h"
#include "reports/verdict.h"
#include "reports/verdict_wording.h"

// GitHub shows no more error annotations of one step.
enum { ANNOTATIONS_SHOWN = 10 };
static const char IN_MESSAGES[] = "%\r\n";
static const char IN_PROPERTIES[] = "%\r\n:,";

static void write_escaped(FILE *out, const char *text, const char *special) {
  for (; *text; text++)
    if (strchr(special, *text))
      fprintf(out, "%%%02X", *text);
    else
      fputc(*text, out);
}

static void annotate(FILE *out, const char *level, const Frame *frame, const char *title, const char *message) {
  fprintf(out, "::%s ", level);
  g_autofree char *path = repository_path(frame);
  if (frame && path) {
    g_autofree char *file = terminal_safe(path);
    fputs("file=", out);
    write_escaped(out, file, IN_PROPERTIES);
    fprintf(out, ",line=%u,", MAX(frame->line, 1));
  }
  fputs("title=", out);
  write_escaped(out, title, IN_PROPERTIES);
  fputs("::", out);
  g_autofree char *trimmed = g_strchomp(g_strdup(message));
  write_escaped(out, trimmed, IN_MESSAGES);
  fputc('\n', out);
}

static void annotate_breach(FILE *out, const Verdict *verdict, const Breach *breach) {
  g_autofree char *headline = breach_headline(verdict, breach);
  g_autofree char *details = breach_details(verdict, breach);
  g_autofree char *remedy = breach_remedy(verdict, breach);
  g_autofree char *title = g_strconcat("loopspy ", headline, NULL);
  g_autofree char *message = g_strconcat(details, remedy, NULL);
  annotate(out, "error", breach_frame(breach), title, message);
}

void verdict_write_annotations(const Verdict *verdict, FILE *out) {
  for (guint i = 0; i < MIN(verdict->breaches->len, ANNOTATIONS_SHOWN); i++)
    annotate_breach(out, verdict, &g_array_index(verdict->breaches, Breach, i));
  for (guint i = 0; i < MIN(verdict->doubts->len, ANNOTATIONS_SHOWN); i++) {
    const Doubt *doubt = &g_array_index(verdict->doubts, Doubt, i);
    g_autoptr(GString) message = g_string_new(NULL);
    append_line(message, "%s %s", doubt->cause, doubt->remedy ?: "");
    annotate(out, "error", NULL, "loopspy cannot judge the run", message->str);
  }
  for (guint i = 0; i < verdict->policy->rules->len; i++) {
    g_autofree char *rule = rule_text(&g_array_index(verdict->policy->rules, AllowRule, i), NULL);
    g_autofree char *message = terminal_safe(rule);
    if (!sieve_rule_matched(verdict->sieve, i))
      annotate(out, "warning", NULL, "An allow rule of loopspy matched nothing", message);
  }
}

// Nothing can end an indented code block from the inside, so the program's text stays text.
void verdict_write_step_summary(const Verdict *verdict, FILE *out) {
  g_autofree char *text = NULL;
  size_t length;
  FILE *buffer = open_memstream(&text, &length);
  verdict_write_text(verdict, buffer);
  fclose(buffer);
  size_t headline_length = strcspn(text, "\n");
  fprintf(out, "\n### %.*s\n\n", (int)headline_length, text);
  write_indented(out, "    ", "    ", text + headline_length + 1);
  fputc('\n', out);
}
