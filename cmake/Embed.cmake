# tare_embed(SYMBOL FILE...) links the files into tare as `const struct embedded_file SYMBOL[]`.
# A file that a target builds needs add_dependencies(SYMBOL target) too.
function(tare_embed symbol)
  set(rows "")
  set(contents "")
  set(label 0)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME_WE)
    string(APPEND rows "\t.quad .Lname${label}, .Lstart${label}, .Lend${label} - .Lstart${label}\n")
    string(APPEND contents ".Lname${label}: .asciz \"${name}\"\n\t.balign 16\n"
                           ".Lstart${label}: .incbin \"${file}\"\n.Lend${label}: .byte 0\n")
    math(EXPR label "${label} + 1")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/generated/${symbol}.S)
  file(CONFIGURE OUTPUT ${source} CONTENT
       "\t.section .data.rel.ro, \"aw\"\n\t.balign 8\n\t.globl ${symbol}\n${symbol}:\n${rows}\t.quad 0, 0, 0
\t.section .rodata\n${contents}\t.section .note.GNU-stack, \"\", @progbits\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  add_library(${symbol} STATIC ${source})
  target_link_libraries(tare_core PUBLIC ${symbol})
endfunction()
