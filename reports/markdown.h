// The report in GitHub's Markdown, for a ticket, a pull request or a job's summary.
#pragma once

#include <stdio.h>

#include "model/report.h"

void markdown_write(const Report *report, FILE *out);
