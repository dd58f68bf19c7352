#include "reports/formats.h"

#include <string.h>

#include "reports/folded.h"
#include "reports/html.h"
#include "reports/json.h"
#include "reports/markdown.h"
#include "reports/pprof.h"
#include "reports/prometheus.h"
#include "reports/text.h"
#include "reports/trace.h"

const Format FORMATS[] = {
    {"text", {".txt"}, "the findings, for a terminal", .write = text_write},
    {"json", {".json"}, "every figure, for programs", .write = json_write},
    {"html", {".html", ".htm"}, "one page with a timeline and a flame graph", html_write, .needs_samples = true},
    {"markdown", {".md", ".markdown"}, "the findings, for a ticket or a pull request", .write = markdown_write},
    {"pprof",
     {".pprof", ".pb.gz"},
     "blocked time, for go tool pprof",
     pprof_write,
     .needs_samples = true,
     .skips_contributors = true,
     .is_binary = true},
    {"folded",
     {".folded", ".collapsed"},
     "blocked time, for flame graph tools",
     folded_write,
     .needs_samples = true,
     .skips_contributors = true},
    {"trace",
     {".trace", ".trace.json"},
     "blocks, samples and counters, for Perfetto",
     trace_write,
     .needs_samples = true,
     .skips_contributors = true},
    {"prometheus",
     {".prom"},
     "metrics in Prometheus' text format",
     .write = prometheus_write,
     .skips_contributors = true},
    {0},
};

// The longest extension wins, as .trace.json also ends with .json.
const Format *format_of_path(const char *path) {
  g_autofree char *lower = g_ascii_strdown(path, -1);
  const Format *best = NULL;
  size_t best_length = 0;
  for (const Format *format = FORMATS; format->name; format++)
    for (const char *const *extension = format->extensions; *extension; extension++)
      if (strlen(*extension) > best_length && g_str_has_suffix(lower, *extension)) {
        best = format;
        best_length = strlen(*extension);
      }
  return best;
}
