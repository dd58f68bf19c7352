// Receives the messages of common/session.h, and turns strangers away.
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "common/session.h"

typedef struct {
  Message message;
  pid_t pid;       // of the sender, from the kernel
  int attached_fd; // or -1. Closed after delivery
  int connection;  // closed after delivery, unless the receiver takes it and sets this to -1
} Letter;

// Returns an fd that is readable when there may be a letter.
int inbox_prepare(int listener, uint64_t secret);

// Delivers each sender's letters in order. Returns false when it stopped early, to let other work be done.
bool inbox_deliver(void (*receive)(Letter *letter));

// Maps the attached memory, which must be sealed against shrinking and of a size from `least` to `most`.
// Returns NULL when it is not.
void *inbox_map(const Letter *letter, size_t least, size_t most, size_t *size);
