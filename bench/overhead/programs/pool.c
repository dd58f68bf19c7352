// What the pool's observer adds. Each line of output is the nanoseconds that one operation took in one batch.
//
//   pool mutex    an unrelated lock and unlock: in libc itself, and as the program sees them
//   pool job      an empty job: to submit it, to run it and to finish it
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "clock.h"

enum { WARM_UPS = 5, BATCHES = 200, PAIRS = 50000, JOBS = 1000 };
typedef int (*MutexCall)(pthread_mutex_t *);

static uv_sem_t held, released, finished;

static void do_nothing(uv_work_t *request) {
  (void)request;
}

static void hold(uv_work_t *request) {
  (void)request;
  uv_sem_post(&held);
  uv_sem_wait(&released);
}

static void announce_end(uv_work_t *request) {
  (void)request;
  uv_sem_post(&finished);
}

__attribute__((noipa)) static double time_pairs(MutexCall lock, MutexCall unlock) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  uint64_t start_ns = now_ns();
  for (int i = 0; i < PAIRS; i++) {
    lock(&mutex);
    unlock(&mutex);
  }
  return (double)(now_ns() - start_ns) / PAIRS;
}

// The one worker is held while the jobs are queued, so that no wake-up hides the cost.
static double time_jobs(uv_loop_t *loop) {
  static uv_work_t first, jobs[JOBS], last;
  uv_queue_work(loop, &first, hold, NULL);
  uv_sem_wait(&held);
  uint64_t start_ns = now_ns();
  for (int i = 0; i < JOBS; i++)
    uv_queue_work(loop, &jobs[i], do_nothing, NULL);
  uv_queue_work(loop, &last, announce_end, NULL);
  uv_sem_post(&released);
  uv_sem_wait(&finished);
  uv_run(loop, UV_RUN_DEFAULT);
  return (double)(now_ns() - start_ns) / JOBS;
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  setenv("UV_THREADPOOL_SIZE", "1", 1);
  uv_sem_init(&held, 0);
  uv_sem_init(&released, 0);
  uv_sem_init(&finished, 0);
  for (int i = 0; i < WARM_UPS; i++)
    time_jobs(uv_default_loop());
  void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  MutexCall lock = (MutexCall)dlsym(libc, "pthread_mutex_lock");
  MutexCall unlock = (MutexCall)dlsym(libc, "pthread_mutex_unlock");
  for (int i = 0; i < BATCHES; i++)
    if (!strcmp(argv[1], "mutex"))
      printf("%f %f\n", time_pairs(lock, unlock), time_pairs(pthread_mutex_lock, pthread_mutex_unlock));
    else
      printf("%f\n", time_jobs(uv_default_loop()));
  return 0;
}
