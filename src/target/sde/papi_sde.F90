! The producer interface of libsde for Fortran 2008. See sde_lib.h for what each call does.
!
! The module's name and its subroutines' arguments are those of PAPI's module.
! Trailing blanks are not part of a name. `error` is always optional.
module papi_sde_fortran_wrappers
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: PAPI_SDE_RO = 0, PAPI_SDE_RW = 1, PAPI_SDE_DELTA = 0, PAPI_SDE_INSTANT = 16
  integer, parameter :: PAPI_SDE_long_long = 0, PAPI_SDE_int = 1, PAPI_SDE_double = 2, PAPI_SDE_float = 3
  integer, parameter :: PAPI_SDE_SUM = 0, PAPI_SDE_MAX = 1, PAPI_SDE_MIN = 2
  integer, parameter :: SDE_OK = 0, SDE_EINVAL = -1, SDE_ENOMEM = -2, SDE_ECMP = -4, SDE_ENOEVNT = -7, &
                        SDE_EMISC = -14

  ! PAPI's module also passes on the constants for reading events.
#ifdef WITH_F90PAPI
#include "f90papi.h"
#else
  integer, parameter :: PAPI_OK = SDE_OK
#endif

  ! What papi_sde_hook_list_events receives. A hook may as well call this module's subroutines.
  type, bind(c) :: fptr_struct_t
    type(c_funptr) :: init, shutdown, register_counter, register_counter_cb, unregister_counter, &
                      describe_counter, add_counter_to_group, create_counter, inc_counter, create_recorder, &
                      create_counting_set, counting_set_insert, counting_set_remove, record, &
                      reset_recorder, reset_counter, get_counter_handle
  end type

  ! The C functions, and so the members of fptr_struct_t. Names are C strings.
  abstract interface
    type(c_ptr) function init_t(name) bind(c)
      import
      type(c_ptr), value :: name
    end function

    integer(c_int) function shutdown_t(library) bind(c)
      import
      type(c_ptr), value :: library
    end function

    integer(c_int) function register_counter_t(library, name, mode, type, variable) bind(c)
      import
      type(c_ptr), value :: library, name, variable
      integer(c_int), value :: mode, type
    end function

    integer(c_int) function register_counter_cb_t(library, name, mode, type, callback, argument) bind(c)
      import
      type(c_ptr), value :: library, name, argument
      integer(c_int), value :: mode, type
      type(c_funptr), value :: callback
    end function

    integer(c_int) function unregister_counter_t(library, name) bind(c)
      import
      type(c_ptr), value :: library, name
    end function

    integer(c_int) function describe_counter_t(library, name, description) bind(c)
      import
      type(c_ptr), value :: library, name, description
    end function

    integer(c_int) function add_counter_to_group_t(library, name, group_name, operation) bind(c)
      import
      type(c_ptr), value :: library, name, group_name
      integer(c_int32_t), value :: operation
    end function

    type(c_ptr) function get_counter_handle_t(library, name) bind(c)
      import
      type(c_ptr), value :: library, name
    end function

    integer(c_int) function create_counter_t(library, name, mode, counter) bind(c)
      import
      type(c_ptr), value :: library, name, counter
      integer(c_int), value :: mode
    end function

    integer(c_int) function inc_counter_t(counter, increment) bind(c)
      import
      type(c_ptr), value :: counter
      integer(c_long_long), value :: increment
    end function

    integer(c_int) function reset_counter_t(counter) bind(c)
      import
      type(c_ptr), value :: counter
    end function

    integer(c_int) function create_recorder_t(library, name, size, compare, recorder) bind(c)
      import
      type(c_ptr), value :: library, name, recorder
      integer(c_size_t), value :: size
      type(c_funptr), value :: compare
    end function

    integer(c_int) function record_t(recorder, size, address) bind(c)
      import
      type(c_ptr), value :: recorder, address
      integer(c_size_t), value :: size
    end function

    integer(c_int) function reset_recorder_t(recorder) bind(c)
      import
      type(c_ptr), value :: recorder
    end function

    integer(c_int) function create_counting_set_t(library, name, set) bind(c)
      import
      type(c_ptr), value :: library, name, set
    end function

    integer(c_int) function counting_set_insert_t(set, size, key_size, element, type_id) bind(c)
      import
      type(c_ptr), value :: set, element
      integer(c_size_t), value :: size, key_size
      integer(c_int32_t), value :: type_id
    end function

    integer(c_int) function counting_set_remove_t(set, key_size, element, type_id) bind(c)
      import
      type(c_ptr), value :: set, element
      integer(c_size_t), value :: key_size
      integer(c_int32_t), value :: type_id
    end function

    integer(c_int) function sde_comparison_t(a, b) bind(c)
      import
      type(c_ptr), value :: a, b
    end function
  end interface

  procedure(init_t), bind(c) :: papi_sde_init
  procedure(shutdown_t), bind(c) :: papi_sde_shutdown
  procedure(register_counter_t), bind(c) :: papi_sde_register_counter
  procedure(register_counter_cb_t), bind(c) :: papi_sde_register_counter_cb
  procedure(unregister_counter_t), bind(c) :: papi_sde_unregister_counter
  procedure(describe_counter_t), bind(c) :: papi_sde_describe_counter
  procedure(add_counter_to_group_t), bind(c) :: papi_sde_add_counter_to_group
  procedure(get_counter_handle_t), bind(c) :: papi_sde_get_counter_handle
  procedure(create_counter_t), bind(c) :: papi_sde_create_counter
  procedure(inc_counter_t), bind(c) :: papi_sde_inc_counter
  procedure(reset_counter_t), bind(c) :: papi_sde_reset_counter
  procedure(create_recorder_t), bind(c) :: papi_sde_create_recorder
  procedure(record_t), bind(c) :: papi_sde_record
  procedure(reset_recorder_t), bind(c) :: papi_sde_reset_recorder
  procedure(create_counting_set_t), bind(c) :: papi_sde_create_counting_set
  procedure(counting_set_insert_t), bind(c) :: papi_sde_counting_set_insert
  procedure(counting_set_remove_t), bind(c) :: papi_sde_counting_set_remove

  ! Pass c_funloc of one of these to papif_sde_create_recorder.
  procedure(sde_comparison_t), bind(c) :: papi_sde_compare_long_long, papi_sde_compare_int, &
                                          papi_sde_compare_double, papi_sde_compare_float

  ! A C string that lasts as long as the variable.
  type :: c_string
    character(kind=c_char), allocatable :: characters(:)
  end type

  private :: c_string, address_of, report

