#include "model/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "common/duration.h"
#include "common/units.h"

static const int64_t DAY_S = 24 * 3600;

// GLib wants the seconds, which people leave out.
static GDateTime *parse_date_time(const char *text, GTimeZone *zone) {
  g_autoptr(GRegex) minutes_only = g_regex_new("([T ]\\d\\d:\\d\\d)(?![:\\d])", 0, 0, NULL);
  g_autofree char *whole = g_regex_replace(minutes_only, text, -1, 0, "\\1:00", 0, NULL);
  return whole ? g_date_time_new_from_iso8601(whole, zone) : NULL;
}

bool moment_parse(const char *text, Moment *moment) {
  moment->kind = MOMENT_OFFSET;
  if (duration_parse(text, &moment->ns))
    return true;
  if (!g_utf8_validate(text, -1, NULL))
    return false;
  const char *colon = strchr(text, ':');
  bool is_time_of_day = colon && colon - text <= 2 && !text[strspn(text, "0123456789:.")];
  g_autofree char *dated = g_strconcat(is_time_of_day ? "1970-01-01T" : "", colon == text + 1 ? "0" : "", text,
                                       colon || strchr(text, 'T') ? "" : "T00:00", NULL);
  g_autoptr(GTimeZone) zone = is_time_of_day ? g_time_zone_new_utc() : g_time_zone_new_local();
  g_autoptr(GDateTime) time = parse_date_time(dated, zone);
  if (!time || g_date_time_to_unix(time) < 0 || g_date_time_to_unix(time) > UINT32_MAX)
    return false;
  moment->kind = is_time_of_day ? MOMENT_TIME_OF_DAY : MOMENT_DATE;
  moment->ns = (uint64_t)g_date_time_to_unix(time) * NS_PER_S + (uint64_t)g_date_time_get_microsecond(time) * NS_PER_US;
  return true;
}

// The next such time after the run's start, unless the last one was only within the hour before it.
static uint64_t next_time_of_day_ns(uint64_t time_of_day_ns, uint64_t started_ns) {
  int64_t earliest_s = (int64_t)(started_ns / NS_PER_S) - 3600;
  g_autoptr(GDateTime) earliest = g_date_time_new_from_unix_local(earliest_s);
  int64_t local_s = earliest_s + (earliest ? g_date_time_get_utc_offset(earliest) / G_TIME_SPAN_SECOND : 0);
  int64_t ahead_s = (((int64_t)(time_of_day_ns / NS_PER_S) - local_s) % DAY_S + DAY_S) % DAY_S;
  return (uint64_t)MAX(earliest_s + ahead_s, 0) * NS_PER_S + time_of_day_ns % NS_PER_S;
}

static uint64_t offset_in_run(Moment moment, const RunRecord *run, uint64_t if_none) {
  if (moment.kind == MOMENT_NONE)
    return if_none;
  if (moment.kind == MOMENT_OFFSET)
    return moment.ns;
  uint64_t started_ns = run->started_unix_us * NS_PER_US;
  uint64_t unix_ns = moment.kind == MOMENT_DATE ? moment.ns : next_time_of_day_ns(moment.ns, started_ns);
  return unix_ns - MIN(unix_ns, started_ns);
}

Window window_of_run(Moment since, Moment until, const RunRecord *run) {
  return (Window){offset_in_run(since, run, 0), offset_in_run(until, run, UINT64_MAX)};
}

double window_share(Window window, uint64_t start_ns, uint64_t end_ns) {
  if (start_ns == end_ns)
    return start_ns >= window.since_ns && start_ns < window.until_ns;
  uint64_t from_ns = MAX(start_ns, window.since_ns);
  uint64_t to_ns = MIN(end_ns, window.until_ns);
  return to_ns > from_ns ? (double)(to_ns - from_ns) / (double)(end_ns - start_ns) : 0;
}

bool process_matches(const char *pattern, int32_t pid, const char *name) {
  guint64 number;
  if (g_ascii_string_to_unsigned(pattern, 10, 1, INT32_MAX, &number, NULL))
    return number == (guint64)pid;
  return name && (strstr(name, pattern) || !fnmatch(pattern, name, 0));
}
