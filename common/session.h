// How the processes of a run reach its recorder. Each message is one connection to an abstract socket, so a sender
// keeps no fd, and the kernel tells the recorder who sent it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/program.h"

#define SESSION_VARIABLE "LOOPSPY_SESSION"
// Its value once the run's recorder has gone, and that has been said.
#define SESSION_OVER "over"
#define SESSION_SOCKET_PREFIX "loopspy-" // then the address, in decimal

typedef struct {
  uint64_t address; // public
  uint64_t secret;  // known only to the run, through its environment
  uint64_t start_ns;
  uint64_t threshold_ns;
  uint64_t recorder_pid;
} Session;

enum { SESSION_ENTRY_SIZE = 160 };
// Writes "LOOPSPY_SESSION=...".
void session_format(const Session *session, char entry[SESSION_ENTRY_SIZE]);
bool session_parse(Session *session, const char *value);

typedef enum {
  MESSAGE_STARTED,    // the library was loaded into a new program
  MESSAGE_CHILD,      // the sender forked or spawned `subject`, a program of this name
  MESSAGE_PROGRAM,    // the sender is about to run the attached file; `subject` holds PROGRAM_ flags
  MESSAGE_DETACHING,  // the sender is about to exit, leaving a child that will speak for itself
  MESSAGE_PROCESS,    // the attached memory is a SharedProcess
  MESSAGE_THREAD,     // the attached memory is the SharedThread of the thread `subject`
  MESSAGE_POOL,       // the attached memory is for the pool's observer
  MESSAGE_UNWATCHED,  // memory could not be shared; `subject` is the errno
  MESSAGE_CUT_OFF,    // the sender has moved to a network namespace where the recorder cannot be reached
  MESSAGE_WITHDRAWN,  // the sender is about to install a seccomp filter that the library would trip
  MESSAGE_LOOK,       // look at the sender's threads now, and with LOOK_AT_POOLS at its pools too
  MESSAGE_INIT_EXITS, // the sender is pid 1 of its namespace, and waits to be hung up on before it exits
  MESSAGE_CATCH_UP,   // these two need no secret from the recorder's own user, and are answered by hanging up
  MESSAGE_FINISH,
} MessageType;

enum { LOOK_AT_LOOPS, LOOK_AT_POOLS };

enum {
  PROGRAM_LOSES_LIBRARY = 1,
  PROGRAM_IS_SEEN_THROUGH = 2, // a shell or a wrapper, all of whose programs have had messages of their own
  PROGRAM_IS_FIRST = 4,
  PROGRAM_IS_SPAWNED = 8, // in a child, not in the sender
};

typedef struct {
  uint64_t secret;
  uint32_t type;
  int32_t own_pid; // as the sender sees it: differs from the kernel's word in another pid namespace
  int32_t parent_pid;
  int32_t subject;
  char name[PROGRAM_NAME_SIZE];
} Message;

enum { NO_ATTACHMENT = -1 };
// Never waits. Returns 0 or -errno. Safe in a signal handler and in a vfork child.
int session_send(const Session *session, MessageType type, int32_t subject, const char *name, int attached_fd);
// The same in two steps. The first returns a connection for the caller to close, or -errno.
int session_connect(const Session *session);
int session_write(const Session *session, int connection, MessageType type, int32_t subject, const char *name,
                  int attached_fd);
// Sends, then waits at most timeout_ns for the recorder to hang up.
void session_ask(const Session *session, MessageType type, uint64_t timeout_ns);

// The upper half of an address: whose recorder it is, and in which second it started.
uint32_t session_birthmark(uint64_t time_ns);

// Returns a listening socket, above stderr, at the session's address; or -errno.
int session_listen(const Session *session);

// Whether its recorder can be reached.
bool session_is_on(const Session *session);
