#include "launch/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

enum { MOST_INTERPRETERS = 4 }; // the kernel's limit on scripts that run scripts

static struct error *check_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) || access(path, X_OK))
		return error_os(errno, "cannot run %s", path);
	return S_ISREG(status.st_mode)
		       ? NULL
		       : error_os(S_ISDIR(status.st_mode) ? EISDIR : EACCES, "cannot run %s", path);
}

static struct error *search_path(const char *name, char **path)
{
	if (strchr(name, '/')) {
		*path = estrdup(name);
		return check_runnable(name);
	}
	scoped(mem) char *folders = estrdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
	scoped(error) struct error *refusal = NULL;
	for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
		scoped(mem) char *candidate = eformat("%s/%s", *folder ? folder : ".", name);
		scoped(error) struct error *error = check_runnable(candidate);
		if (!error) {
			*path = take(candidate);
			return NULL;
		}
		if (!refusal && error_errno(error) == EACCES && !access(candidate, F_OK))
			refusal = take(error);
	}
	if (refusal)
		return take(refusal);
	if (*name && !access(name, X_OK))
		return error_os(ENOENT, "%s is not on PATH (did you mean ./%s?)", name, name);
	return error_os(ENOENT, "program %s not found on PATH", name);
}

bool program_gains_privileges(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return false;
	return (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
	       (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getegid()) ||
	       (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static struct error *check_elf(const char *path, const char *head, size_t size)
{
	Elf64_Ehdr header = { 0 };
	memcpy(&header, head, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return error_os(ENOEXEC, "%s is neither an ELF program nor a script with a #! line", path);
	if (header.e_ident[EI_CLASS] == ELFCLASS32)
		return error_os(ENOEXEC, "%s is a 32-bit program, and tare profiles x86-64 only", path);
	if (size < sizeof(header))
		return error_os(ENOEXEC, "%s is truncated", path);
	if (header.e_machine != EM_X86_64)
		return error_os(ENOEXEC, "%s is built for another processor, and tare profiles x86-64 only",
				path);
	if (program_gains_privileges(path))
		return error_os(
			EPERM,
			"%s is setuid, setgid or has capabilities, which it would lose; profile a plain copy",
			path);
	return NULL;
}

static struct error *find_executable(struct program *program)
{
	program->executable = estrdup(program->path);
	for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
		char head[257] = { 0 };
		scoped(fd) int fd = open(program->executable, O_RDONLY | O_CLOEXEC);
		ssize_t size = fd < 0 ? -1 : read(fd, head, sizeof(head) - 1);
		if (size < 0)
			return error_os(errno, "read %s", program->executable);
		if (head[0] != '#' || head[1] != '!')
			return check_elf(program->executable, head, size);
		const char *interpreter = head + 2 + strspn(head + 2, " \t");
		free(program->executable);
		program->executable = estrndup(interpreter, strcspn(interpreter, " \t\n"));
		TRY(error_wrap(check_runnable(program->executable), "the interpreter of %s", program->path));
	}
	return error_os(ELOOP, "cannot run %s", program->path);
}

struct error *program_find(const char *name, struct program *program)
{
	scoped(program) struct program found = { 0 };
	TRY(search_path(name, &found.path));
	TRY(find_executable(&found));
	*program = (struct program){ take(found.path), take(found.executable) };
	return NULL;
}

void drop_program(struct program *program)
{
	free(take(program->path));
	free(take(program->executable));
}

bool is_java_launcher(const char *executable)
{
	return executable && ends_with(executable, "/bin/java");
}
