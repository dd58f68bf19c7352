// The words that recordings and reports use for each enumeration. Every table ends with NULL.
#pragma once

#include "recording/records.h"

extern const char *const ROLE_NAMES[ROLE_COUNT + 1];
extern const char *const STAGE_NAMES[STAGE_COUNT + 1];
extern const char *const CAUSE_NAMES[CAUSE_COUNT + 1];
extern const char *const LANGUAGE_NAMES[LANGUAGE_COUNT + 1];
extern const char *const ORIGIN_NAMES[ORIGIN_COUNT + 1];
extern const char *const BLOCK_STATE_NAMES[BLOCK_STATE_COUNT + 1];
extern const char *const GAP_KIND_NAMES[GAP_KIND_COUNT + 1];
extern const char *const RECORD_TYPE_NAMES[RECORD_TYPE_COUNT + 1];

// Returns -1 when the name is NULL or not in the table.
int name_index(const char *const *names, const char *name);
