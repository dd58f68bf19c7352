#include "common/interruption.h"

#include <stddef.h>
#include <sys/syscall.h>

// clang-format off
#define ROW(cut, name) {SYS_##name, #name, CUT_##cut}

static const Interruption ROWS[] = {
#ifdef SYS_epoll_wait // newer processors lack it
    ROW(WAIT, epoll_wait),
#endif
    ROW(WAIT, epoll_pwait), ROW(WAIT, epoll_pwait2), ROW(WAIT, io_uring_enter), ROW(WAIT, io_getevents),
    ROW(WAIT, io_pgetevents), ROW(WAIT, rt_sigtimedwait), ROW(WAIT, semop), ROW(WAIT, semtimedop),
    ROW(WAIT, close), // of a socket that lingers
    ROW(RECEIVE, read), ROW(RECEIVE, readv), ROW(RECEIVE, preadv2), ROW(RECEIVE, recvfrom), ROW(RECEIVE, recvmsg),
    ROW(RECEIVE, recvmmsg), ROW(RECEIVE, accept), ROW(RECEIVE, accept4), ROW(RECEIVE, connect),
    ROW(SEND, write), ROW(SEND, writev), ROW(SEND, pwritev2), ROW(SEND, sendto), ROW(SEND, sendmsg), ROW(SEND, sendmmsg),
    ROW(COPY, sendfile), ROW(COPY, splice), ROW(COPY, tee), ROW(COPY, vmsplice), ROW(COPY, copy_file_range),
    ROW(COPY, getrandom),
    {-1, NULL, CUT_NEVER},
};
// clang-format on

const Interruption *interruption_of(long syscall_number) {
  const Interruption *row = ROWS;
  while (row->name && row->syscall_number != syscall_number)
    row++;
  return row;
}
