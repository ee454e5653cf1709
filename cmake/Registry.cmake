# tare_registry(KIND GLOB NAME_REGEX) writes registry/KINDs.h, whose EACH_KIND(X) applies X to the name of
# each matching file. So a command, source or exporter is added by adding its file.
function(tare_registry kind glob name_regex)
  file(GLOB files CONFIGURE_DEPENDS ${glob})
  list(TRANSFORM files REPLACE "${name_regex}" "X(\\1)")
  list(JOIN files " " rows)
  string(TOUPPER ${kind} macro)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/registry/${kind}s.h
       CONTENT "#define EACH_${macro}(X) ${rows}\n")
endfunction()

# tare_feature(NAME CONDITION_VARIABLE) notes an optional part, for `tare --version`.
function(tare_feature name variable)
  if(${variable})
    set_property(GLOBAL APPEND PROPERTY TARE_FEATURES_BUILT ${name})
  elseif(DEFINED ENV{TARE_CI})
    message(FATAL_ERROR "CI must build every part, but what ${name} needs was not found")
  else()
    set_property(GLOBAL APPEND PROPERTY TARE_FEATURES_LEFT_OUT ${name})
  endif()
endfunction()

function(tare_write_features)
  set(content "")
  foreach(group FEATURES_BUILT FEATURES_LEFT_OUT)
    get_property(names GLOBAL PROPERTY TARE_${group})
    list(JOIN names ", " names)
    if(NOT names)
      set(names "-")
    endif()
    string(APPEND content "#define ${group} \"${names}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/registry/features.h CONTENT "${content}")
endfunction()
