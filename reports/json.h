// The JSON report, as reports/report.schema.json describes it.
#pragma once

#include <cJSON.h>
#include <stdio.h>

#include "model/report.h"

enum { REPORT_SCHEMA_VERSION = 1 };

void json_write(const Report *report, FILE *out);

// Parts of it, for other formats that are JSON. Their numbers are raw items: print them, and do not read them back.
cJSON *json_milliseconds(uint64_t duration_ns);
cJSON *json_frame(const Frame *frame); // null for NULL
cJSON *json_pool(const Pool *pool);
