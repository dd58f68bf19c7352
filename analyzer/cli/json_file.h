// Reads a JSON file that a person or a tool has saved.
#pragma once

#include <cJSON.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

// The error starts with the path, and for bad syntax with the line and the column.
cJSON *json_file_read(const char *path, size_t max_bytes, GError **error);
