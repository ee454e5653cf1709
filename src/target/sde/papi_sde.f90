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
                        SDE_EMISC = -14, PAPI_OK = SDE_OK

  ! What papi_sde_hook_list_events receives. A hook may as well call this module's subroutines.
  type, bind(c) :: fptr_struct_t
    type(c_funptr) :: init, shutdown, register_counter, register_counter_cb, unregister_counter, &
                      describe_counter, add_counter_to_group, create_counter, inc_counter, create_recorder, &
                      create_counting_set, counting_set_insert, counting_set_remove, record, &
                      reset_recorder, reset_counter, get_counter_handle
  end type

  abstract interface
    integer(c_int) function sde_comparison(a, b) bind(c)
      import
      type(c_ptr), value :: a, b
    end function

    integer(c_int) function sde_on_handle(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
  end interface

  ! Pass c_funloc of one of these to papif_sde_create_recorder.
  procedure(sde_comparison), bind(c, name="papi_sde_compare_long_long") :: papi_sde_compare_long_long
  procedure(sde_comparison), bind(c, name="papi_sde_compare_int") :: papi_sde_compare_int
  procedure(sde_comparison), bind(c, name="papi_sde_compare_double") :: papi_sde_compare_double
  procedure(sde_comparison), bind(c, name="papi_sde_compare_float") :: papi_sde_compare_float

  procedure(sde_on_handle), bind(c, name="papi_sde_shutdown") :: sde_shutdown_c
  procedure(sde_on_handle), bind(c, name="papi_sde_reset_counter") :: sde_reset_counter_c
  procedure(sde_on_handle), bind(c, name="papi_sde_reset_recorder") :: sde_reset_recorder_c

  interface
    type(c_ptr) function sde_init_c(name) bind(c, name="papi_sde_init")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function sde_register_c(library, name, mode, type, variable) &
        bind(c, name="papi_sde_register_counter")
      import
      type(c_ptr), value :: library, variable
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: mode, type
    end function

    integer(c_int) function sde_register_cb_c(library, name, mode, type, callback, argument) &
        bind(c, name="papi_sde_register_counter_cb")
      import
      type(c_ptr), value :: library, argument
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: mode, type
      type(c_funptr), value :: callback
    end function

    integer(c_int) function sde_unregister_c(library, name) bind(c, name="papi_sde_unregister_counter")
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function sde_describe_c(library, name, description) &
        bind(c, name="papi_sde_describe_counter")
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*), description(*)
    end function

    integer(c_int) function sde_add_to_group_c(library, name, group_name, operation) &
        bind(c, name="papi_sde_add_counter_to_group")
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*), group_name(*)
      integer(c_int32_t), value :: operation
    end function

    type(c_ptr) function sde_get_handle_c(library, name) bind(c, name="papi_sde_get_counter_handle")
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function sde_create_counter_c(library, name, mode, counter) &
        bind(c, name="papi_sde_create_counter")
      import
      type(c_ptr), value :: library, counter
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: mode
    end function

    integer(c_int) function sde_inc_counter_c(counter, increment) bind(c, name="papi_sde_inc_counter")
      import
      type(c_ptr), value :: counter
      integer(c_long_long), value :: increment
    end function

    integer(c_int) function sde_create_recorder_c(library, name, size, compare, recorder) &
        bind(c, name="papi_sde_create_recorder")
      import
      type(c_ptr), value :: library, recorder
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: size
      type(c_funptr), value :: compare
    end function

    integer(c_int) function sde_record_c(recorder, size, address) bind(c, name="papi_sde_record")
      import
      type(c_ptr), value :: recorder, address
      integer(c_size_t), value :: size
    end function

    integer(c_int) function sde_create_set_c(library, name, set) bind(c, name="papi_sde_create_counting_set")
      import
      type(c_ptr), value :: library, set
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function sde_insert_c(set, size, key_size, element, type_id) &
        bind(c, name="papi_sde_counting_set_insert")
      import
      type(c_ptr), value :: set, element
      integer(c_size_t), value :: size, key_size
      integer(c_int32_t), value :: type_id
    end function

    integer(c_int) function sde_remove_c(set, key_size, element, type_id) &
        bind(c, name="papi_sde_counting_set_remove")
      import
      type(c_ptr), value :: set, element
      integer(c_size_t), value :: key_size
      integer(c_int32_t), value :: type_id
    end function
  end interface

  private :: c_string, report

