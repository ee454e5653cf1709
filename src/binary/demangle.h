// demangle.h: linker names as their authors wrote them, for C++, Rust, D and Fortran (module::procedure).
#pragma once

enum demangle_detail { DEMANGLE_NAME_ONLY, DEMANGLE_PARAMETERS };

// Any other name comes back as it is, less a symbol version; so does a C++ or Rust name that would pass
// 1 MiB. The caller frees the result.
char *demangle(const char *symbol, enum demangle_detail detail);
// A demangled name without its types: grid::relax for grid<int>::relax<2>, or Rust's <grid<u8> as
// Step>::relax. The caller frees it.
char *name_without_types(const char *name);
