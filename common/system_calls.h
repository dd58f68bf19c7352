// The system calls that the library and the recorder make, and whether a seccomp filter lets them. A process cannot
// read its filter, and a filter may kill rather than refuse, so the calls are tried in a child.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  CALL_ASSUMED = 0,  // never tried: the host makes it anyway, or it is the one that makes the child
  CALL_LIBRARY = 1,  // every process of a run needs it
  CALL_RECORDER = 2, // the process that starts the recorder needs it, since the recorder inherits its filter
  CALL_FALLBACK = 4, // always tried, for use when another is denied
  CALL_EXTRA = 8,    // the recorder tries it for itself, and can do without
} CallUser;

typedef struct {
  char name[20];
  uint16_t number;
  uint8_t user;      // CallUser
  uint8_t tolerated; // an errno that the caller can live with, or ANY_ERROR
  long arguments[4]; // the real flags, as a filter may look at them, with an fd or address that makes the call void
} SystemCall;

enum { ANY_ERROR = UINT8_MAX };

extern const SystemCall SYSTEM_CALLS[] __attribute__((visibility("hidden")));
extern const size_t SYSTEM_CALL_COUNT __attribute__((visibility("hidden")));

// How many filters the calling thread has. Makes only calls that the dynamic loader has made, if /proc is mounted.
uint64_t seccomp_filter_count(void);
#define SOME_FILTERS UINT32_MAX // the kernel does not say how many

// Tries the calls of these CallUser bits. Returns the first that is needed and denied, or NULL. The caller itself needs
// clone, and sees no child and no SIGCHLD.
const SystemCall *system_calls_try(unsigned users);

// What the last try found for the first row with this number. Both are false when nothing was tried.
bool system_call_is_fatal(long number);
bool system_call_is_denied(long number); // fatal, or refused with an error

// The words before the name of the call that system_calls_try returned, in a sentence that gives the cause.
const char *system_call_denial(const SystemCall *call);
