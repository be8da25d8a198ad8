// Preloaded into a process, this shows it the clocks of a Linux machine that has slept for an hour,
// from the moment that the file named by SLEPT exists. Only CLOCK_MONOTONIC does not jump.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static time_t slept(void) {
  const char *file = getenv("SLEPT");
  return file && access(file, F_OK) == 0 ? 3600 : 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME) time->tv_sec += slept();
  return result;
}

int gettimeofday(struct timeval *time, void *zone) {
  int result = syscall(SYS_gettimeofday, time, zone);
  time->tv_sec += slept();
  return result;
}
