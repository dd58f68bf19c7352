// The one table of the formats that a report can take.
#pragma once

#include <stdio.h>

#include "model/report.h"

typedef struct {
  const char *name;
  const char *extensions[4];                      // with their dots, ending with NULL
  const char *purpose;                            // for --help and the manual
  void (*write)(const Report *report, FILE *out); // the caller checks the stream for errors
  bool needs_samples;                             // the report must be built with ModelOptions.keep_samples
  bool skips_contributors;                        // so the report may be built without them
  bool is_binary;                                 // not for a terminal
} Format;

// The first is the default, and the one after the last has no name.
extern const Format FORMATS[];

// By its extension, in any letter case; NULL when there is none.
const Format *format_of_path(const char *path);
