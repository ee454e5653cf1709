include(../device/library.cmake)

find_path(OPENCL_INCLUDE_DIR CL/cl_layer.h)
tare_feature(OpenCL OPENCL_INCLUDE_DIR)
if(OPENCL_INCLUDE_DIR)
  tare_device_library(opencl calls.c drivers.c extensions.c kernels.c layer.c memory.c pending.c programs.c
                      queues.c transfers.c waits.c)
  target_include_directories(tare-opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
endif()
