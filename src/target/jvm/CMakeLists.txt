include(../device/library.cmake)

file(GLOB jdks /usr/lib/jvm/*/include)
find_path(JVMTI_INCLUDE_DIR jvmti.h HINTS $ENV{JAVA_HOME}/include /usr/lib/jvm/default-java/include ${jdks})
tare_feature(JVM JVMTI_INCLUDE_DIR)
if(JVMTI_INCLUDE_DIR)
  tare_device_library(jvm agent.c methods.c tornado.c vm_flag.c)
  target_include_directories(tare-jvm SYSTEM PRIVATE ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)
endif()
