#include "common/container.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "common/system.h"
#include "common/text.h"

static const char MINIMAL_INITS[] = "docker-init,tini,tini-static,dumb-init,catatonit,podman-init";
static const char SERVICE_MANAGERS[] = "systemd,init";
static const char MACHINE_NAMESPACE[] = "pid:[4026531836]"; // the kernel fixes this number
enum { MOST_ANCESTORS = 16 };

static bool is_init_one_of(const char *names) {
  char name[32];
  text_read_file(name, sizeof name, "/proc/1/comm");
  name[strcspn(name, "\n")] = 0;
  return text_is_listed(name, names);
}

static pid_t read_status(pid_t pid, const char *label) {
  char path[32] = "/proc/";
  text_append_number(path, sizeof path, (uint64_t)pid);
  text_append(path, sizeof path, "/status");
  char status[256];
  text_read_file(status, sizeof status, path);
  const char *line = strstr(status, label);
  return line ? (pid_t)strtoull(line + strlen(label), NULL, 10) : 0;
}

bool container_may_end_with(pid_t pid) {
  char namespace[32] = "";
  if (SYSTEM_CALL(readlinkat, AT_FDCWD, "/proc/self/ns/pid", namespace, sizeof namespace - 1) < 0 ||
      !strcmp(namespace, MACHINE_NAMESPACE))
    return false;
  for (int depth = 0; pid > 1 && depth < MOST_ANCESTORS; depth++)
    pid = read_status(pid, "\nPPid:");
  return pid == 1 && !is_init_one_of(SERVICE_MANAGERS);
}

bool container_has_minimal_init(void) {
  return is_init_one_of(MINIMAL_INITS);
}

pid_t container_init_tracer(void) {
  return read_status(1, "\nTracerPid:");
}
