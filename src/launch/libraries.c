#include "launch/libraries.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "launch/environment.h"

// Not the one that the program names, which could be anything.
#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"

// Lines are "NAME => PATH (ADDRESS)", or "PATH (ADDRESS)".
static void add_library(strings_t *libraries, char *line)
{
	char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
	if (!address || address == line)
		return;
	address[-1] = '\0';
	char *path = realpath(arrow ? arrow + strlen(" => ") : line + strspn(line, "\t "), NULL);
	if (path)
		vec_push(libraries, path);
}

strings_t linked_libraries(const char *executable)
{
	strings_t libraries = { 0 };
	scoped(mem) char *path = realpath(executable, NULL);
	int ends[2];
	if (!path || pipe2(ends, O_CLOEXEC))
		return libraries;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	scoped(strings) strings_t environment = environment_inherit();
	// Unlike --list, it goes on past a missing one.
	environment_set(&environment, "LD_TRACE_LOADED_OBJECTS", "1");
	vec_push(&environment, NULL);
	pid_t pid;
	bool started = !posix_spawn(&pid, SYSTEM_LOADER, &actions, NULL,
				    (char *[]){ SYSTEM_LOADER, path, NULL }, environment.items);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	scoped(file) FILE *lines = fdopen(ends[0], "r");
	scoped(mem) char *line = NULL;
	for (size_t capacity = 0; lines && getline(&line, &capacity, lines) > 0;)
		add_library(&libraries, line);
	if (started)
		waitpid(pid, NULL, 0);
	return libraries;
}
