! Uses every subroutine of the Fortran module, and checks the results through the tool interface.
module state
  use papi_sde_fortran_wrappers
  implicit none
  real(c_double), target :: level = 1.5d0
  integer(c_int), target :: count = 4

  interface
    integer(c_int) function sde_ti_name_to_code(name, id) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int32_t), intent(out) :: id
    end function

    integer(c_int) function sde_ti_read_counter(id, result) bind(c)
      import
      integer(c_int32_t), value :: id
      integer(c_long_long), intent(out) :: result
    end function
  end interface

contains

  integer(c_long_long) function triple(address) bind(c)
    type(c_ptr), value :: address
    integer(c_int), pointer :: number
    call c_f_pointer(address, number)
    triple = 3*number
  end function

  subroutine expect(name, expected)
    character(len=*), intent(in) :: name
    integer, intent(in) :: expected
    integer(c_int32_t) :: id
    integer(c_long_long) :: result
    if (sde_ti_name_to_code('F::'//name//c_null_char, id) /= SDE_OK) error stop 1
    if (sde_ti_read_counter(id, result) /= SDE_OK) error stop 2
    if (result /= expected) error stop 3
  end subroutine
end module

program producer
  use state
  implicit none
  type(c_ptr), target :: library, steps, again, history, set
  character(len=20) :: padded = 'steps'
  real(c_double), target :: residual
  integer(c_int), target :: key
  integer :: error, i

  call papif_sde_init('F', library, error)
  if (error /= PAPI_OK) error stop 4
  call papif_sde_register_counter(library, 'level', PAPI_SDE_INSTANT, PAPI_SDE_double, c_loc(level))
  call papif_sde_register_counter(library, 'gone', PAPI_SDE_INSTANT, PAPI_SDE_int, c_loc(count))
  call papif_sde_register_counter_cb(library, 'triple', PAPI_SDE_INSTANT, PAPI_SDE_long_long, &
                                     c_funloc(triple), c_loc(count))
  call papif_sde_create_counter(library, padded, PAPI_SDE_DELTA, c_loc(steps))
  call papif_sde_describe_counter(library, 'steps', 'Steps taken')
  call papif_sde_add_counter_to_group(library, 'steps', 'most', PAPI_SDE_MAX)
  call papif_sde_add_counter_to_group(library, 'triple', 'most', PAPI_SDE_MAX)
  call papif_sde_create_recorder(library, 'history', c_sizeof(residual), c_funloc(papi_sde_compare_double), &
                                 c_loc(history))
  call papif_sde_create_counting_set(library, 'keys', c_loc(set))
  call papif_sde_get_counter_handle(library, 'steps', again)

  residual = 8
  call papif_sde_inc_counter(steps, 100_c_long_long)
  call papif_sde_record(history, c_sizeof(residual), c_loc(residual))
  call papif_sde_reset_counter(steps)
  call papif_sde_reset_recorder(history)
  do i = 1, 5
    residual = residual/2
    key = mod(i, 2)
    call papif_sde_inc_counter(again, 2_c_long_long)
    call papif_sde_record(history, c_sizeof(residual), c_loc(residual))
    call papif_sde_counting_set_insert(set, c_sizeof(key), c_sizeof(key), c_loc(key), 0)
  end do
  key = 0
  call papif_sde_counting_set_remove(set, c_sizeof(key), c_loc(key), 0)

  call expect('steps', 10)
  call expect('most', 12)
  call expect('history:CNT', 5)
  call papif_sde_unregister_counter(library, 'gone')
  call papif_sde_unregister_counter(library, 'gone', error)
  if (error /= SDE_EINVAL) error stop 5
  call papif_sde_shutdown(library, error)
  if (error /= SDE_OK) error stop 6
end program
