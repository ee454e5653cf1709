#include "launch/thread_state.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/scope.h"

// As proc_pid_stat(5) numbers them.
enum {
	STATE = 3,
	PARENT = 4,
	START_TIME = 22,
	START_CODE = 26,
	START_STACK = 28,
	EXIT_SIGNAL = 38,
	PROCESSOR = 39
};

bool thread_state_read(pid_t pid, pid_t tid, struct thread_state *state)
{
	scoped(mem) char *path = eformat("/proc/%d/task/%d/stat", pid, tid);
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	char *name = strchr(text, '('), *at = strrchr(text, ')');
	if (!name || !at || strlen(at) < sizeof(") R"))
		return false;
	*state = (struct thread_state){ .is_runnable = at[2] == 'R',
					.has_ended = at[2] == 'Z' || at[2] == 'X' };
	snprintf(state->name, sizeof(state->name), "%.*s", (int)(at - name - 1), name + 1);
	at += strlen(") R");
	uint64_t fields[PROCESSOR + 1];
	for (int field = STATE + 1; field <= PROCESSOR; field++)
		fields[field] = strtoull(at, &at, 10);
	state->is_main = (int)fields[EXIT_SIGNAL] >= 0;
	state->parent = (pid_t)fields[PARENT];
	state->core = (int)fields[PROCESSOR];
	state->born = fields[START_TIME];
	if (fields[START_CODE])
		state->layout =
			hash_bytes(&fields[START_CODE], (START_STACK + 1 - START_CODE) * sizeof(*fields));
	return true;
}

pid_t thread_id_newest(void)
{
	scoped(fd) int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	const char *last = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ' ') : NULL;
	return last ? (pid_t)strtol(last, NULL, 10) : 0;
}
