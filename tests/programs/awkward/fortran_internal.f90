! Module procedures, and an internal procedure passed as an argument.
! build: gfortran -O1 -fno-inline -g {src} -o {out}
! calls: sums::apply 100
module sums
contains
  integer function apply(f, x)
    integer, external :: f
    integer :: x
    apply = f(x) + 1
  end function
end module
program main
  use sums
  integer :: i, total, base
  base = 2 + command_argument_count()
  total = 0
  do i = 1, 100
    total = total + apply(shifted, i)
  end do
  print *, total
  if (total /= 5350) stop 1
contains
  integer function shifted(x)
    integer :: x
    shifted = x + base
  end function
end program
