#pragma once

#include <stdbool.h>
#include <stdint.h>

// Reads "250us", "100ms", "1.5 s", "2M" or "1h"; a bare number is milliseconds. Uses no locale and no heap.
bool duration_parse(const char *text, uint64_t *duration_ns);
