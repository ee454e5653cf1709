# libpfm4 is loaded at run time, so only its header is needed here.
find_path(LIBPFM_INCLUDE perfmon/pfmlib.h)
tare_feature(libpfm4 LIBPFM_INCLUDE)
if(LIBPFM_INCLUDE)
  target_compile_definitions(tare_core PRIVATE HAVE_LIBPFM)
  target_include_directories(tare_core PRIVATE ${LIBPFM_INCLUDE})
endif()
