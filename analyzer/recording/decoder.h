// Turns parsed lines into records, and trusts none of them.
#pragma once

#include <cJSON.h>

#include "recording/records.h"

typedef struct Decoder Decoder;

Decoder *decoder_new(Sink sink);
void decoder_free(Decoder *decoder);

// Passes the line's record, if it is one, to the sink. Returns NULL, or the name of what is wrong with the line.
// Keys that it does not know are passed over, so that a format can gain them.
const char *decoder_take(Decoder *decoder, const cJSON *line);