contains

  type(c_ptr) function address_of(text, copy)
    character(len=*), intent(in) :: text
    type(c_string), intent(inout), target :: copy
    copy%characters = transfer(trim(text)//c_null_char, c_null_char, len_trim(text) + 1)
    address_of = c_loc(copy%characters)
  end function

  ! For a listing hook: a C string that is never freed.
  type(c_ptr) function f_str_to_c(text)
    character(len=*), intent(in) :: text
    type(c_string), pointer :: copy
    allocate (copy)
    f_str_to_c = address_of(text, copy)
  end function

  subroutine report(result, error)
    integer(c_int), intent(in) :: result
    integer, intent(out), optional :: error
    if (present(error)) error = result
  end subroutine

  subroutine papif_sde_init(lib_name, handle, error)
    character(len=*), intent(in) :: lib_name
    type(c_ptr), intent(out) :: handle
    integer, intent(out), optional :: error
    type(c_string), target :: name
    handle = papi_sde_init(address_of(lib_name, name))
    call report(SDE_OK, error)
  end subroutine

  subroutine papif_sde_shutdown(handle, error)
    type(c_ptr), intent(in) :: handle
    integer, intent(out), optional :: error
    call report(papi_sde_shutdown(handle), error)
  end subroutine

  ! `counter` is c_loc of a variable with the save attribute, or of one in a module.
  subroutine papif_sde_register_counter(handle, event_name, cntr_mode, cntr_type, counter, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(in) :: cntr_mode, cntr_type
    type(c_ptr), value :: counter
    integer, intent(out), optional :: error
    type(c_string), target :: name
    call report(papi_sde_register_counter(handle, address_of(event_name, name), cntr_mode, cntr_type, &
                                          counter), error)
  end subroutine

  subroutine papif_sde_register_counter_cb(handle, event_name, cntr_mode, cntr_type, c_func_ptr, param, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(in) :: cntr_mode, cntr_type
    type(c_funptr), intent(in) :: c_func_ptr
    type(c_ptr), value :: param
    integer, intent(out), optional :: error
    type(c_string), target :: name
    call report(papi_sde_register_counter_cb(handle, address_of(event_name, name), cntr_mode, cntr_type, &
                                             c_func_ptr, param), error)
  end subroutine

  subroutine papif_sde_unregister_counter(handle, event_name, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(out), optional :: error
    type(c_string), target :: name
    call report(papi_sde_unregister_counter(handle, address_of(event_name, name)), error)
  end subroutine

  subroutine papif_sde_describe_counter(handle, event_name, event_desc, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, event_desc
    integer, intent(out), optional :: error
    type(c_string), target :: name, other
    call report(papi_sde_describe_counter(handle, address_of(event_name, name), &
                                          address_of(event_desc, other)), error)
  end subroutine

  subroutine papif_sde_add_counter_to_group(handle, event_name, group_name, flags, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, group_name
    integer, intent(in) :: flags
    integer, intent(out), optional :: error
    type(c_string), target :: name, other
    call report(papi_sde_add_counter_to_group(handle, address_of(event_name, name), &
                                              address_of(group_name, other), flags), error)
  end subroutine

  subroutine papif_sde_get_counter_handle(handle, event_name, counter_handle, error)
    type(c_ptr), value :: handle
    character(len=*), intent(in) :: event_name
    type(c_ptr), intent(out) :: counter_handle
    integer, intent(out), optional :: error
    type(c_string), target :: name
    counter_handle = papi_sde_get_counter_handle(handle, address_of(event_name, name))
    call report(SDE_OK, error)
  end subroutine

  ! `counter_handle` is c_loc of the type(c_ptr) that receives the handle; so for recorders and sets.
  subroutine papif_sde_create_counter(handle, event_name, cntr_type, counter_handle, error)
    type(c_ptr), value :: handle, counter_handle
    character(len=*), intent(in) :: event_name
    integer(c_int), value :: cntr_type
    integer, intent(out), optional :: error
    type(c_string), target :: name
    call report(papi_sde_create_counter(handle, address_of(event_name, name), cntr_type, counter_handle), &
                                        error)
  end subroutine

  subroutine papif_sde_inc_counter(counter_handle, increment, error)
    type(c_ptr), value :: counter_handle
    integer(c_long_long), value :: increment
    integer, intent(out), optional :: error
    call report(papi_sde_inc_counter(counter_handle, increment), error)
  end subroutine

  subroutine papif_sde_reset_counter(counter_handle, error)
    type(c_ptr), value :: counter_handle
    integer, intent(out), optional :: error
    call report(papi_sde_reset_counter(counter_handle), error)
  end subroutine

  subroutine papif_sde_create_recorder(handle, event_name, typesize, cmpr_c_func_ptr, recorder_handle, error)
    type(c_ptr), value :: handle, recorder_handle
    character(len=*), intent(in) :: event_name
    integer(c_size_t), value :: typesize
    type(c_funptr), intent(in) :: cmpr_c_func_ptr
    integer, intent(out), optional :: error
    type(c_string), target :: name
    call report(papi_sde_create_recorder(handle, address_of(event_name, name), typesize, cmpr_c_func_ptr, &
                                         recorder_handle), error)
  end subroutine

  subroutine papif_sde_record(recorder_handle, typesize, value_to_rec, error)
    type(c_ptr), value :: recorder_handle, value_to_rec
    integer(c_size_t), value :: typesize
    integer, intent(out), optional :: error
    call report(papi_sde_record(recorder_handle, typesize, value_to_rec), error)
  end subroutine

  subroutine papif_sde_reset_recorder(recorder_handle, error)
    type(c_ptr), value :: recorder_handle
    integer, intent(out), optional :: error
    call report(papi_sde_reset_recorder(recorder_handle), error)
  end subroutine

  subroutine papif_sde_create_counting_set(handle, set_name, set_handle, error)
    type(c_ptr), value :: handle, set_handle
    character(len=*), intent(in) :: set_name
    integer, intent(out), optional :: error
    type(c_string), target :: name
    call report(papi_sde_create_counting_set(handle, address_of(set_name, name), set_handle), error)
  end subroutine

  subroutine papif_sde_counting_set_insert(set_handle, element_size, key_size, element, type_id, error)
    type(c_ptr), value :: set_handle, element
    integer(c_size_t), value :: element_size, key_size
    integer, intent(in) :: type_id
    integer, intent(out), optional :: error
    call report(papi_sde_counting_set_insert(set_handle, element_size, key_size, element, type_id), error)
  end subroutine

  subroutine papif_sde_counting_set_remove(set_handle, key_size, element, type_id, error)
    type(c_ptr), value :: set_handle, element
    integer(c_size_t), value :: key_size
    integer, intent(in) :: type_id
    integer, intent(out), optional :: error
    call report(papi_sde_counting_set_remove(set_handle, key_size, element, type_id), error)
  end subroutine
end module
