#include "unwind/roles.h"

#include <string.h>

#include "base/text.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const *const system_modules =
	LIST("libc.so*", "libc-2.*", "libpthread*", "ld-linux*", "ld-musl*", "\\[vdso]", "libevent*");
static const char *const *const runtime_modules =
	LIST("libgomp*", "libomp.so*", "libomp-*", "libiomp5*", "libnvomp*", "libmpi.so*", "libmpi_*",
	     "libmpich*", "libmpifort*", "libopen-pal*", "libopen-rte*", "mca_*", "libmca_*",
	     "libuc[mpst].so*", "libuct_*", "libfabric*", "libpsm*");
// For runtimes that are linked statically.
static const char *const *const runtime_functions = LIST("GOMP_*", "gomp_*", "__kmp_*", "__kmpc_*", "PMPI_*");
static const char *const *const waiting_functions =
	LIST("*[Bb]arrier*", "*[Ww]ait*", "*[Pp]rogress*", "*_yield*", "*_acquire_*lock*", "*mutex_lock*",
	     "*MPI_Recv", "*MPI_Probe", "*MPI_Iprobe", "*MPI_Test*");
// A waiting thread runs tasks and reductions as they come.
static const char *const *const working_functions =
	LIST("*mem[cm][po][yv]*", "process_vm_*", "*_op_*", "*reduce_local*", "*_unpack*", "*_pack*");

enum role role_of(const char *module, const char *function)
{
	bool in_runtime = matches_any(module, runtime_modules) || matches_any(function, runtime_functions);
	if (!in_runtime && !matches_any(module, system_modules))
		return ROLE_PROGRAM;
	// The C library exports its ways to wait, but not its variants of memcpy.
	if (matches_any(function, working_functions) || (!*function && starts_with(module, "libc")))
		return ROLE_COPYING;
	return !in_runtime                                ? ROLE_SYSTEM
	       : matches_any(function, waiting_functions) ? ROLE_WAITING
							  : ROLE_RUNTIME;
}

bool code_spins(const uint8_t *code, size_t size)
{
	static const uint8_t pause_instruction[] = { 0xf3, 0x90 };
	return code && memmem(code, size, pause_instruction, sizeof(pause_instruction));
}
