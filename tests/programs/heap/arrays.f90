! build: gfortran -O1 -fno-inline -g {src} -o {out}
subroutine make_grid(n)
  real(8), allocatable, save :: grid(:, :)
  allocate (grid(n, n))
  grid = 1
  print *, sum(grid)
end subroutine

program arrays
  call make_grid(1500)
end program
