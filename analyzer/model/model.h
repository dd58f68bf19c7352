// Turns records into a report. Use a model from one thread at a time.
#pragma once

#include "model/filter.h"
#include "model/report.h"
#include "recording/reader.h"

// All zeros reports everything.
typedef struct {
  Moment since; // a block that overlaps the window counts whole
  Moment until;
  const char *const *processes; // patterns for process_matches, ending with NULL; must outlive the model
  uint32_t top;                 // keep only so many findings, in the order of report_ranked_findings
  bool keep_samples;            // fill in Block.samples
  bool skip_contributors;       // leave Finding.contributors empty, which saves a tenth of the time
  // Memory does not grow with time: a loop's like blocks share one Block, a pool keeps only its worst starvation, and
  // there are no series and no calls.
  bool aggregate_only;
} ModelOptions;

typedef struct Model Model;

Model *model_new(const ModelOptions *options);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

// Adds the recording at `path`, which the caller reads, to those taken so far.
Sink model_sink_for(Model *model, const char *path);
// For records straight from the recorder.
Sink model_sink(Model *model);

// The report on all that the model has taken. It is valid until the model is next used.
const Report *model_report(Model *model);
