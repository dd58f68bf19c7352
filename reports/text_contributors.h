#pragma once

#include "model/report.h"
#include "reports/page.h"

// Lists the finding's largest contributors, and says how to see the rest.
void text_write_contributors(Page *page, const Finding *finding, unsigned indent, unsigned most);
