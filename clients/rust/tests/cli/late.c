// Preloaded, this keeps a watchdog from starting for as long as the file named by LATE exists.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void start_late(int count, char **arguments) {
  if (count < 2 || strcmp(arguments[1], "--internal-watchdog") != 0) return;
  while (access(getenv("LATE"), F_OK) == 0) usleep(10000);
}
