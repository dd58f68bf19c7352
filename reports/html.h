// The report as one web page that needs nothing else. Its style and script are in reports/html/.
#pragma once

#include <stdio.h>

#include "model/report.h"

void html_write(const Report *report, FILE *out);
