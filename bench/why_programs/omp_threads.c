// An OpenMP program with a fault to choose. It prints "ready" after its start-up, and runs until it is
// killed.
//
//   omp_threads balance    all threads do the same work
//   omp_threads uneven     thread 0 does five times the work of each other thread
//   omp_threads critical   all work is done in a critical section
//   omp_threads serial     after a parallel start, one thread does everything
//   omp_threads deadlock   two threads take two locks in opposite orders
//   omp_threads tight      all threads stay in one small loop, with no call and no output
//
// In the first four, it keeps printing the share of the threads' time that was work.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local volatile double result;
static double worked;

// A unit takes a few milliseconds.
__attribute__((noinline)) void solve(long units) {
  const double start = omp_get_wtime();
  double x = result;
  for (long i = 0; i < units * 1000000; i++) x = x * 0.999 + 1;
  result = x;
#pragma omp atomic
  worked += omp_get_wtime() - start;
}

static void balance(int units) {
#pragma omp parallel
  solve(5 * units);
}

static void uneven(int units) {
#pragma omp parallel
  solve(omp_get_thread_num() == 0 ? 5 * units : units);
}

static void critical(int units) {
#pragma omp parallel
#pragma omp critical
  solve(units);
}

static void serial(int units) {
  solve(5 * units);
}

static void deadlock(int units) {
  omp_lock_t locks[2];
  omp_init_lock(&locks[0]);
  omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2)
  {
    omp_set_lock(&locks[omp_get_thread_num()]);
    solve(units);
#pragma omp barrier
    omp_set_lock(&locks[1 - omp_get_thread_num()]);
  }
}

static void tight(int units) {
#pragma omp parallel
  solve(units * 1000000000L);
}

static const struct {
  const char* name;
  void (*step)(int units);
} modes[] = {{"balance", balance}, {"uneven", uneven},     {"critical", critical},
             {"serial", serial},   {"deadlock", deadlock}, {"tight", tight}};

int main(int count, char** words) {
  void (*step)(int) = NULL;
  for (size_t i = 0; count == 2 && i < sizeof modes / sizeof *modes; i++)
    if (strcmp(words[1], modes[i].name) == 0) step = modes[i].step;
  if (!step) {
    fprintf(stderr, "usage: %s MODE\n", words[0]);
    return 2;
  }
  balance(1);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  // The steps vary, so that no sampler can fall into step with them.
  for (unsigned seed = 1;;) {
    const double start = omp_get_wtime();
    worked = 0;
    while (omp_get_wtime() - start < 1) step(2 + rand_r(&seed) % 5);
    printf("working %.0f %%\n", 100 * worked / (omp_get_wtime() - start) / omp_get_max_threads());
  }
}
