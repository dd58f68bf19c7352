// Keeps an eye on one thread's slot, and decides when to sample it.
#pragma once

#include "record/scribe/journal.h"
#include "record/watch/image.h"
#include "record/watch/procfs.h"

enum { READING_COUNT = 8 };

typedef struct {
  Stretch stretch;
  uint64_t due_ns;
  bool is_sampled;
} Followed;

typedef struct Watch {
  Image *image;
  SharedThread *slot;
  ProcThread thread;
  pid_t own_tid; // as its process sees it
  Journal *journal;
  struct Sampler *sampler;
  Followed followed[KEY_COUNT];
  uint32_t ring_read;
  Schedule readings[READING_COUNT]; // from outside blocks, newest first
  uint64_t waits;
  uint64_t last_change_ns;
  uint64_t wake_debt_ns; // had its recent iterations each woken the recorder, they would be paid for by then
  uint64_t next_evidence_ns;
  int evidence_tries;
  uint32_t evidence_serial; // of the mark that was last taken as evidence
  uint64_t seen_alive_ns;   // by the last sample
} Watch;

typedef enum { DEPARTURE_EXITED, DEPARTURE_KILLED, DEPARTURE_LIVES_ON } Departure;

void watch_set_threshold(uint64_t threshold_ns);

Watch *watch_open(Image *image, SharedThread *slot, pid_t tid);
// Returns when to look next; UINT64_MAX once the thread has been asked to say when it wakes.
uint64_t watch_look(Watch *watch, uint64_t now_ns);
void watch_close(Watch *watch, uint64_t end_ns, Departure departure);
