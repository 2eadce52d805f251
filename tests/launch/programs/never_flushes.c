// Prints a line for each key and then crashes. It calls no MPI function, so its buffering is the C library's own.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  for (int number = 0; number < 3; number++) {
    char key = 0;
    printf("line %d\n", number);
    if (read(STDIN_FILENO, &key, 1) != 1) return 1;  // getchar() might flush
  }
  printf("last line\n");
  return raise(SIGSEGV);
}
