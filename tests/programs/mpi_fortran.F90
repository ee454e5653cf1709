! Rank 0 sends rank 1 five messages of 80 bytes, through the module that BINDING names.
program messages
  use BINDING
  implicit none
  integer :: rank, error, i
  double precision :: values(10) = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 5
    if (rank == 0) call MPI_Send(values, 10, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, error)
    if (rank == 1) call MPI_Recv(values, 10, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Finalize(error)
end program
