! As regions.c: the compiler inlines the contained procedures, which are called once.
program regions
  double precision :: total
  call heavy(36000000 + command_argument_count())
  call light(12000000 + command_argument_count())
  print *, total
contains
  subroutine heavy(count)
    integer :: count, i
    double precision :: sum
    sum = 1
    !$omp parallel do reduction(+:sum)
    do i = 1, count
      sum = sum / 3 + i
    end do
    total = sum
  end subroutine
  subroutine light(count)
    integer :: count, i
    double precision :: sum
    sum = total
    !$omp parallel do reduction(+:sum)
    do i = 1, count
      sum = sum / 3 - i
    end do
    total = sum
  end subroutine
end program
