// A receive from any source is freed unawaited, and its handle goes to a request with a source of its own.
#include <mpi.h>
#include <stdio.h>

static int describe(void *state, MPI_Status *status)
{
	status->MPI_SOURCE = 1000;
	MPI_Status_set_elements(status, MPI_BYTE, 0);
	return MPI_Status_set_cancelled(status, 0);
}

static int release(void *state)
{
	return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
	return MPI_SUCCESS;
}

int main(void)
{
	MPI_Init(NULL, NULL);
	MPI_Comm comm;
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	int item;
	MPI_Request request;
	MPI_Irecv(&item, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
	MPI_Request freed = request;
	MPI_Cancel(&request);
	MPI_Request_free(&request);
	MPI_Grequest_start(describe, release, cancel, NULL, &request);
	printf("%s\n", request == freed ? "reused" : "new");
	MPI_Grequest_complete(request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
