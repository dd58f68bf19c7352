// Finds a loop that no hook sees: a thread that sleeps on epoll by a system call instruction of the program's own.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// For any thread. Follows a process that has loaded the library, until it ends or such a loop is found.
void raw_waits_follow(pid_t pid, const char *name);
void raw_waits_forget(pid_t pid);

// For the naming thread. Looks at the processes that are due, and returns when the next one is.
uint64_t raw_waits_look(uint64_t now_ns);
