// The library's only output: a line on stderr, which can never stall, kill or corrupt the host.
#pragma once

// Notes which file stderr is, as the program may later give its number to another.
void complain_prepare(void);

// The parts end with NULL.
void complain(const char *const *parts);
void complain_once(const char *const *parts);
