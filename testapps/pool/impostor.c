// Starts as libuv's pool does, and is something else. It fails if anything has written to its lists or its jobs.
//
//   impostor LISTS JOB    LISTS is how many list heads it links; JOB is what it then queues
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_LISTS = 8, ROUNDS = 100 };

typedef struct Link {
  struct Link *next, *previous;
} Link;

static pthread_mutex_t mutex;
static Link lists[MOST_LISTS];

static void *work(void *ready) {
  pthread_barrier_wait(ready);
  return NULL;
}

static void start(long list_count) {
  pthread_barrier_t ready;
  pthread_t worker;
  if (getenv("UV_THREADPOOL_SIZE"))
    exit(2);
  pthread_mutex_init(&mutex, NULL);
  for (long i = 0; i < list_count; i++)
    lists[i] = (Link){&lists[i], &lists[i]};
  pthread_barrier_init(&ready, NULL, 2);
  pthread_create(&worker, NULL, work, &ready);
  pthread_barrier_wait(&ready);
  pthread_join(worker, NULL);
}

// A page that cannot be written to, between two that cannot be read. Its words point into those.
static Link *make_job(const char *kind) {
  char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *page = pages + PAGE;
  if (!strcmp(kind, "unreadable"))
    return (Link *)page;
  mprotect(page, PAGE, PROT_READ | PROT_WRITE);
  for (uintptr_t *word = (uintptr_t *)page; word < (uintptr_t *)(page + PAGE); word++)
    *word = (uintptr_t)pages;
  Link *job = (Link *)(!strcmp(kind, "first") ? page : !strcmp(kind, "last") ? page + PAGE - sizeof *job : page + 64);
  *job = (Link){lists, lists};
  mprotect(page, PAGE, PROT_READ);
  return job;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  int epoll = epoll_create1(0);
  start(strtol(argv[1], NULL, 10));
  Link *job = make_job(argv[2]);
  for (int i = 0; i < ROUNDS; i++) {
    Link expected[MOST_LISTS];
    pthread_mutex_lock(&mutex);
    lists[0] = i % 2 ? (Link){lists, lists} : (Link){job, job};
    memcpy(expected, lists, sizeof lists);
    pthread_mutex_unlock(&mutex);
    if (memcmp(expected, lists, sizeof lists) != 0)
      return 1;
    epoll_wait(epoll, &(struct epoll_event){0}, 1, i == 0);
  }
  return 0;
}
