// job_control.h: a shell watches tare, not the program, so tare stops when the program does.
#pragma once

#include <sys/types.h>

// Stops tare by `signal`, if the program is in `state`: see proc_state(). Returns when tare is continued, or
// is needed: the program was continued behind tare's back, or a process under it runs on and may be waiting
// for tare. Gives the process whose SIGCONT means only that; -1 if tare did not stop, so that there is no
// need to try again.
pid_t job_stop_beside(pid_t program, char state, int signal);
