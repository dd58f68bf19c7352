// A profile of blocked time in pprof's format: profile.proto, in gzip.
#pragma once

#include <stdio.h>

#include "model/report.h"

void pprof_write(const Report *report, FILE *out);
