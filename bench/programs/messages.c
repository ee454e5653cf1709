// The least CPU time that a message to oneself, a collective and an empty OpenMP region take, in nanoseconds.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { REPEATS = 2000, ROUNDS = 60 };
static double value, room;

static void blocking(void)
{
	MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
	MPI_Recv(&room, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void non_blocking(void)
{
	MPI_Request requests[2];
	MPI_Irecv(&room, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
	MPI_Isend(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void collective(void)
{
	MPI_Allreduce(&value, &room, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void region(void)
{
#pragma omp parallel num_threads(1)
	__asm__ volatile("");
}

static double cpu_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	void (*const kinds[])(void) = { blocking, non_blocking, collective, region };
	for (int kind = 0; kind < 4; kind++) {
		double least = 1e18;
		for (int round = 0; round < ROUNDS; round++) {
			double start = cpu_ns();
			for (int i = 0; i < REPEATS; i++)
				kinds[kind]();
			double took = cpu_ns() - start;
			least = took < least ? took : least;
		}
		printf("%.1f ", least / REPEATS);
	}
	return MPI_Finalize();
}
