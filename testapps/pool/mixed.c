// Three loops share the pool, with jobs of five kinds and random cancels. `mixed JOBS AT_ONCE` prints each kind's
// counts, and for those that can time themselves, bounds on their waits.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "clock.h"

enum { LOOP_COUNT = 3, CANCEL_ONE_IN = 8 };
typedef enum { DO_NOTHING, DOZE, STAT, ACCESS, RANDOM, KIND_COUNT } Kind;
static const char *const NAMES[KIND_COUNT] = {"do_nothing", "doze", "fs.stat", "fs.access", "uv_random"};

typedef struct {
  union {
    uv_req_t any;
    uv_work_t work;
    uv_fs_t fs;
    uv_random_t random;
  } * request; // NULL once it is done
  Kind kind;
  char byte;
  int is_cancelled;
  // It was queued between the first two times, and a worker took it between the last two.
  double submitting_ms, submitted_ms, worker_free_ms, started_ms;
} Job;

typedef struct {
  uv_loop_t loop;
  uv_thread_t thread;
  Job *jobs;
  long count, submitted, done;
  unsigned seed;
} Loop;

static long at_once;
static __thread double worker_free_ms;

static void note_start(uv_work_t *request, useconds_t doze_us) {
  Job *job = request->data;
  job->started_ms = now_ms();
  job->worker_free_ms = worker_free_ms;
  if (doze_us)
    usleep(doze_us);
  worker_free_ms = now_ms();
}

static void do_nothing(uv_work_t *request) {
  note_start(request, 0);
}

static void doze(uv_work_t *request) {
  note_start(request, 20);
}

static void submit_more(Loop *loop);

static void finish(uv_loop_t *loop, Job *job, long status) {
  job->is_cancelled = status == UV_ECANCELED;
  free(job->request);
  job->request = NULL;
  ((Loop *)loop)->done++;
  submit_more((Loop *)loop);
}

static void after_work(uv_work_t *request, int status) {
  finish(request->loop, request->data, status);
}

static void after_fs(uv_fs_t *request) {
  uv_fs_req_cleanup(request);
  finish(request->loop, request->data, request->result);
}

static void after_random(uv_random_t *request, int status, void *buffer, size_t size) {
  (void)buffer, (void)size;
  finish(request->loop, request->data, status);
}

static void submit(Loop *loop, Job *job) {
  job->request = malloc(sizeof *job->request);
  job->request->any.data = job;
  job->kind = rand_r(&loop->seed) % KIND_COUNT;
  job->submitting_ms = now_ms();
  if (job->kind == STAT)
    uv_fs_stat(&loop->loop, &job->request->fs, "/", after_fs);
  else if (job->kind == ACCESS)
    uv_fs_access(&loop->loop, &job->request->fs, "/", R_OK, after_fs);
  else if (job->kind == RANDOM)
    uv_random(&loop->loop, &job->request->random, &job->byte, 1, 0, after_random);
  else
    uv_queue_work(&loop->loop, &job->request->work, job->kind == DOZE ? doze : do_nothing, after_work);
  job->submitted_ms = now_ms();
}

// The victim may be queued, running or finished.
static void submit_more(Loop *loop) {
  while (loop->submitted < loop->count && loop->submitted - loop->done < at_once) {
    submit(loop, &loop->jobs[loop->submitted++]);
    Job *victim = &loop->jobs[loop->submitted - 1 - rand_r(&loop->seed) % (loop->submitted - loop->done)];
    if (rand_r(&loop->seed) % CANCEL_ONE_IN == 0 && victim->request && !victim->is_cancelled)
      victim->is_cancelled = uv_cancel(&victim->request->any) == 0;
  }
}

static void run(void *argument) {
  Loop *loop = argument;
  uv_loop_init(&loop->loop);
  submit_more(loop);
  uv_run(&loop->loop, UV_RUN_DEFAULT);
}

static void print_truth(const Job *jobs, long count, Kind kind) {
  long submitted = 0, cancelled = 0;
  printf("truth {\"kind\": \"%s\", \"waits_ms\": [", NAMES[kind]);
  const char *separator = "";
  for (const Job *job = jobs; job < jobs + count; job++) {
    submitted += job->kind == kind;
    cancelled += job->kind == kind && job->is_cancelled;
    if (job->kind == kind && job->started_ms) {
      double least_ms = job->worker_free_ms > job->submitted_ms ? job->worker_free_ms - job->submitted_ms : 0;
      printf("%s[%.3f, %.3f]", separator, least_ms, job->started_ms - job->submitting_ms);
      separator = ", ";
    }
  }
  printf("], \"jobs\": %ld, \"cancelled\": %ld}\n", submitted, cancelled);
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  long count = strtol(argv[1], NULL, 10);
  at_once = strtol(argv[2], NULL, 10);
  Job *jobs = calloc(count, sizeof *jobs);
  static Loop loops[LOOP_COUNT];
  for (long i = 0; i < LOOP_COUNT; i++) {
    long first = count * i / LOOP_COUNT;
    loops[i] = (Loop){.jobs = jobs + first, .count = count * (i + 1) / LOOP_COUNT - first, .seed = i};
    uv_thread_create(&loops[i].thread, run, &loops[i]);
  }
  for (int i = 0; i < LOOP_COUNT; i++)
    uv_thread_join(&loops[i].thread);
  for (Kind kind = 0; kind < KIND_COUNT; kind++)
    print_truth(jobs, count, kind);
  free(jobs);
  return 0;
}
