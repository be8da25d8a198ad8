// Preloaded into a process, this holds up each write to a pipe, as a busy machine might: for a
// second, and then for as long as the file named by STALLED exists.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void *bytes, size_t count) {
  struct stat kind;
  if (fstat(file, &kind) == 0 && S_ISFIFO(kind.st_mode)) {
    do sleep(1);
    while (access(getenv("STALLED"), F_OK) == 0);
  }
  return syscall(SYS_write, file, bytes, count);
}
