// What one invocation was given. An option's value is its flag's, else its variable's, else loopspy.json's, else its
// preset.
#pragma once

#include "cli/options.h"

typedef enum { SOURCE_NONE, SOURCE_PRESET, SOURCE_CONFIG, SOURCE_VARIABLE, SOURCE_FLAG } Source;

typedef struct {
  Source source;
  GPtrArray *texts; // NULL-terminated; more than one only if the option repeats
  uint64_t number;  // see ValueKind
} Value;

struct Arguments {
  const Command *command;
  Value values[OPTION_COUNT];
  GPtrArray *operands; // NULL-terminated
  char **program;      // the command to record, or NULL
};

// `words` starts with the command's name.
bool arguments_parse(Arguments *arguments, const Command *command, char **words, GError **error);
void arguments_clear(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

// Checks the text, and takes it unless a stronger source has given the option.
bool arguments_set(Arguments *arguments, OptionId id, Source source, const char *text, GError **error);

// Takes a setting from the environment. An empty variable is as good as none.
bool arguments_read_variable(Arguments *arguments, OptionId id, GError **error);

// The same for every setting.
bool arguments_read_variables(Arguments *arguments, GError **error);

// Puts the settings that did not come from the environment into it.
void arguments_export(const Arguments *arguments);

// NULL when the option has no value.
const char *arguments_text(const Arguments *arguments, OptionId id);
const char *const *arguments_texts(const Arguments *arguments, OptionId id);

static inline uint64_t arguments_number(const Arguments *arguments, OptionId id) {
  return arguments->values[id].number;
}

static inline bool arguments_has(const Arguments *arguments, OptionId id) {
  return arguments->values[id].source > SOURCE_PRESET;
}
