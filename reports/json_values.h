// The values that the parts of the JSON report are made of.
#pragma once

#include "recording/encoder.h"
#include "reports/json.h"

// Adds to the object named `json`.
#define PUT(key, value) cJSON_AddItemToObjectCS(json, key, value)

typedef cJSON *(*Converter)(const void *item);

cJSON *json_real(double value);
cJSON *json_text(const char *text); // null for NULL
cJSON *json_known(uint64_t number); // null for 0
cJSON *json_date(uint64_t unix_us);
cJSON *json_list(const GPtrArray *items, Converter convert);
cJSON *json_stack(const Stack *stack);
void json_put_process(cJSON *json, const Process *process);
