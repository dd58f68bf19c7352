#include "reports/text_contributors.h"

#include "reports/wording.h"

enum { SHOWN_CALLERS = 2, TIME_WIDTH = 9 };

void text_write_contributors(Page *page, const Finding *finding, unsigned indent, unsigned most) {
  const GPtrArray *contributors = finding->contributors;
  const char *directory = finding->longest->loop->process->run->header.directory ?: "";
  g_autoptr(GHashTable) advised = g_hash_table_new(NULL, NULL);
  g_hash_table_add(advised, (char *)finding->advice);
  for (guint i = 0; i < MIN(contributors->len, most); i++) {
    const Contributor *contributor = contributors->pdata[i];
    g_autofree char *headline = contributor_headline(contributor);
    g_autofree char *trail = blame_trail(&contributor->blame, directory, SHOWN_CALLERS);
    page_line(page, indent, INK_PLAIN, "%-*s %s", TIME_WIDTH - 1, duration_text(contributor->total_ns).text, headline);
    if (*trail)
      page_line(page, indent + TIME_WIDTH, INK_PLACE, "%s", trail);
    if (g_hash_table_add(advised, (char *)contributor->advice))
      page_line(page, indent + TIME_WIDTH, INK_PLAIN, "%s", contributor->advice);
  }
  if (contributors->len > most)
    page_line(page, indent, INK_FAINT, "%u smaller ones; --finding %s shows them.", contributors->len - most,
              finding->id);
}
