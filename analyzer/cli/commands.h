// Each command's entry point, which returns the exit status.
#pragma once

#include "cli/arguments.h"

enum { EXIT_LIMIT_BROKEN = 1, EXIT_TROUBLE = 2, EXIT_COMMAND_FAILED = 3 };

int run_main(Arguments *arguments);
int report_main(Arguments *arguments);
int check_main(Arguments *arguments);
int diff_main(Arguments *arguments);
int doctor_main(Arguments *arguments);
int patient_main(Arguments *arguments);
int record_main(Arguments *arguments);
int man_main(Arguments *arguments);
int completion_main(Arguments *arguments);
