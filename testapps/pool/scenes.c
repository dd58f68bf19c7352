// Ways to use libuv's pool. Usage: scenes SCENE [COUNT [early]]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "clock.h"

#define APART __attribute__((noipa))
enum { WORKERS = 4, NAP_US = 150000 };

static long count;
static uv_sem_t held, released;

static uv_work_t *new_work(void) {
  return malloc(sizeof(uv_work_t));
}

static void free_work(uv_work_t *request, int status) {
  (void)status;
  free(request);
}

static void run_loop(void) {
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void wait_for_line(const char *prompt) {
  puts(prompt);
  fflush(stdout);
  getchar();
}

static void do_nothing(uv_work_t *request) {
  (void)request;
}

static void nap(uv_work_t *request) {
  (void)request;
  usleep(NAP_US);
}

static void hold(uv_work_t *request) {
  (void)request;
  uv_sem_post(&held);
  uv_sem_wait(&released);
}

APART static void hold_workers(void) {
  for (int i = 0; i < WORKERS; i++) {
    uv_queue_work(uv_default_loop(), new_work(), hold, free_work);
    uv_sem_wait(&held);
  }
}

static void release_workers(void) {
  for (int i = 0; i < WORKERS; i++)
    uv_sem_post(&released);
}

// The library's part of the process's memory is shared, or else private and not the program's.
static void print_memory(const char *when) {
  char line[128];
  long total_kb = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, "RssShmem:", 9) || !strncmp(line, "RssAnon:", 8))
      total_kb += strtol(strchr(line, ':') + 1, NULL, 10);
  fclose(status);
  printf("truth {\"when\": \"%s\", \"kb\": %ld}\n", when, total_kb);
}

static void flood(void) {
  uv_work_t *requests = malloc(count * sizeof *requests);
  explicit_bzero(requests, count * sizeof *requests);
  hold_workers();
  print_memory("before");
  for (long i = 0; i < count; i++)
    uv_queue_work(uv_default_loop(), &requests[i], do_nothing, NULL);
  release_workers();
  run_loop();
  print_memory("after");
  free(requests);
}

static void submit_again(uv_work_t *request, int status) {
  (void)status;
  if (count-- > 0)
    uv_queue_work(request->loop, request, do_nothing, submit_again);
}

static void churn(void) {
  static uv_work_t requests[64];
  long total = count;
  for (int round = 0; round < 2; round++) {
    count = round ? total - total / 10 : total / 10;
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
      requests[i].loop = uv_default_loop();
      submit_again(&requests[i], 0);
    }
    run_loop();
    print_memory(round ? "after" : "before");
  }
}

static void hang(void) {
  static uv_fs_t request;
  hold_workers();
  uv_fs_stat(uv_default_loop(), &request, "/", uv_fs_req_cleanup);
  wait_for_line("hung");
  run_loop();
}

// Prints bounds on the time that jobs spent queued and running, summed over the jobs.
static void steps(void) {
  enum { QUEUED = 3 };
  double start_ms = now_ms(), submitting_ms = 0, submitted_ms = 0;
  hold_workers();
  double held_ms = now_ms();
  for (int i = 0; i < QUEUED; i++) {
    submitting_ms += now_ms();
    uv_queue_work(uv_default_loop(), new_work(), do_nothing, free_work);
    submitted_ms += now_ms();
    usleep(NAP_US);
  }
  double released_ms = now_ms();
  release_workers();
  run_loop();
  double end_ms = now_ms();
  printf("truth {\"queued_ms\": [%f, %f], \"running_ms\": [%f, %f]}\n", QUEUED * released_ms - submitted_ms,
         QUEUED * end_ms - submitting_ms, WORKERS * (released_ms - held_ms), WORKERS * (end_ms - start_ms));
}

