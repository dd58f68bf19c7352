#include "reports/verdict.h"
#include "reports/verdict_wording.h"

enum { BREACHES_SHOWN = 20 };

static void write_limits(const Verdict *verdict, FILE *out) {
  for (LimitId id = 0; id < LIMIT_COUNT; id++) {
    if (!verdict->policy->limits[id].name)
      continue;
    g_autofree char *limit = limit_text(verdict, id);
    g_autofree char *measure = limit_measure(verdict, id);
    g_autofree char *line = g_strdup_printf("  %-26s %-11s %s", limit, limit_state(verdict, id), measure);
    fprintf(out, "%s\n", g_strchomp(line));
  }
}

static void write_breach(const Verdict *verdict, guint index, FILE *out) {
  const Breach *breach = &g_array_index(verdict->breaches, Breach, index);
  g_autofree char *headline = breach_headline(verdict, breach);
  g_autofree char *details = breach_details(verdict, breach);
  g_autofree char *remedy = breach_remedy(verdict, breach);
  g_autofree char *text = g_strdup_printf("%u. %s\n%s%s", index + 1, headline, details, remedy);
  fputc('\n', out);
  write_indented(out, "", "   ", text);
}

static void write_doubts(const Verdict *verdict, FILE *out) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < verdict->doubts->len; i++) {
    const Doubt *doubt = &g_array_index(verdict->doubts, Doubt, i);
    g_string_append_c(text, '\n');
    append_line(text, "Not measured: %s", doubt->cause);
    if (doubt->remedy)
      append_line(text, "   %s", doubt->remedy);
  }
  fputs(text->str, out);
}

void verdict_write_text(const Verdict *verdict, FILE *out) {
  g_autofree char *headline = verdict_headline(verdict);
  fprintf(out, "%s\n", headline);
  write_limits(verdict, out);
  for (guint i = 0; i < MIN(verdict->breaches->len, BREACHES_SHOWN); i++)
    write_breach(verdict, i, out);
  if (verdict->breaches->len > BREACHES_SHOWN)
    fprintf(out, "\n%u more are not shown; --junit and --sarif have them all.\n",
            verdict->breaches->len - BREACHES_SHOWN);
  write_doubts(verdict, out);
  g_autofree char *failure = command_failure(verdict);
  if (failure)
    fprintf(out, "\n%s\n", failure);
  g_autofree char *account = verdict_account(verdict);
  fprintf(out, "\n%s", account);
}
