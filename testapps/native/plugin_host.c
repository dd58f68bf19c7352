// Follows its arguments in order: `load PATH`, `run`, `run_again`, `unload`, `rename FROM TO`,
// `overwrite FROM TO`, and `pause`, which says so and waits for a byte of input or its end.
#include "plant.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>

// Keeps the inode, as cp does.
static void overwrite(const char *from, const char *to) {
  int source = open(from, O_RDONLY);
  int destination = open(to, O_WRONLY | O_TRUNC);
  sendfile(destination, source, NULL, 1 << 24);
  close(source);
  close(destination);
}

int main(int argc, char **argv) {
  void *plugin = NULL;
  idle();
  for (char **word = argv + 1; word < argv + argc; word++) {
    if (!strcmp(*word, "load")) {
      plugin = dlopen(*++word, RTLD_NOW);
      fprintf(stderr, "%p\n", dlsym(plugin, "plugin_run"));
    } else if (!strcmp(*word, "run")) {
      dispatch((void (*)(void))dlsym(plugin, "plugin_run"));
    } else if (!strcmp(*word, "run_again")) {
      dispatch((void (*)(void))dlsym(plugin, "plugin_run_again"));
    } else if (!strcmp(*word, "unload") && plugin) {
      dlclose(plugin);
    } else if (!strcmp(*word, "pause")) {
      puts("paused");
      fflush(stdout);
      getchar();
    } else if (!strcmp(*word, "rename")) {
      rename(word[1], word[2]);
      word += 2;
    } else if (!strcmp(*word, "overwrite")) {
      overwrite(word[1], word[2]);
      word += 2;
    }
  }
  return 0;
}
