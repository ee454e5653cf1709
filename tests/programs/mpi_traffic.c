// Three ranks send messages in every way. Rank 0 prints what the statuses said, and a checksum.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int out[3000], in[3000], rank;

static void blocking(MPI_Comm reversed)
{
	MPI_Datatype triple;
	for (int size = 3; size <= 5; size += 2) { // The second gets the handle of the first.
		MPI_Type_contiguous(size, MPI_INT, &triple);
		MPI_Type_commit(&triple);
		if (rank == 0)
			MPI_Send(out, 10, triple, 0, 0, reversed); // to rank 2
		if (rank == 2)
			MPI_Recv(in, 1000, MPI_INT, MPI_ANY_SOURCE, 0, reversed, MPI_STATUS_IGNORE);
		MPI_Type_free(&triple);
	}
	MPI_Send(out, 10, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
	MPI_Recv(in, 10, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Status status;
	MPI_Sendrecv(out, 7, MPI_INT, (rank + 1) % 3, 5, in, 100, MPI_INT, (rank + 2) % 3, MPI_ANY_TAG,
		     MPI_COMM_WORLD, &status);
	if (rank == 0)
		printf("from %d, tag %d\n", status.MPI_SOURCE, status.MPI_TAG);
	if (rank == 1)
		MPI_Ssend(out, 9, MPI_CHAR, 0, 1, reversed);
	if (rank == 2) {
		MPI_Message message;
		MPI_Mprobe(MPI_ANY_SOURCE, 1, reversed, &message, MPI_STATUS_IGNORE);
		MPI_Mrecv(in, 100, MPI_CHAR, &message, MPI_STATUS_IGNORE);
	}
}

static void complete(int way, MPI_Request requests[2])
{
	int done = 0, index, flag, count, indices[2];
	while (done < 2)
		switch (way) {
		case 0:
			MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), done = 2;
			break;
		case 1:
			MPI_Wait(&requests[done++], MPI_STATUS_IGNORE);
			break;
		case 2:
			MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), done++;
			break;
		case 3:
			MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE), done += count;
			break;
		case 4:
			MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE), done = 2 * flag;
			break;
		case 5:
			MPI_Test(&requests[done], &flag, MPI_STATUS_IGNORE), done += flag;
			break;
		case 6:
			MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE), done += flag;
			break;
		default:
			MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE), done += count;
		}
}

static void by_request(MPI_Comm reversed)
{
	MPI_Request requests[2];
	int next = 2 - (rank + 1) % 3, previous = 2 - (rank + 2) % 3;
	for (int way = 0; way < 8; way++) {
		MPI_Irecv(in, 3000, MPI_INT, way % 2 ? MPI_ANY_SOURCE : previous, 2, reversed, &requests[0]);
		MPI_Isend(out, 2000, MPI_INT, next, 2, reversed, &requests[1]);
		complete(way, requests);
	}
	MPI_Irecv(in, 1, MPI_INT, previous, 99, reversed, &requests[0]);
	MPI_Cancel(&requests[0]);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Recv_init(in, 100, MPI_INT, previous, 3, reversed, &requests[0]);
	MPI_Send_init(out, 25, MPI_INT, next, 3, reversed, &requests[1]);
	for (int i = 0; i < 6; i++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // Both are inactive.
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

static void collective(int repeats)
{
	int counts[3] = { 1, 2, 3 }, starts[3] = { 0, 10, 20 };
	MPI_Request request;
	MPI_Bcast(out, 11, MPI_INT, 1, MPI_COMM_WORLD);
	MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_WORLD);
	if (rank == 0)
		MPI_Gatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, starts, MPI_INT, 0,
			    MPI_COMM_WORLD);
	else
		MPI_Gatherv(out, rank + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
	MPI_Ireduce(out, in, 5, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	for (int i = 0; i < repeats; i++)
		MPI_Allreduce(out, in + 100, 4, MPI_INT, MPI_SUM, MPI_COMM_SELF); // the site
}

int main(int argc, char **argv)
{
	MPI_Comm reversed;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	for (int i = 0; i < 3000; i++)
		out[i] = i + rank;
	blocking(reversed);
	by_request(reversed);
	collective(atoi(argv[1]));
	long sum = 0;
	for (int i = 0; i < 3000; i++)
		sum = sum * 3 % 1000003 + in[i];
	if (rank == 0)
		printf("%ld\n", sum);
	MPI_Finalize();
	return 0;
}
