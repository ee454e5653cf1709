// exec.h: keeps a process under the translator when it runs another program.
//
// The translator execs itself with the program's own arguments. It hides the variables that would steer
// its own dynamic loader, and adds one, last, that tells the new translator what to load.
#pragma once

#include "target/translator/thread.h"

#define HANDOVER_VARIABLE "TARE_TRANSLATOR="

struct exec_call {
	int directory;
	uint64_t path, arguments, environment;
	int flags;
};

struct handover {
	int program; // An open descriptor.
	uint32_t replaces;
	uint64_t mark;    // See own_call_mark.
	int counter_mode; // As PR_SET_TSC takes it.
	bool has_filter;
	struct limit limits[LIMIT_COUNT]; // Only as they are shown.
	char offer[LONGEST_OFFER];
	char name[PAGE_BYTES]; // The path that was given to exec.
};

// As execveat. A program that the translator cannot run is counted, by reason, and left to the kernel.
long exec_run(struct thread *thread, struct exec_call call);

// Reads the handover, wipes it and undoes the hiding, all in place. False if there is none.
bool exec_take_handover(char **environment, struct handover *handover);

// The kernel takes the translator for the program, so /proc/self/exe needs a stand-in.
void exec_set_own_program(int fd);
const char *exec_own_program(void);
bool exec_names_own_program(uint64_t path);
