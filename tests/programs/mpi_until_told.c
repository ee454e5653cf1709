// Each rank writes its process id to rank-N.pid, and they meet until there is a file called stop.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	char name[32];
	snprintf(name, sizeof(name), "rank-%d.pid", rank);
	FILE *file = fopen(name, "w");
	if (!file)
		return 1;
	fprintf(file, "%d\n", getpid());
	fclose(file);
	for (int goes_on = 1; goes_on; usleep(10000)) {
		goes_on = access("stop", F_OK);
		MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
