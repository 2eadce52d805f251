/* plugin_host WORD...: loads each PLUGIN as Python loads an extension, and runs the checks of all that are loaded.
 * `deep` has the later ones loaded with RTLD_DEEPBIND, and `close` unloads the latest. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "../../mpi/check.h"

int main(int argc, char** argv) {
  void* plugins[16];
  int count = 0;
  int flags = RTLD_NOW | RTLD_LOCAL;
  MPI_Init(&argc, &argv);
  for (char** word = argv + 1; *word; ++word) {
    if (strcmp(*word, "deep") == 0) {
      flags |= RTLD_DEEPBIND;
    } else if (strcmp(*word, "close") == 0) {
      CHECK(count > 0 && dlclose(plugins[--count]) == 0);
    } else {
      plugins[count] = dlopen(*word, flags);
      CHECK(plugins[count++]);
    }
    for (int i = 0; i < count; ++i) CHECK_EQUAL(((int (*)(void))dlsym(plugins[i], "check"))(), 0);
  }
  return MPI_Finalize();
}
