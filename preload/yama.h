// With Yama's ptrace_scope at 1, only a process's ancestors may trace it, and one other that it names. The library
// names the recorder, unless the program names a tracer of its own, as a crash handler does.
#pragma once

// For the constructor, once the session is known.
void yama_prepare(void);

void yama_name_recorder(void);

// Takes the program's prctl(PR_SET_PTRACER), and the function that makes it. Returns what that returns.
long yama_set_tracer(unsigned long tracer, long (*set)(unsigned long tracer));
