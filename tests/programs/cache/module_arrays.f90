! Walks a module's array along the wrong index, and an allocatable one along the right one.
! build: gfortran -O1 -g {src} -o {out}
module fields
  real(8) :: pressure(1000, 1000)
  real(8), allocatable :: density(:, :)
end module

program walk
  use fields
  allocate(density(1000, 1000))
  do i = 1, 1000
    do j = 1, 1000
      pressure(i, j) = i
      density(j, i) = j
    end do
  end do
  print *, pressure(5, 5) + density(5, 5)
end program
