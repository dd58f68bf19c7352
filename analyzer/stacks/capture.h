// A thread's registers and the memory that was copied while it stood still.
#pragma once

#include "common/hints.h"
#include "stacks/target.h"

// Indexed by DWARF register number; common/arch.h names them.
enum { MAX_REGISTERS = 33 };
typedef struct {
  uint64_t values[MAX_REGISTERS];
  uint64_t known; // a bit for each
} Registers;

typedef struct Capture {
  Target *target;
  Registers registers; // all of them after a ptrace stop; otherwise pc and sp, and perhaps the frame pointer
  bool after_call;     // pc is a return address: the thread is inside a hooked call, whose frames are left out
  RuntimeHints hints;
  Span stack; // the part that was copied, from sp up
  struct CaptureMemory *memory;
  void *kept; // from a runtime reader's `copy` to its `decode`
  GDestroyNotify free_kept;
} Capture;

// Copies the stack, at most 1 MB of it, with one system call. stack_top is the end of the thread's own stack, or 0;
// sp may be on another one (a coroutine's). Returns NULL, with errno, when the memory cannot be read.
Capture *capture_new(Target *target, const Registers *registers, uint64_t stack_top, const RuntimeHints *hints);
// A capture without a stack: a cache of the pages that one look at the process reads.
Capture *page_cache_new(Target *target);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

// Adds memory to the copy, with one system call where it can; a span that cannot be read is left out.
void capture_fetch(Capture *capture, const Span *spans, size_t count);

// Reads the copy where it has the bytes, and otherwise the live process, through a cache of this capture's own.
bool capture_read(Capture *capture, uint64_t address, void *buffer, size_t size);
// The same for one word; 0 when it cannot be read.
uint64_t capture_word(Capture *capture, uint64_t address);

// Pages of the cache differ in age, so a new one can point into an old one at what was not there yet. This empties the
// cache, and returns true, at most once for a capture.
bool capture_renew(Capture *capture);
