// A test case for each limit that is kept, each breach and each doubt.
#include "common/units.h"
#include "reports/repository.h"
#include "reports/verdict.h"
#include "reports/verdict_wording.h"

typedef struct {
  const char *name;
  const char *problem; // "failure" or "error"; NULL if it passed
  const char *message;
  const char *body;
  const Frame *frame;
} Case;

typedef struct {
  GString *xml;
  unsigned tests;
  unsigned failures;
} Suite;

static void add_case(Suite *suite, const Case *test) {
  g_autofree char *path = repository_path(test->frame);
  g_autofree char *file = terminal_safe(path);
  g_autofree char *name = terminal_safe(test->name);
  g_autofree char *message = terminal_safe(test->message);
  g_autofree char *place =
      test->frame && path ? g_markup_printf_escaped(" file=\"%s\" line=\"%u\"", file, test->frame->line) : NULL;
  g_autofree char *start = g_markup_printf_escaped("    <testcase classname=\"loopspy\" name=\"%s\"", name);
  g_string_append_printf(suite->xml, "%s%s%s\n", start, place ?: "", test->problem ? ">" : "/>");
  suite->tests++;
  if (!test->problem)
    return;
  g_autofree char *problem = g_markup_printf_escaped("      <%s message=\"%s\">%s</%s>\n    </testcase>\n",
                                                     test->problem, message, test->body, test->problem);
  g_string_append(suite->xml, problem);
}

// The name holds no figure, so that a CI page can follow the case from run to run.
static void add_breach(Suite *suite, const Verdict *verdict, const Breach *breach) {
  const Frame *frame = breach_frame(breach);
  g_autofree char *culprit = frame ? frame_name(frame) : g_strdup(breach->process->name ?: "?");
  g_autofree char *name = g_strjoin(" ", verdict->policy->limits[breach->limit].name, culprit,
                                    breach->finding ? breach->finding->id : NULL, NULL);
  g_autofree char *headline = breach_headline(verdict, breach);
  g_autofree char *details = breach_details(verdict, breach);
  g_autofree char *remedy = breach_remedy(verdict, breach);
  g_autofree char *body = g_strconcat(headline, "\n", details, remedy, NULL);
  add_case(suite, &(Case){name, "failure", headline, body, frame});
  suite->failures++;
}

static void add_error(Suite *suite, const char *name, const char *cause, const char *remedy) {
  g_autoptr(GString) body = g_string_new(NULL);
  append_line(body, "%s %s", cause, remedy ?: "");
  add_case(suite, &(Case){name, "error", cause, body->str, NULL});
}

void verdict_write_junit(const Verdict *verdict, FILE *out) {
  g_autoptr(GString) xml = g_string_new(NULL);
  Suite suite = {.xml = xml};
  for (LimitId id = 0; id < LIMIT_COUNT; id++)
    if (verdict->policy->limits[id].name && !verdict_is_broken(verdict, id) && !verdict_is_in_doubt(verdict, id))
      add_case(&suite, &(Case){.name = verdict->policy->limits[id].name});
  for (guint i = 0; i < verdict->breaches->len; i++)
    add_breach(&suite, verdict, &g_array_index(verdict->breaches, Breach, i));
  for (guint i = 0; i < verdict->doubts->len; i++) {
    const Doubt *doubt = &g_array_index(verdict->doubts, Doubt, i);
    g_autofree char *name = g_strdup_printf("not measured %u", i + 1);
    add_error(&suite, name, doubt->cause, doubt->remedy);
  }
  g_autofree char *failure = command_failure(verdict);
  if (failure)
    add_error(&suite, "command", failure, NULL);
  g_autofree char *account = verdict_account(verdict);
  g_autofree char *output = g_markup_printf_escaped("    <system-out>%s</system-out>\n", account);
  g_string_append(xml, output);
  // Valid UTF-8, but no characters of XML.
  g_string_replace(xml, "\xef\xbf\xbe", "\\ufffe", 0);
  g_string_replace(xml, "\xef\xbf\xbf", "\\uffff", 0);
  fprintf(out,
          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
          "  <testsuite name=\"loopspy\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"0\" time=\"%.3f\">\n"
          "%s  </testsuite>\n</testsuites>\n",
          suite.tests, suite.failures, verdict->doubts->len + (failure != NULL),
          (double)verdict->report->duration_ns / NS_PER_S, xml->str);
}
