// The processes of the run. The recorder lives as long as any of them does.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
  pid_t pid;
  pid_t parent_pid;
  int pidfd; // -1 when there is none
  bool has_ended;
  bool has_own_tracer; // for Yama
  uint64_t born_ns;
  char program[64];
  struct Image *image; // NULL until it shows a loop or a pool
} Member;

// Returns an fd that is readable when a member has ended.
int members_prepare(void);

Member *members_find(pid_t pid);
Member *members_add(pid_t pid, pid_t parent_pid);
guint members_count(void);
guint members_alive(void); // of those, the ones not known to have ended

void members_note_end(Member *member);
// Sets has_ended. `is_thorough` also asks after those that have no pidfd.
void members_note_ends(bool is_thorough);
bool members_have_ended(void);
// Removes those that have ended, or all, after handing each to `bury`.
void members_remove(bool removes_all, void (*bury)(Member *member));

// The youngest child born since the given time, or what it runs if it is a shell. NULL when there is none.
const Member *members_youngest_child(pid_t parent_pid, uint64_t since_ns);
