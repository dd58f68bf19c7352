// All that the page shows but the blocks, as JSON for data.js. Times are milliseconds.
#pragma once

#include <cJSON.h>

#include "reports/outline.h"

// `findings` are ranked, and the outline already holds the blocks' samples. The caller deletes the result.
cJSON *page_data(const Report *report, const GPtrArray *findings, Outline *outline);