static void cancel(void) {
  static uv_work_t running, queued[3];
  hold_workers();
  for (int i = 0; i < 3; i++)
    uv_queue_work(uv_default_loop(), &queued[i], do_nothing, NULL);
  uv_cancel((uv_req_t *)&queued[0]);
  uv_cancel((uv_req_t *)&queued[2]);
  uv_cancel((uv_req_t *)&queued[2]);
  release_workers();
  run_loop();
  uv_queue_work(uv_default_loop(), &running, hold, NULL);
  uv_sem_wait(&held);
  uv_cancel((uv_req_t *)&running);
  uv_sem_post(&released);
  run_loop();
}

// Twins, but for their names.
#define SUBMITS_NAPS(name)                                                                                             \
  APART static void name(long naps) {                                                                                  \
    for (long i = 0; i < naps; i++)                                                                                    \
      uv_queue_work(uv_default_loop(), new_work(), nap, free_work);                                                    \
  }
SUBMITS_NAPS(import_orders)
SUBMITS_NAPS(export_orders)

static void naps(void) {
  import_orders(count);
  run_loop();
}

static void twins(void) {
  import_orders(2);
  export_orders(3);
  import_orders(3);
  run_loop();
}

static void two_bursts(void) {
  naps();
  usleep(NAP_US);
  export_orders(count);
  run_loop();
}

static void forks(void) {
  naps();
  if (fork() == 0) {
    uv_loop_fork(uv_default_loop());
    count += 2;
    naps();
    exit(0);
  }
  wait(NULL);
  naps();
}

// Each job finds a free worker.
static void healthy(void) {
  for (long i = 0; i < count; i++) {
    for (int j = 0; j < WORKERS; j++)
      uv_queue_work(uv_default_loop(), new_work(), do_nothing, free_work);
    run_loop();
  }
}

static void paced(void) {
  uv_queue_work(uv_default_loop(), new_work(), do_nothing, free_work);
  run_loop();
  wait_for_line("ready");
  two_bursts();
  healthy();
  wait_for_line("done");
}

static void run_own_loop(uv_work_t *request) {
  (void)request;
  uv_loop_t loop;
  uv_work_t inner[2];
  uv_loop_init(&loop);
  for (int i = 0; i < 2; i++)
    uv_queue_work(&loop, &inner[i], nap, NULL);
  uv_cancel((uv_req_t *)&inner[1]);
  uv_run(&loop, UV_RUN_DEFAULT);
  uv_loop_close(&loop);
}

static void run_program(uv_work_t *request) {
  (void)request;
  pid_t child = fork();
  if (child == 0) {
    uv_mutex_lock(&uv_default_loop()->wq_mutex); // which, in the parent, would end this job
    execlp("true", "true", NULL);
    _exit(1);
  }
  waitpid(child, NULL, 0);
}

// A job that submits and cancels jobs, and one that starts a program.
static void nested(void) {
  uv_queue_work(uv_default_loop(), new_work(), run_own_loop, free_work);
  run_loop();
  uv_queue_work(uv_default_loop(), new_work(), run_program, free_work);
  run_loop();
}

static void submit_before_constructors(int argc, char **argv) {
  if (argc > 3 && !strcmp(argv[3], "early"))
    uv_queue_work(uv_default_loop(), new_work(), do_nothing, free_work);
}
__attribute__((section(".preinit_array"),
               used)) static void (*const before_constructors)(int, char **) = submit_before_constructors;

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*play)(void);
  } SCENES[] = {{"flood", flood},   {"steps", steps},     {"churn", churn}, {"hang", hang},
                {"cancel", cancel}, {"naps", naps},       {"twins", twins}, {"two_bursts", two_bursts},
                {"forks", forks},   {"healthy", healthy}, {"paced", paced}, {"nested", nested}};
  count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
  uv_sem_init(&held, 0);
  uv_sem_init(&released, 0);
  for (size_t i = 0; argc > 1 && i < sizeof SCENES / sizeof *SCENES; i++)
    if (!strcmp(argv[1], SCENES[i].name)) {
      SCENES[i].play();
      return 0;
    }
  return 2;
}
