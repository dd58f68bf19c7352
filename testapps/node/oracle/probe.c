// probe NODE ARGUMENT...: runs Node, and prints loopspy's reading of its stack whenever the addon asks.
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/arch.h"
#include "stacks/trace.h"
#include "testapps/node/oracle/stop.h"

static void print_stack(Tracer *tracer, const Stop *stop) {
  Registers registers = {.known = 1 << REGISTER_PC | 1 << REGISTER_SP};
  registers.values[REGISTER_PC] = stop->pc;
  registers.values[REGISTER_SP] = stop->sp;
  Trace *trace = trace_copy(tracer, &registers, true, 0, &(RuntimeHints){.v8_isolate = stop->isolate});
  g_assert(trace);
  trace_decode(trace);
  const Stack *stack = trace_name(trace).stack;
  printf("loopspy");
  for (uint32_t i = 0; i < stack->depth; i++) {
    const Frame *frame = stack->frames[i];
    if (frame->language == LANGUAGE_JAVASCRIPT && frame->file)
      printf("\t%s\t%s\t%u", frame->function, frame->file, frame->line);
  }
  printf("\n");
  fflush(stdout);
  stack_unref(stack);
  trace_free(trace);
}

int main(G_GNUC_UNUSED int argc, char **argv) {
  int ends[2];
  GPid child;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
      !g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)argv + 1, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                        NULL, -1, -1, -1, &ends[1], &(int){PROBE_FD}, 1, &child, NULL, NULL, NULL,
                                        NULL))
    return 1;
  close(ends[1]);
  Tracer *tracer = NULL;
  for (Stop stop; read(ends[0], &stop, sizeof stop) == sizeof stop;) {
    if (!tracer) {
      Target *target = target_open(child);
      tracer = tracer_new(target);
      target_unref(target);
    }
    print_stack(tracer, &stop);
    if (write(ends[0], "", 1) != 1)
      break;
  }
  tracer_unref(tracer);
  int status;
  return waitpid(child, &status, 0) != child || status != 0;
}
