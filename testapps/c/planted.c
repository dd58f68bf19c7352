#include "planted.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "steps.h"

enum { MOST_NOTES = 4096, CALM_TICKS = 10 };

static struct {
  const char *function;
  int line;
  double ms;
  double step_ms; // with what its step does before and after, as opening a file or starting a child
} notes[MOST_NOTES];
static int note_count;
static int first_note_of_step = MOST_NOTES;
static double step_started_ms;

static char **next_step;
static int repeats_done;
static int ticks_to_wait = CALM_TICKS;

double planted_now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void planted_note(const char *function, int line, double started_ms) {
  double ms = planted_now_ms() - started_ms;
  if (note_count < MOST_NOTES)
    notes[note_count++] = (__typeof__(notes[0])){function, line, ms, ms};
}

static void begin_step(void) {
  first_note_of_step = note_count;
  step_started_ms = planted_now_ms();
}

static void end_step(void) {
  for (int i = first_note_of_step; i < note_count; i++)
    notes[i].step_ms = planted_now_ms() - step_started_ms;
  first_note_of_step = MOST_NOTES;
}

int planted_crowd(void) {
  return getenv("CROWD") ? CROWD_SIZE : 0;
}

void planted_work(void) {
  SPIN_UNTIL(planted_now_ms() + 0.2);
}

static void print_notes(void) {
  end_step(); // of one that exits
  for (int i = 0; i < note_count; i++)
    printf("truth {\"function\": \"%s\", \"line\": %d, \"ms\": %.3f, \"step_ms\": %.3f}\n", notes[i].function,
           notes[i].line, notes[i].ms, notes[i].step_ms);
}

void planted_prepare(int argc, char **argv) {
  (void)argc;
  next_step = argv + 1;
  atexit(print_notes);
  // To give this back makes the program's death slow.
  const char *ballast_mb = getenv("BALLAST_MB");
  size_t size = ballast_mb ? strtoul(ballast_mb, NULL, 10) << 20 : 0;
  char *ballast = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(ballast, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += 4096)
    ballast[at] = 1;
}

// A step may begin with "N*", to run on N ticks in a row.
bool planted_tick(void) {
  if (ticks_to_wait-- > 0)
    return true;
  if (!*next_step)
    return false;
  const char *step = *next_step;
  const char *star = strchr(step, '*');
  const char *kind = star ? star + 1 : step;
  size_t kind_length = strcspn(kind, ":");
  char *text = "";
  double ms = kind[kind_length] ? strtod(kind + kind_length + 1, &text) : 0;
  if (++repeats_done >= (star ? strtol(step, NULL, 10) : 1)) {
    repeats_done = 0;
    ticks_to_wait = *++next_step ? 2 : CALM_TICKS;
  }
  begin_step();
  steps_find(kind, kind_length)(ms, text + (*text == ':'));
  end_step();
  return true;
}
