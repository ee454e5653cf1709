#include "collect/devices/jvm_start.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/libraries.h"
#include "binary/reach.h"
#include "collect/devices/inject.h"
#include "patch/argument.h"

static bool has_system_libc(const char *executable)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(executable, &image);
	return !error && image_has_system_loader(image);
}

// A JVM that cannot load an agent refuses to start, so there must be no doubt. NULL if there is.
static char *agent_option(const char *executable)
{
	scoped(mem) char *library = is_java_launcher(executable) ? device_library(JVM_LIBRARY) : NULL;
	bool loads = library && !strchr(library, '=') && has_system_libc(executable);
	return loads ? eformat("-agentpath:%s", library) : NULL;
}

void jvm_add_agent(struct session *session)
{
	scoped(mem) char *executable = realpath(session->program.executable, NULL);
	char *option = file_is_same(session->program.path, session->program.executable)
			       ? agent_option(executable)
			       : NULL;
	if (!option)
		return;
	strings_t *arguments = &session->arguments;
	vec_push(arguments, NULL);
	memmove(arguments->items + 2, arguments->items + 1, (arguments->count - 2) * sizeof(char *));
	arguments->items[1] = option;
}

// It is the same user's, and not in a container.
static bool sees_tares_files(pid_t pid)
{
	scoped(mem) char *library = device_library(JVM_LIBRARY);
	scoped(mem) char *its_library = proc_path_at(pid, AT_FDCWD, library);
	scoped(mem) char *its_loader = proc_path_at(pid, AT_FDCWD, SYSTEM_LOADER);
	return proc_status_number(pid, "Uid") == geteuid() && file_is_same(library, its_library) &&
	       file_is_same(SYSTEM_LOADER, its_loader);
}

void jvm_add_agent_at_exec(pid_t pid)
{
	scoped(mem) char *executable = proc_executable(pid);
	scoped(mem) char *option = agent_option(executable);
	if (option && sees_tares_files(pid))
		error_free(argument_insert(pid, option)); // A JVM without the agent gets a notice in the end.
}
