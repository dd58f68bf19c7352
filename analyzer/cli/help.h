// Prints the table of commands and options as --help.
#pragma once

#include <stdio.h>

#include "cli/options.h"

extern const char TAGLINE[];
extern const char PRELOAD_EXAMPLE[];
extern const char DURATIONS_NOTE[];

void help_overview(FILE *out);
void help_command(FILE *out, const Command *command);

// "-o, --output FILE"
char *help_flags(const Option *option);

// The option's help, with its preset and its variable.
char *help_text(const Option *option);