contains

  pure function c_string(text)
    character(len=*), intent(in) :: text
    character(kind=c_char, len=len(text) + 1) :: c_string
    c_string = trim(text)//c_null_char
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
    handle = sde_init_c(c_string(lib_name))
    call report(SDE_OK, error)
  end subroutine

  subroutine papif_sde_shutdown(handle, error)
    type(c_ptr), intent(in) :: handle
    integer, intent(out), optional :: error
    call report(sde_shutdown_c(handle), error)
  end subroutine

  ! `counter` is c_loc of a variable with the save attribute, or of one in a module.
  subroutine papif_sde_register_counter(handle, event_name, cntr_mode, cntr_type, counter, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(in) :: cntr_mode, cntr_type
    type(c_ptr), value :: counter
    integer, intent(out), optional :: error
    call report(sde_register_c(handle, c_string(event_name), cntr_mode, cntr_type, counter), error)
  end subroutine

  subroutine papif_sde_register_counter_cb(handle, event_name, cntr_mode, cntr_type, c_func_ptr, param, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(in) :: cntr_mode, cntr_type
    type(c_funptr), intent(in) :: c_func_ptr
    type(c_ptr), value :: param
    integer, intent(out), optional :: error
    call report(sde_register_cb_c(handle, c_string(event_name), cntr_mode, cntr_type, c_func_ptr, param), &
                error)
  end subroutine

  subroutine papif_sde_unregister_counter(handle, event_name, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(out), optional :: error
    call report(sde_unregister_c(handle, c_string(event_name)), error)
  end subroutine

  subroutine papif_sde_describe_counter(handle, event_name, event_desc, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, event_desc
    integer, intent(out), optional :: error
    call report(sde_describe_c(handle, c_string(event_name), c_string(event_desc)), error)
  end subroutine

  subroutine papif_sde_add_counter_to_group(handle, event_name, group_name, flags, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, group_name
    integer, intent(in) :: flags
    integer, intent(out), optional :: error
    call report(sde_add_to_group_c(handle, c_string(event_name), c_string(group_name), flags), error)
  end subroutine

  subroutine papif_sde_get_counter_handle(handle, event_name, counter_handle, error)
    type(c_ptr), value :: handle
    character(len=*), intent(in) :: event_name
    type(c_ptr), intent(out) :: counter_handle
    integer, intent(out), optional :: error
    counter_handle = sde_get_handle_c(handle, c_string(event_name))
    call report(SDE_OK, error)
  end subroutine

  ! `counter_handle` is c_loc of the type(c_ptr) that receives the handle; so for recorders and sets.
  subroutine papif_sde_create_counter(handle, event_name, cntr_type, counter_handle, error)
    type(c_ptr), value :: handle, counter_handle
    character(len=*), intent(in) :: event_name
    integer(c_int), value :: cntr_type
    integer, intent(out), optional :: error
    call report(sde_create_counter_c(handle, c_string(event_name), cntr_type, counter_handle), error)
  end subroutine

  subroutine papif_sde_inc_counter(counter_handle, increment, error)
    type(c_ptr), value :: counter_handle
    integer(c_long_long), value :: increment
    integer, intent(out), optional :: error
    call report(sde_inc_counter_c(counter_handle, increment), error)
  end subroutine

  subroutine papif_sde_reset_counter(counter_handle, error)
    type(c_ptr), value :: counter_handle
    integer, intent(out), optional :: error
    call report(sde_reset_counter_c(counter_handle), error)
  end subroutine

  subroutine papif_sde_create_recorder(handle, event_name, typesize, cmpr_c_func_ptr, recorder_handle, error)
    type(c_ptr), value :: handle, recorder_handle
    character(len=*), intent(in) :: event_name
    integer(c_size_t), value :: typesize
    type(c_funptr), intent(in) :: cmpr_c_func_ptr
    integer, intent(out), optional :: error
    call report(sde_create_recorder_c(handle, c_string(event_name), typesize, cmpr_c_func_ptr, &
                                      recorder_handle), error)
  end subroutine

  subroutine papif_sde_record(recorder_handle, typesize, value_to_rec, error)
    type(c_ptr), value :: recorder_handle, value_to_rec
    integer(c_size_t), value :: typesize
    integer, intent(out), optional :: error
    call report(sde_record_c(recorder_handle, typesize, value_to_rec), error)
  end subroutine

  subroutine papif_sde_reset_recorder(recorder_handle, error)
    type(c_ptr), value :: recorder_handle
    integer, intent(out), optional :: error
    call report(sde_reset_recorder_c(recorder_handle), error)
  end subroutine

  subroutine papif_sde_create_counting_set(handle, set_name, set_handle, error)
    type(c_ptr), value :: handle, set_handle
    character(len=*), intent(in) :: set_name
    integer, intent(out), optional :: error
    call report(sde_create_set_c(handle, c_string(set_name), set_handle), error)
  end subroutine

  subroutine papif_sde_counting_set_insert(set_handle, element_size, key_size, element, type_id, error)
    type(c_ptr), value :: set_handle, element
    integer(c_size_t), value :: element_size, key_size
    integer, intent(in) :: type_id
    integer, intent(out), optional :: error
    call report(sde_insert_c(set_handle, element_size, key_size, element, type_id), error)
  end subroutine

  subroutine papif_sde_counting_set_remove(set_handle, key_size, element, type_id, error)
    type(c_ptr), value :: set_handle, element
    integer(c_size_t), value :: key_size
    integer, intent(in) :: type_id
    integer, intent(out), optional :: error
    call report(sde_remove_c(set_handle, key_size, element, type_id), error)
  end subroutine
end module
