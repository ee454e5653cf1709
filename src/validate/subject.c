#include "validate/subject.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "launch/proc.h"

enum { CHUNK = 256, LONGEST_STRING = 1 << 17 }; // the kernel's limit on an argument

struct error *subject_init(struct subject *subject, const char *path, char *const *words)
{
	struct stat status;
	if (stat(path, &status))
		return error_os(errno, "find %s", path);
	*subject = (struct subject){ SAME_COMMAND, status.st_dev, status.st_ino, words };
	return NULL;
}

// As much of it as can be read. The caller frees it.
static char *read_string(int memory, uint64_t address)
{
	VEC(char) text = { 0 };
	for (bool is_whole = false; !is_whole && text.count < LONGEST_STRING;) {
		vec_reserve(&text, text.count + CHUNK + 1);
		ssize_t size = pread(memory, text.items + text.count, CHUNK, (off_t)(address + text.count));
		is_whole = size <= 0 || memchr(text.items + text.count, '\0', size);
		text.count += size > 0 ? size : 0;
	}
	text.items[text.count] = '\0';
	return text.items;
}

// All but the program's name.
static strings_t read_arguments(int memory, uint64_t list)
{
	strings_t arguments = { 0 };
	uint64_t address = 0;
	for (size_t i = 0;
	     pread(memory, &address, sizeof(address), (off_t)(list + i * sizeof(address))) > 0 && address;
	     i++)
		if (i)
			vec_push(&arguments, read_string(memory, address));
	return arguments;
}

static bool is_its_file(const struct subject *subject, int memory, const struct held_call *exec)
{
	scoped(mem) char *name = read_string(memory, exec->path);
	scoped(mem) char *path = proc_path_at(exec->tid, exec->folder, name);
	struct stat status;
	return !stat(path, &status) && status.st_dev == subject->device && status.st_ino == subject->inode;
}

// A tool may be the same shell or interpreter as the program. But then it has the program's name as an
// argument.
static enum likeness compare(const struct subject *subject, const struct held_call *exec)
{
	scoped(fd) int memory = proc_open_memory(exec->tid, O_RDONLY);
	if (!is_its_file(subject, memory, exec))
		return NOT_FOUND;
	scoped(strings) strings_t arguments = read_arguments(memory, exec->arguments);
	char *const *wanted = subject->words + 1;
	bool has_more = false, names_program = false;
	vec_each (argument, &arguments) {
		bool is_next = *wanted && !strcmp(*argument, *wanted);
		wanted += is_next;
		has_more |= !is_next;
		names_program |= !is_next && !strcmp(*argument, subject->words[0]);
	}
	if (*wanted)
		return NOT_FOUND;
	if (subject->likeness == LOADED_BY_HOST)
		return LOADED_BY_HOST;
	return names_program ? NOT_FOUND : has_more ? MORE_ARGUMENTS : SAME_COMMAND;
}

bool subject_is_started_by(const struct subject *subject, const struct held_call *exec)
{
	enum likeness likeness = compare(subject, exec);
	return likeness == subject->likeness || likeness == SAME_COMMAND;
}

static bool has_its_code(const struct subject *subject, pid_t tid)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(tid, &mappings));
	struct stat status;
	vec_each (mapping, &mappings.list)
		if (mapping->executable && mapping->inode == subject->inode &&
		    !stat(mapping->path, &status) && status.st_dev == subject->device)
			return true;
	return false;
}

void subject_guess(const struct subject *subject, const struct held_call *call, struct subject *guess)
{
	if (call->kind == CALL_EXEC && compare(subject, call) == MORE_ARGUMENTS) {
		*guess = *subject;
		guess->likeness = MORE_ARGUMENTS;
	}
	scoped(mem) char *executable = eformat("/proc/%d/exe", call->tid);
	struct stat host;
	if (call->kind == CALL_EXIT && !stat(executable, &host) && host.st_ino != subject->inode &&
	    has_its_code(subject, call->tid))
		*guess = (struct subject){ LOADED_BY_HOST, host.st_dev, host.st_ino, subject->words };
}
