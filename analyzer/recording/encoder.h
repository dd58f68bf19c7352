// Turns records into lines. A frame or a stack gets a line of its own before the first that refers to it.
#pragma once

#include <cJSON.h>

#include "recording/records.h"

typedef struct Encoder Encoder;

Encoder *encoder_new(void);
void encoder_free(Encoder *encoder);
void encoder_append(Encoder *encoder, const Record *record, GString *lines);
// Frames and stacks will be written again, and their numbers reused.
void encoder_forget(Encoder *encoder);

// Exact at any size, unlike cJSON's own numbers, and many times quicker to print.
cJSON *json_integer(uint64_t value);
