#include "common/environment.h"

#include <stdbool.h>
#include <string.h>

static bool is_named(const char *entry, const char *name) {
  size_t length = strcspn(name, "=");
  return !strncmp(entry, name, length) && entry[length] == '=';
}

const char *environment_get(char *const *environment, const char *name) {
  for (; environment && *environment; environment++)
    if (is_named(*environment, name))
      return *environment + strlen(name) + 1;
  return NULL;
}

size_t environment_length(char *const *environment) {
  size_t length = 0;
  while (environment && environment[length])
    length++;
  return length;
}

void environment_change(char **result, char *const *environment, char *const *changes) {
  for (; environment && *environment; environment++) {
    char *const *change = changes;
    while (*change && !is_named(*environment, *change))
      change++;
    if (!*change)
      *result++ = *environment;
  }
  for (; *changes; changes++)
    if (strchr(*changes, '='))
      *result++ = *changes;
  *result = NULL;
}
