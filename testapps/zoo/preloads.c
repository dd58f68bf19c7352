// Prints the preloads that it was started with.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  puts(getenv("LD_PRELOAD") ?: "none");
  return 0;
}
