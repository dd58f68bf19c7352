// A program that has shared memory with the recorder, from then until its process ends or execs.
#pragma once

#include "record/scribe/account.h"
#include "record/watch/members.h"

typedef struct Image {
  Member *member;
  SharedProcess *shared;
  int process_fd; // its /proc folder
  bool is_in_other_namespace;
  Target *target;
  Tracer *tracer; // NULL when its memory may not be read
  Account *account;
  GPtrArray *watches;
  int stops_under_way;
  int quota_fd;
  uint64_t next_quota_search_ns;
  unsigned said_gaps; // a bit for each Loss
} Image;

// Takes the shared memory over, and becomes member->image.
void image_open(Member *member, SharedProcess *shared, const char *name, bool is_in_other_namespace);
void image_add_thread(Image *image, SharedThread *slot, pid_t own_tid);
// The member has ended or exec'd, or the recorder is finishing.
void image_close(Image *image);

// The recorder has been told to finish.
void images_note_survivors(void);

// Looks at every thread of every image. Returns when to look next.
uint64_t images_look(uint64_t now_ns);

uint64_t image_throttles(Image *image, uint64_t now_ns);

typedef enum { LOSS_ALL_STACKS, LOSS_RUNNING_STACKS, LOSS_TO_DEBUGGER } Loss;
// Records the gap, once. `error` is the errno that caused it.
void image_note_loss(Image *image, Loss loss, int error);
