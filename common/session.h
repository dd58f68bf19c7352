// How the processes of a run reach its recorder. Each message is one connection to an abstract socket, so a sender
// keeps no fd, and the kernel tells the recorder who sent it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/program.h"
#include "common/units.h"

#define SESSION_VARIABLE "LOOPSPY_SESSION"
// Its value once it has been said that nothing is being recorded.
#define SESSION_OVER "over"
#define SESSION_SOCKET_PREFIX "loopspy-" // then the address, in decimal

typedef struct {
  uint64_t address; // public
  uint64_t secret;  // known only to the run, through its environment
  uint64_t start_ns;
  uint64_t threshold_ns;
  uint64_t first_pid;
  uint64_t safe_filters;   // how many seccomp filters a forebear had when the library's calls were found safe
  uint64_t has_own_tracer; // the pid of a process that has named a tracer for Yama, which lasts through an exec; or 0
  uint64_t recorder_pid;
} Session;

enum { SESSION_ENTRY_SIZE = 160 };
// Writes "LOOPSPY_SESSION=...".
void session_format(const Session *session, char entry[SESSION_ENTRY_SIZE]);
bool session_parse(Session *session, const char *value);

typedef enum {
  MESSAGE_STARTED,      // the library was loaded into a new program
  MESSAGE_CHILD,        // the sender forked or spawned `subject`, a program of this name
  MESSAGE_PROGRAM,      // the sender is about to run the attached file; `subject` holds PROGRAM_ flags
  MESSAGE_DETACHING,    // the sender is about to exit, leaving a child that will speak for itself
  MESSAGE_PROCESS,      // the attached memory is a SharedProcess
  MESSAGE_THREAD,       // the attached memory is the SharedThread of the thread `subject`
  MESSAGE_POOL,         // the attached memory is for the pool's observer
  MESSAGE_UNWATCHED,    // memory could not be shared; `subject` is the errno
  MESSAGE_CUT_OFF,      // the sender has moved to a network namespace where the recorder cannot be reached
  MESSAGE_WITHDRAWN,    // the sender is about to install a seccomp filter that the library would trip
  MESSAGE_FILTERED,     // the sender is not watched, as its seccomp filter denies the row `subject` of SYSTEM_CALLS
  MESSAGE_LOOK,         // look at the sender's threads now, and with LOOK_AT_POOLS at its pools too
  MESSAGE_NAMES_TRACER, // the sender is about to name a tracer of its own for Yama, and waits to be hung up on
  MESSAGE_ENDING,       // the sender is about to end, perhaps with its pid namespace, and waits to be hung up on
  MESSAGE_AWAIT_FILE,   // these three need no secret from the recorder's own user, and are answered by hanging up
  MESSAGE_CATCH_UP,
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
// How long the end of a pid namespace is put off for the recording.
#define SESSION_FINISH_PATIENCE_NS (3 * NS_PER_S)
// Sends, then waits at most timeout_ns for the recorder to hang up.
void session_ask(const Session *session, MessageType type, uint64_t timeout_ns);

// The recorder's first fds. Each flag is a file of one byte, and is raised by emptying it through /proc. That takes
// only calls that the dynamic loader has made, so it works where a socket is denied.
enum { SESSION_LISTENER_FD = 3, SESSION_LAST_FD = 5 };
typedef enum {
  FLAG_HAS_COMPLAINED = SESSION_LISTENER_FD + 1, // some process has said on stderr that it is not being recorded
  FLAG_HAS_LOST_PROCESS,                         // some process is not watched, and could not send a message
} SessionFlag;

// Returns whether it was raised already.
bool session_raise_flag(const Session *session, SessionFlag flag);

// The upper half of an address: whose recorder it is.
uint32_t session_owner(void);

// Returns a listening socket, above SESSION_LAST_FD, at the session's address; or -errno.
int session_listen(const Session *session);

// Whether its recorder can be reached.
bool session_is_on(const Session *session);
