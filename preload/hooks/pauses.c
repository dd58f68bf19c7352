// Calls that wait for a time, a signal, a semaphore of System V, a child or a name.
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "preload/call.h"
#include "preload/mend.h"

#define PAUSES(type, name, subject, parameters, arguments)                                                             \
  HOOK_UNLESS(!thread_slot(), type, name, parameters, arguments) {                                                     \
    return TIMED(#name, subject, false, PASS_ON(name, arguments));                                                     \
  }

#define SLEEPS(type, name, parameters, arguments) PAUSES(type, name, waiting_for(WAITS_FOR_TIME), parameters, arguments)
#define REAPS(name, options, parameters, arguments)                                                                    \
  PAUSES(int, name, unless((options)&WNOHANG, waiting_for(WAITS_FOR_CHILD)), parameters, arguments)
#define LOOKS_UP(type, name, host, parameters, arguments) PAUSES(type, name, on_host(host), parameters, arguments)

INLINE Subject on_host(const char *host) {
  return (Subject){.waits_for = WAITS_FOR_NAME, .fd = -1, .path = host};
}

typedef const struct timespec *Duration;
typedef struct hostent Host;

// clang-format off
SLEEPS(unsigned, sleep, (unsigned seconds), (seconds))
SLEEPS(int, usleep, (unsigned microseconds), (microseconds))
SLEEPS(int, nanosleep, (Duration duration, struct timespec *left), (duration, left))
SLEEPS(int, clock_nanosleep, (clockid_t clock, int flags, Duration duration, struct timespec *left),
       (clock, flags, duration, left))

REAPS(wait, 0, (int *status), (status))
REAPS(waitpid, options, (pid_t pid, int *status, int options), (pid, status, options))
REAPS(wait3, options, (int *status, int options, void *usage), (status, options, usage))
REAPS(wait4, options, (pid_t pid, int *status, int options, void *usage), (pid, status, options, usage))
REAPS(waitid, options, (idtype_t type, id_t id, siginfo_t *info, int options), (type, id, info, options))

LOOKS_UP(int, getaddrinfo, host, (const char *host, const char *service, const void *hints, void *found),
         (host, service, hints, found))
LOOKS_UP(Host *, gethostbyname, host, (const char *host), (host))
LOOKS_UP(Host *, gethostbyname2, host, (const char *host, int family), (host, family))
LOOKS_UP(int, gethostbyname_r, host, (const char *host, Host *entry, char *room, size_t size, Host **found, int *error),
         (host, entry, room, size, found, error))
LOOKS_UP(Host *, gethostbyaddr, NULL, (const void *address, socklen_t length, int family), (address, length, family))
PAUSES(int, getnameinfo, unless(!host || flags & NI_NUMERICHOST, on_host(NULL)),
       (const void *address, socklen_t length, char *host, socklen_t host_size, char *service, socklen_t service_size,
        int flags),
       (address, length, host, host_size, service, service_size, flags))
// clang-format on

INLINE uint64_t start_of(Duration timeout) {
  return timeout && settings.is_recorded ? monotonic_ns() : 0;
}

HOOK(int, sigtimedwait, (const sigset_t *signals, siginfo_t *info, Duration timeout)) {
  return TIMED(
      "sigtimedwait", waiting_for(WAITS_FOR_TIME), false,
      UNINTERRUPTED(sigtimedwait, start_of(timeout), (signals, info, timeout), (signals, info, TIME_LEFT(timeout))));
}

HOOK(int, sigwaitinfo, (const sigset_t *signals, siginfo_t *info)) {
  return TIMED("sigwaitinfo", waiting_for(WAITS_FOR_TIME), false,
               UNINTERRUPTED(sigwaitinfo, 0, (signals, info), (signals, info)));
}

// libc repeats it by itself. The guard tells the recorder so.
HOOK(int, sigwait, (const sigset_t *signals, int *number)) {
  GUARD(sigwait, GUARD_REPEATS, 0);
  return REAL(sigwait)(signals, number);
}

HOOK(int, semop, (int set, void *operations, size_t count)) {
  return TIMED("semop", waiting_for(WAITS_FOR_LOCK), false,
               UNINTERRUPTED(semop, 0, (set, operations, count), (set, operations, count)));
}

HOOK(int, semtimedop, (int set, void *operations, size_t count, Duration timeout)) {
  return TIMED("semtimedop", waiting_for(WAITS_FOR_LOCK), false,
               UNINTERRUPTED(semtimedop, start_of(timeout), (set, operations, count, timeout),
                             (set, operations, count, TIME_LEFT(timeout))));
}

HOOK(int, pclose, (FILE * stream)) {
  fd_renew(stream ? stream->_fileno : -1, (FdState){0});
  return TIMED("pclose", waiting_for(WAITS_FOR_CHILD), false, REAL(pclose)(stream));
}
