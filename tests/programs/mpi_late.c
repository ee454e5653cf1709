// Of three ranks, the last is late in the way that is named. Each prints its rank, the seconds that it spent
// in those calls, and in all of MPI.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((noipa)) void dawdle(void)
{
	usleep(150000);
	__asm__ volatile("");
}

static void meet(const char *way, int rank)
{
	double mine = 1, theirs[2];
	MPI_Request requests[4];
	if (!strcmp(way, "allreduce")) {
		MPI_Allreduce(&mine, theirs, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // the meeting
	} else if (!strcmp(way, "reduce")) {
		MPI_Reduce(&mine, theirs, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
	} else if (!strcmp(way, "bcast")) {
		MPI_Bcast(&mine, 1, MPI_DOUBLE, 2, MPI_COMM_WORLD);
	} else {
		for (int i = 0; i < 2; i++) {
			MPI_Irecv(&theirs[i], 1, MPI_DOUBLE, (rank + 1 + i) % 3, 0, MPI_COMM_WORLD,
				  &requests[i]);
			MPI_Isend(&mine, 1, MPI_DOUBLE, (rank + 1 + i) % 3, 0, MPI_COMM_WORLD,
				  &requests[2 + i]);
		}
		if (!strcmp(way, "halo"))
			MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
		else
			for (int done = 0; !done;)
				MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
	}
}

int main(int argc, char **argv)
{
	int rank;
	double began = now(), met = 0, away = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int step = 0; step <= 4; step++) {
		double start = now();
		if (rank == 2)
			dawdle();
		double arrival = now();
		if (step < 4) // else it is late for MPI_Finalize()
			meet(argv[1], rank);
		away += arrival - start;
		met += now() - arrival;
	}
	MPI_Finalize();
	printf("%d %f %f\n", rank, met, now() - began - away);
	return 0;
}
