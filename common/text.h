// Builds text in a fixed buffer, where stdio is not safe: in a hook, a signal handler or a vfork child.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Both keep the text terminated, and cut what does not fit.
void text_append(char *text, size_t size, const char *more);
void text_append_number(char *text, size_t size, uint64_t number);

void text_copy(char *text, size_t size, const char *source);
// Leaves the text empty when the file cannot be read.
void text_read_file(char *text, size_t size, const char *path);

bool text_starts_with(const char *text, const char *prefix);
const char *text_base_name(const char *path);
// Whether the word is one of a list separated by commas.
bool text_is_listed(const char *word, const char *list);
