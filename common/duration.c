#include "common/duration.h"

#include <string.h>
#include <strings.h>

#include "common/units.h"

static const struct {
  const char *name;
  uint64_t unit_ns;
} UNITS[] = {{"", NS_PER_MS}, {"us", NS_PER_US},    {"ms", NS_PER_MS},
             {"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};

static const char BLANKS[] = " \t\r\n";
static const double LONGEST_NS = 1e18;

// Returns the text after the number, or NULL when there is no digit.
static const char *read_number(const char *text, double *number) {
  double divisor = 0;
  bool has_digit = false;
  *number = 0;
  for (;; text++) {
    if (*text >= '0' && *text <= '9') {
      *number = *number * 10 + (*text - '0');
      divisor *= 10;
      has_digit = true;
    } else if (*text == '.' && divisor == 0) {
      divisor = 1;
    } else {
      break;
    }
  }
  if (divisor > 0)
    *number /= divisor;
  return has_digit ? text : NULL;
}

bool duration_parse(const char *text, uint64_t *duration_ns) {
  double number;
  const char *unit = read_number(text + strspn(text, BLANKS), &number);
  if (!unit)
    return false;
  unit += strspn(unit, BLANKS);
  size_t length = strcspn(unit, BLANKS);
  if (unit[length + strspn(unit + length, BLANKS)])
    return false;
  for (size_t i = 0; i < sizeof UNITS / sizeof *UNITS; i++) {
    double total_ns = number * (double)UNITS[i].unit_ns + 0.5;
    if (strlen(UNITS[i].name) == length && !strncasecmp(unit, UNITS[i].name, length) && total_ns < LONGEST_NS) {
      *duration_ns = (uint64_t)total_ns;
      return true;
    }
  }
  return false;
}
