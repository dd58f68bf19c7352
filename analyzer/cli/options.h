// The one table of commands and options. Parsing, the LOOPSPY_* variables, the keys of loopspy.json, --help, the man
// page and bash completion all come from it.
#pragma once

#include "cli/values.h"

typedef enum {
  COMMAND_RUN,
  COMMAND_REPORT,
  COMMAND_CHECK,
  COMMAND_DIFF,
  COMMAND_DOCTOR,
  COMMAND_PATIENT,
  COMMAND_RECORD,
  COMMAND_MAN,
  COMMAND_COMPLETION,
  COMMAND_COUNT
} CommandId;

typedef enum {
  OPTION_MAX_BLOCK,
  OPTION_MAX_DELAY_P99,
  OPTION_MAX_BLOCKED,
  OPTION_MAX_QUEUE_DEPTH,
  OPTION_MAX_QUEUE_WAIT,
  OPTION_CONFIG,
  OPTION_WALL,
  OPTION_INCLUDE_STARTUP,
  OPTION_INCLUDE_WORKERS,
  OPTION_WARMUP,
  OPTION_FORMAT,
  OPTION_DIFF_FORMAT,
  OPTION_REPORT_FILE,
  OPTION_SINCE,
  OPTION_UNTIL,
  OPTION_PROCESS,
  OPTION_TOP,
  OPTION_FINDING,
  OPTION_DEBUG_DIR,
  OPTION_BASELINE,
  OPTION_SAVE_BASELINE,
  OPTION_TOLERANCE,
  OPTION_JUNIT,
  OPTION_SARIF,
  OPTION_THRESHOLD,
  OPTION_OUTPUT,
  OPTION_ANNOUNCE,
  OPTION_FOLLOW,
  OPTION_THREADS,
  OPTION_INTERVAL,
  OPTION_PTRACE,
  OPTION_MAX_SIZE,
  OPTION_TEXTFILE,
  OPTION_HELP,
  OPTION_COUNT
} OptionId;

// The choices of OPTION_ANNOUNCE and OPTION_DIFF_FORMAT, in their order.
typedef enum { ANNOUNCE_AUTO, ANNOUNCE_ALWAYS, ANNOUNCE_NEVER } Announce;
typedef enum { DIFF_AS_TEXT, DIFF_AS_JSON } DiffFormat;

typedef struct {
  const char *name; // the flag without its dashes, which is also its key in loopspy.json
  const char *help;
  const char *preset;   // the value when none is given
  const char *variable; // makes it a setting, which steers a recording
  ValueType type;
  unsigned commands; // a bit for each CommandId
  char letter;
  bool repeats;
  bool in_config;
} Option;

// What may follow a command's options.
typedef enum { OPERANDS_NONE, OPERANDS_FILES, OPERANDS_PROGRAM, OPERANDS_FILES_OR_PROGRAM, OPERANDS_RAW } Operands;

typedef struct Arguments Arguments;

typedef struct {
  const char *name;
  const char *summary;     // NULL hides the command
  const char *usage;       // one form a line
  const char *examples;    // one a line
  const char *description; // paragraphs, separated by '\n'
  Operands operands;
  int (*main)(Arguments *arguments);
} Command;

extern const Option OPTIONS[OPTION_COUNT];
extern const Command COMMANDS[COMMAND_COUNT];

static inline bool option_belongs_to(const Option *option, const Command *command) {
  return option->commands & 1U << (command - COMMANDS);
}
