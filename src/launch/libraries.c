#include "launch/libraries.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"

// A line is "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)".
static void add_library(strings_t *libraries, const char *line)
{
	const char *address = strrchr(line, '('), *arrow = strstr(line, " => ");
	const char *path = arrow ? arrow + strlen(" => ") : line + 1;
	if (line[0] == '\t' && address && address > path && strchr(path, '/'))
		vec_push(libraries, estrndup(path, address - 1 - path));
}

// NULL-terminated. The strings are borrowed.
static strings_t tracing_environment(const strings_t *environment)
{
	strings_t variables = { 0 };
	// Unlike --list, this goes on past a missing library.
	vec_push(&variables, "LD_TRACE_LOADED_OBJECTS=1");
	vec_each (variable, environment)
		if (starts_with(*variable, "LD_LIBRARY_PATH=") || starts_with(*variable, "LD_PRELOAD="))
			vec_push(&variables, *variable);
	vec_push(&variables, NULL);
	return variables;
}

strings_t linked_libraries(const char *loader, const char *executable, const strings_t *environment)
{
	strings_t libraries = { 0 };
	// $ORIGIN is the folder of the file itself, not of a link to it.
	scoped(mem) char *path = realpath(executable, NULL);
	int ends[2];
	if (!path || pipe2(ends, O_CLOEXEC))
		return libraries;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	scoped(vec) strings_t variables = tracing_environment(environment);
	pid_t pid;
	bool started = !posix_spawn(&pid, loader, &actions, NULL, (char *[]){ (char *)loader, path, NULL },
				    variables.items);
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
