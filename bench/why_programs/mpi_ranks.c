// An MPI program with a fault to choose. It prints "ready" after its start-up, and runs until it is killed.
//
//   mpi_ranks balance      all ranks do the same work
//   mpi_ranks imbalance    rank 0 does four times the work of each other rank
//   mpi_ranks deadlock     each rank receives from its neighbour before it sends
//   mpi_ranks mismatch     rank 0 enters a barrier, and the others a reduction
//   mpi_ranks ping-pong    pairs of ranks pass one number back and forth
//   mpi_ranks stream       one rank of each pair sends the other large messages, and gets no answer
//   mpi_ranks reductions   all ranks reduce one number again and again
//   mpi_ranks master       rank 0 hands out work and sleeps, and the others work
//
// In the first two, each rank keeps printing "timer RANK UNIX_TIME SECONDS_IN_MPI_SO_FAR".

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, ranks;
static volatile double result;

// A unit takes a few milliseconds.
__attribute__((noinline)) void solve(int units) {
  double x = result;
  for (long i = 0; i < units * 1000000L; i++) x = x * 0.999 + 1;
  result = x;
}

static void reduce(void) {
  double own = result, sum;
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void send_to(int other) {
  MPI_Send(&rank, 1, MPI_INT, other, 0, MPI_COMM_WORLD);
}

static int receive_from(int other) {
  int sender;
  MPI_Recv(&sender, 1, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return sender;
}

static void work_in_steps(int weight) {
  // The steps vary, alike on all ranks, so that no sampler can fall into step with them.
  unsigned seed = 1;
  double in_mpi = 0, printed = 0;
  for (;;) {
    solve(weight * (2 + rand_r(&seed) % 5));
    const double before = MPI_Wtime();
    reduce();
    const double after = MPI_Wtime();
    in_mpi += after - before;
    if (after - printed < 0.25) continue;
    printed = after;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("timer %d %.3f %.3f\n", rank, now.tv_sec + now.tv_nsec / 1e9, in_mpi);
    fflush(stdout);
  }
}

static void balance(void) {
  work_in_steps(4);
}

static void imbalance(void) {
  work_in_steps(rank == 0 ? 4 : 1);
}

static void deadlock(void) {
  receive_from((rank + 1) % ranks);
  send_to((rank + ranks - 1) % ranks);
}

static void mismatch(void) {
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  reduce();
}

static void ping_pong(void) {
  const int partner = rank ^ 1;
  if (partner >= ranks) return;
  if (rank < partner) send_to(partner);
  for (;;) send_to(receive_from(partner));
}

static void stream(void) {
  static char message[1 << 22];
  const int partner = rank ^ 1;
  memset(message, 1, sizeof message);
  while (partner < ranks) {
    if (rank < partner)
      MPI_Send(message, sizeof message, MPI_CHAR, partner, 0, MPI_COMM_WORLD);
    else
      MPI_Recv(message, sizeof message, MPI_CHAR, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void reductions(void) {
  for (;;) reduce();
}

static void master(void) {
  while (rank != 0) {
    send_to(0);
    receive_from(0);
    solve(200);
  }
  for (;;) {
    // A blocking receive would spin, and take a core from the workers.
    int is_asked;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &is_asked, MPI_STATUS_IGNORE);
    if (is_asked)
      send_to(receive_from(MPI_ANY_SOURCE));
    else
      usleep(2000);
  }
}

static const struct {
  const char* name;
  void (*run)(void);
} modes[] = {{"balance", balance},   {"imbalance", imbalance}, {"deadlock", deadlock},
             {"mismatch", mismatch}, {"ping-pong", ping_pong}, {"reductions", reductions},
             {"master", master},     {"stream", stream}};

int main(int count, char** words) {
  void (*run)(void) = NULL;
  for (size_t i = 0; count == 2 && i < sizeof modes / sizeof *modes; i++)
    if (strcmp(words[1], modes[i].name) == 0) run = modes[i].run;
  if (!run) {
    fprintf(stderr, "usage: %s MODE\n", words[0]);
    return 2;
  }
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2) {
    fprintf(stderr, "%s needs two ranks or more\n", words[0]);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts("ready");
  fflush(stdout);
  run();
  MPI_Finalize();
}
