// Rank r calls step 100 * (r + 1) times. The last rank then naps, while the others wait for it in a barrier.
// lint: -I/usr/include/x86_64-linux-gnu/mpich
#include <mpi.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noipa)) void step(void)
{
	sink = sink * 31 + 7;
}

__attribute__((noipa)) void nap(void)
{
	sink += usleep(200000);
}

int main(int argc, char **argv)
{
	int rank, ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 0; i < 100 * (rank + 1); i++)
		step();
	if (rank == ranks - 1)
		nap();
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
