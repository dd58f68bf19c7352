#pragma once

#include <stddef.h>

typedef void Step(double ms, const char *text);

// Exits when there is none of that kind.
Step *steps_find(const char *kind, size_t length);
