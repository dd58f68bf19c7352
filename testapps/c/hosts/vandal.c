// `vandal SEED SECONDS BYSTANDER_PID`: a stand-in for a watched process that has gone wrong. It speaks the library's
// protocol, claims a bystander's thread for its own, and writes seeded garbage all over its shared memory.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/session.h"
#include "common/system.h"
#include "preload/shared.h"

static Session session;

static void *share(MessageType type, int32_t subject, size_t size, bool is_sealed) {
  int fd = memfd_create("vandal", MFD_ALLOW_SEALING);
  if (ftruncate(fd, (off_t)size) < 0 || (is_sealed && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0))
    abort();
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  session_send(&session, type, subject, "vandal", fd);
  if (!is_sealed && (usleep(1000) < 0 || ftruncate(fd, 0) < 0))
    abort();
  close(fd);
  return memory;
}

// Values that get past the first check are the ones that find faults.
static uint64_t garbage(void) {
  uint64_t noise = (uint64_t)random() << 33 ^ (uint64_t)random() << 11 ^ (uint64_t)random();
  switch (random() % 8) {
  case 0:
    return 0;
  case 1:
    return noise & 0x0303030303030303;
  case 2:
    return noise % 2000;
  case 3:
  case 4:
    return monotonic_ns() - noise % (50 * NS_PER_MS);
  case 5:
    return (uint64_t)__builtin_frame_address(0) + noise % 64 * 8;
  case 6:
    return UINT64_MAX - noise % 4;
  default:
    return noise;
  }
}

static void scribble(void *memory, size_t size) {
  ((uint64_t *)memory)[(size_t)random() % (size / sizeof(uint64_t))] = garbage();
}

static void deface(SharedThread *slot) {
  scribble(slot, offsetof(SharedThread, iterations));
  scribble(&slot->joined_ns, offsetof(SharedThread, ring) - offsetof(SharedThread, joined_ns));
  scribble(&slot->ring[(slot->ring_read + random() % 4) % RING_SIZE], sizeof(EndedStretch));
  scribble(slot->tallies, 4 * sizeof(Tally));
  scribble(slot, sizeof *slot);
  if (random() % 50)
    slot->exit_ns = 0;
}

int main(int argc, char **argv) {
  if (argc != 4 || !session_parse(&session, getenv(SESSION_VARIABLE)))
    return 2;
  srandom((unsigned)strtol(argv[1], NULL, 10));
  int32_t bystander = (int32_t)strtol(argv[3], NULL, 10);
  for (uint64_t end_ns = monotonic_ns() + strtoull(argv[2], NULL, 10) * NS_PER_S; monotonic_ns() < end_ns;) {
    SharedProcess *process = share(MESSAGE_PROCESS, 0, sizeof *process, true);
    SharedThread *slots[] = {share(MESSAGE_THREAD, getpid(), sizeof **slots, true),
                             share(MESSAGE_THREAD, bystander, sizeof **slots, true)};
    munmap(share(MESSAGE_THREAD, getpid(), sizeof **slots, false), sizeof **slots);
    munmap(share(MESSAGE_THREAD, getpid(), 64, true), 64);
    session_send(&session, MESSAGE_CHILD, bystander, "bystander", NO_ATTACHMENT);
    session_send(&session, MESSAGE_PROGRAM, (int32_t)random(), "\xff\x1b[2J", STDIN_FILENO);
    for (int round = 0; round < 600; round++) {
      deface(slots[round % 2]);
      if (random() % 300 == 0)
        scribble(process, sizeof *process);
      if (round % 8 == 0)
        usleep(200);
    }
    munmap(process, sizeof *process);
    munmap(slots[0], sizeof **slots);
    munmap(slots[1], sizeof **slots);
  }
  return 0;
}
