// Two phases, a pause apart, that share no line, block, region or message. With -DWITH_MPI, rank 0 is late in
// the first and rank 1 in the second, at one and the same barrier.
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { ROUNDS = 20, MIB = 1 << 20, PAUSE_US = 600000 };

static void *volatile kept[ROUNDS], *volatile passing;
static volatile double sink;
static int rank;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((noinline)) static void meet(int late)
{
#ifdef WITH_MPI
	if (rank == late)
		usleep(60000);
	MPI_Barrier(MPI_COMM_WORLD);
	sink = 0;
#endif
}

__attribute__((noinline)) static void first(int round)
{
	kept[round] = malloc(MIB); // first block
#pragma omp parallel num_threads(2)
	for (double end = now() + 0.02; now() < end;)
		for (int i = 0; i < 10000; i++)
			sink += i; // first work
#ifdef WITH_MPI
	if (rank == 0)
		MPI_Send(kept[round], 1000, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
	else
		MPI_Recv(kept[round], 1000, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
	meet(0);
}

__attribute__((noinline)) static void second(int round)
{
	passing = malloc(8 * MIB); // second block
#ifdef WITH_MPI
	if (rank == 1)
		MPI_Ssend(passing, 50, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
	else
		MPI_Recv(passing, 50, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
	free(passing);
#pragma omp parallel num_threads(2)
	for (double end = now() + 0.02; now() < end;)
		for (int i = 0; i < 10000; i++)
			sink -= i; // second work
	meet(1);
}

int main(int argc, char **argv)
{
#ifdef WITH_MPI
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
	for (int round = 0; round < ROUNDS; round++)
		first(round);
	usleep(PAUSE_US);
	for (int round = 0; round < ROUNDS; round++)
		free(kept[round]);
	usleep(PAUSE_US);
	for (int round = 0; round < ROUNDS; round++)
		second(round);
#ifdef WITH_MPI
	MPI_Finalize();
#endif
}
