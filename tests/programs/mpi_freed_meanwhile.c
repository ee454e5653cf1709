// One thread frees the datatype and the communicator with which another is sending.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

static MPI_Comm comm;
static MPI_Datatype pair;

static void *send_pair(void *unused)
{
	MPI_Ssend((int[]){ 3, 4 }, 1, pair, 0, 0, comm);
	return NULL;
}

int main(void)
{
	int provided, items[2];
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Type_contiguous(2, MPI_INT, &pair);
	MPI_Type_commit(&pair);
	pthread_t sender;
	pthread_create(&sender, NULL, send_pair, NULL);
	MPI_Message message;
	MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
	MPI_Type_free(&pair);
	MPI_Comm_free(&comm);
	MPI_Mrecv(items, 2, MPI_INT, &message, MPI_STATUS_IGNORE);
	pthread_join(sender, NULL);
	printf("%d %d\n", items[0], items[1]);
	return MPI_Finalize();
}
