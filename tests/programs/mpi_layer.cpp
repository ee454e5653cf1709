// It has a profiling layer of its own, and an error handler that looks at the stack and throws.
#include <execinfo.h>
#include <mpi.h>

#include <cstdio>

static int barriers;

extern "C" int MPI_Barrier(MPI_Comm comm)
{
	barriers++;
	return PMPI_Barrier(comm);
}

static void complain(MPI_Comm *, int *, ...)
{
	void *frames[64];
	throw backtrace(frames, 64);
}

int main(int argc, char **argv)
{
	MPI_Errhandler handler;
	MPI_Init(&argc, &argv);
	MPI_Comm_create_errhandler(complain, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	for (int i = 0; i < 3; i++) {
		try {
			MPI_Send(&i, 1, MPI_INT, 77, 0, MPI_COMM_WORLD);
		} catch (int depth) {
			std::printf("thrown from %d frames\n", depth);
		}
		MPI_Barrier(MPI_COMM_WORLD);
	}
	std::printf("%d barriers\n", barriers);
	MPI_Finalize();
}
