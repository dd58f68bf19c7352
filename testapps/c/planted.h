// Plants blocks in any loop. Each argument of the program is a step, "kind:milliseconds[:text]", and the loop calls
// planted_tick from a timer of TICK_MS. What each step took is printed at exit, so as not to lengthen it.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TICK_MS = 5, CROWD_SIZE = 1000 };

void planted_prepare(int argc, char **argv);
// Runs the next step if one is due. Returns false when the loop should end.
bool planted_tick(void);

// With CROWD set, how many timers a loop starts that are due together, and each call planted_work.
int planted_crowd(void);
void planted_work(void);

double planted_now_ms(void);
void planted_note(const char *function, int line, double started_ms);

#ifdef __cplusplus
}
#endif

// Both keep to the caller's own function and line, and so are macros.
#define SPIN_UNTIL(deadline_ms)                                                                                        \
  for (double deadline = (deadline_ms); planted_now_ms() < deadline;) {                                                \
    for (volatile int turn = 0; turn < 2000; turn = turn + 1) {                                                        \
    }                                                                                                                  \
  }
#define PLANT(statement)                                                                                               \
  do {                                                                                                                 \
    double started_ms = planted_now_ms();                                                                              \
    statement;                                                                                                         \
    planted_note(__func__, __LINE__, started_ms);                                                                      \
  } while (0)

#define NAMED __attribute__((noinline))
