// A build without probes has no code of tare's in the program.
#include "collect/probes/probes.h"

__attribute__((weak)) struct code_place probes_locate(struct session *session, pid_t pid, double time,
						      uint64_t address)
{
	return (struct code_place){ CODE_PROGRAM };
}
