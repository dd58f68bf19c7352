// A Node addon that interrupts V8 every few milliseconds. At each interrupt it prints V8's own stack and lets the probe
// print loopspy's, both as a tag and then function, file and line for each frame, separated by tabs.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "testapps/node/oracle/stop.h"

enum { INTERVAL_US = 2000, MAX_FRAMES = 256 };

// V8's C++ functions, which are the same in every version. A handle is a pointer, and so is a napi_value.
typedef struct {
  int line, column;
} Location;
void *current_isolate(void) __asm__("_ZN2v87Isolate13TryGetCurrentEv");
void request_interrupt(void *isolate, void (*callback)(void *, void *),
                       void *data) __asm__("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_");
void *
current_stack(void *isolate, int limit,
              int options) __asm__("_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE");
int frame_count(void *stack) __asm__("_ZNK2v810StackTrace13GetFrameCountEv");
void *frame_at(void *stack, void *isolate, unsigned index) __asm__("_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj");
Location frame_location(void *frame) __asm__("_ZNK2v810StackFrame11GetLocationEv");
void *frame_function(void *frame) __asm__("_ZNK2v810StackFrame15GetFunctionNameEv");
void *frame_file(void *frame) __asm__("_ZNK2v810StackFrame13GetScriptNameEv");
int napi_get_value_string_utf8(void *env, void *value, char *buffer, size_t size, size_t *length);

static atomic_bool requested;
static void *node_env;
static pthread_mutex_t living = PTHREAD_MUTEX_INITIALIZER; // taken for good once the isolate may go

static void print_text(void *string) {
  char text[512] = "";
  if (string)
    napi_get_value_string_utf8(node_env, string, text, sizeof text, NULL);
  printf("\t%s", text);
}

static void on_interrupt(void *isolate, void *unused) {
  (void)unused;
  uint64_t *frame_record = __builtin_frame_address(0);
  Stop stop = {(uint64_t)isolate, (uint64_t)__builtin_return_address(0), (uint64_t)(frame_record + 2)};
  char reply;
  if (write(PROBE_FD, &stop, sizeof stop) != sizeof stop || read(PROBE_FD, &reply, 1) != 1)
    _exit(1);
  void *stack = current_stack(isolate, MAX_FRAMES, 0);
  printf("v8");
  for (int i = 0; i < frame_count(stack); i++) {
    void *frame = frame_at(stack, isolate, i);
    print_text(frame_function(frame));
    print_text(frame_file(frame));
    printf("\t%d", frame_location(frame).line + 1);
  }
  printf("\n");
  fflush(stdout);
  requested = false;
}

static void *keep_interrupting(void *isolate) {
  while (usleep(INTERVAL_US) == 0) {
    pthread_mutex_lock(&living);
    if (!atomic_exchange(&requested, true))
      request_interrupt(isolate, on_interrupt, NULL);
    pthread_mutex_unlock(&living);
  }
  return NULL;
}

static void stop_interrupting(void *unused) {
  (void)unused;
  pthread_mutex_lock(&living);
}

int napi_add_env_cleanup_hook(void *env, void (*hook)(void *), void *data);

void *napi_register_module_v1(void *env, void *exports) {
  pthread_t thread;
  node_env = env;
  napi_add_env_cleanup_hook(env, stop_interrupting, NULL);
  if (pthread_create(&thread, NULL, keep_interrupting, current_isolate()) != 0)
    abort();
  return exports;
}
