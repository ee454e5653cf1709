// Three threads of each rank exchange messages at once, and rank 1's are late with each.
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 10 };
static int rank;

static void *exchange(void *number)
{
	for (int round = 0; round < ROUNDS; round++) {
		double sent[4] = { 0 }, received[4];
		MPI_Request request;
		if (rank == 1)
			usleep(100000);
		MPI_Isend(sent, 4, MPI_DOUBLE, !rank, (int)(long)number, MPI_COMM_WORLD, &request);
		MPI_Recv(received, 4, MPI_DOUBLE, !rank, (int)(long)number, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int provided;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	pthread_t threads[THREADS];
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, exchange, (void *)i);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return MPI_Finalize();
}
