#include "reports/text.h"
#include "reports/wording.h"

char *text_announcement(const BlockRecord *block, const char *process, const RunRecord *run) {
  static const char *const WHEN[STAGE_COUNT] = {"", " at startup", " at shutdown"};
  static const char *const VERBS[BLOCK_STATE_COUNT] = {"is still blocked after", "was blocked for",
                                                       "ended while blocked for", "was busy for"};
  Attribution blame = block_attribute(block, run->threshold_ns);
  TimeSplit time = block_time(block);
  g_autofree char *headline = blame_headline(&blame, &time);
  g_autofree char *trail = blame_trail(&blame, run->directory ? run->directory : "", 0);
  g_autofree char *line =
      g_strdup_printf("loopspy: %s %s %s%s: %s%s%s", process ? process : "a loop", VERBS[block->state],
                      duration_text(block->duration_ns).text, WHEN[block->stage], headline, *trail ? "   " : "", trail);
  g_autofree char *safe = terminal_safe(line);
  return g_strconcat(safe, "\n", NULL);
}
