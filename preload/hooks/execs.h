#pragma once

typedef long SystemCallFunction(long number, long a, long b, long c, long d, long e, long f);

// Makes SYS_execve or SYS_execveat through libc's syscall(), as the hook on execve would.
long exec_by_number(SystemCallFunction *real, long number, long a, long b, long c, long d, long e);
