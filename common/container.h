// When the first process of a pid namespace exits, the kernel kills all the others at once, the recorder too.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Whether pid 1 may be waiting for this process, to exit with it: the process descends from the pid 1 of a container,
// and that is no service manager. One that `docker exec` started does not.
bool container_may_end_with(pid_t pid);

// Whether pid 1 is a program like tini, which only passes signals on to its child and exits when that has.
bool container_has_minimal_init(void);

// The pid of whatever traces pid 1, or 0.
pid_t container_init_tracer(void);
