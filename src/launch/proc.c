#include "launch/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { LARGEST_PROC_FILE = 1 << 28 };

// start-end rwxp offset major:minor inode path
static bool parse_mapping(char *line, struct mapping *mapping)
{
	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + (*line != '\0'), &line, 16);
	if (strlen(line) < 16)
		return false;
	mapping->executable = line[3] == 'x';
	mapping->shared = line[4] == 's';
	mapping->offset = strtoull(line + 5, &line, 16);
	unsigned major = strtoul(line, &line, 16);
	mapping->device = makedev(major, strtoul(line + (*line != '\0'), &line, 16));
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = line + strspn(line, " ");
	return true;
}

struct error *proc_mappings(pid_t pid, struct mappings *mappings)
{
	scoped(mem) char *path = eformat("/proc/%d/maps", pid);
	TRY(file_read(path, LARGEST_PROC_FILE, &mappings->text, NULL));
	struct mapping mapping;
	for (char *rest = mappings->text, *line; (line = strsep(&rest, "\n"));)
		if (parse_mapping(line, &mapping))
			vec_push(&mappings->list, mapping);
	return NULL;
}

const struct mapping *mappings_at(const struct mappings *mappings, uint64_t address)
{
	vec_each (mapping, &mappings->list)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

void drop_mappings(struct mappings *mappings)
{
	vec_free(&mappings->list);
	free(take(mappings->text));
}

pids_t proc_threads(pid_t pid)
{
	pids_t tids = { 0 };
	scoped(mem) char *path = eformat("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	if (!folder)
		return tids;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			vec_push(&tids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	return tids;
}

// Inlined, it sets off a false dangling-pointer warning in gcc 12.
__attribute__((noinline)) char *proc_read(pid_t pid, const char *name, size_t *size)
{
	scoped(mem) char *path = eformat("/proc/%d/%s", pid, name);
	char *contents = NULL;
	error_free(file_read(path, LARGEST_PROC_FILE, &contents, size));
	return contents;
}

int proc_open_memory(pid_t pid, int access)
{
	scoped(mem) char *path = eformat("/proc/%d/mem", pid);
	return open(path, access | O_CLOEXEC);
}

int proc_copy_descriptor(pid_t pid, int descriptor)
{
	enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438 };
	scoped(fd) int process = (int)syscall(PIDFD_OPEN, pid, 0);
	return process < 0 ? -1 : (int)syscall(PIDFD_GETFD, process, descriptor, 0);
}

bool remote_read(int memory, uint64_t address, void *bytes, size_t size)
{
	return pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool remote_write(int memory, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

// "running", or the number and eight words, or -1 and two
bool blocked_call_parse(const char *text, struct blocked_call *call)
{
	char *at;
	*call = (struct blocked_call){ strtol(text, &at, 10) };
	if (at == text)
		return false;
	for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return true;
}

int proc_open_call(pid_t tid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_blocked_call(pid_t tid, struct blocked_call *call)
{
	scoped(fd) int file = proc_open_call(tid);
	return proc_read_call(file, call);
}

bool proc_read_call(int file, struct blocked_call *call)
{
	char text[256] = "";
	return pread(file, text, sizeof(text) - 1, 0) > 0 && blocked_call_parse(text, call) &&
	       call->number >= 0;
}

uint64_t proc_signals(pid_t tid, const char *field)
{
	scoped(mem) char *status = proc_read(tid, "status", NULL);
	scoped(mem) char *label = eformat("\n%s:", field);
	const char *line = status ? strstr(status, label) : NULL;
	return line ? strtoull(line + strlen(label), NULL, 16) : UINT64_MAX;
}

bool proc_has_handlers(pid_t pid)
{
	const uint64_t for_threads = 3ULL << 31; // to cancel one, and to change the user of all
	return proc_signals(pid, "SigCgt") & ~for_threads;
}

pids_t proc_children(pid_t pid)
{
	pids_t children = { 0 };
	scoped(vec) pids_t tids = proc_threads(pid);
	vec_each (tid, &tids) {
		scoped(mem) char *name = eformat("task/%d/children", *tid);
		scoped(mem) char *list = proc_read(pid, name, NULL);
		pid_t child;
		for (char *at = list; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
			if (child != getpid())
				vec_push(&children, child);
	}
	return children;
}

char *proc_executable(pid_t pid)
{
	scoped(mem) char *link = eformat("/proc/%d/exe", pid);
	return realpath(link, NULL);
}

char *proc_path_at(pid_t tid, int folder, const char *name)
{
	if (*name == '/')
		return eformat("/proc/%d/root%s", tid, name);
	if (folder == AT_FDCWD)
		return eformat("/proc/%d/cwd/%s", tid, name);
	return eformat("/proc/%d/fd/%d%s%s", tid, folder, *name ? "/" : "", name);
}

char *proc_command(pid_t pid)
{
	size_t size = 0;
	scoped(mem) char *arguments = proc_read(pid, "cmdline", &size);
	if (!size)
		return NULL;
	scoped(vec) strings_t words = { 0 };
	for (char *word = arguments; word < arguments + size; word += strlen(word) + 1)
		vec_push(&words, word);
	vec_push(&words, NULL);
	return text_shell_words(words.items);
}

double proc_cpu_seconds(pid_t pid)
{
	clockid_t clock;
	return clock_getcpuclockid(pid, &clock) ? 0 : clock_seconds(clock);
}

double proc_reaped_seconds(pid_t pid)
{
	scoped(mem) char *stat = proc_read(pid, "stat", NULL);
	char *at = stat ? strrchr(stat, ')') : NULL; // the end of the second field
	for (int field = 2; at && field < 16; field++)
		at = strchr(at + 1, ' ');
	double user = at ? strtod(at, &at) : 0;
	return at ? (user + strtod(at, NULL)) / (double)sysconf(_SC_CLK_TCK) : 0;
}

long proc_status_number(pid_t pid, const char *field)
{
	scoped(mem) char *status = proc_read(pid, "status", NULL);
	scoped(mem) char *label = eformat("\n%s:\t", field);
	char *line = status ? strstr(status, label) : NULL;
	long number = 0;
	for (char *tab = line ? line + strlen(label) - 1 : NULL; tab && *tab == '\t';)
		number = strtol(tab, &tab, 10);
	return number;
}

pid_t proc_inner_id(pid_t tid)
{
	return (pid_t)proc_status_number(tid, "NSpid") ?: tid;
}

pid_t proc_outer_id(pid_t pid, pid_t inner_tid)
{
	scoped(vec) pids_t tids = proc_threads(pid);
	vec_each (tid, &tids)
		if (proc_inner_id(*tid) == inner_tid)
			return *tid;
	return 0;
}

// tare's own filters allow its calls, and so does a container's.
bool proc_filters_may_kill(pid_t pid)
{
	enum { CONTAINER_FILTERS = 1 };
	long allowed = proc_status_number(getpid(), "Seccomp_filters");
	if (proc_inner_id(pid) != pid)
		allowed += CONTAINER_FILTERS;
	return proc_status_number(pid, "Seccomp") == 1 ||
	       proc_status_number(pid, "Seccomp_filters") > allowed;
}

bool proc_is_running(pid_t pid)
{
	// A main thread that called pthread_exit() is a zombie while the others run.
	scoped(mem) char *status = proc_read(pid, "status", NULL);
	return status && !(strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));
}

char proc_state(pid_t pid)
{
	scoped(vec) pids_t tids = proc_threads(pid); // The first may have ended.
	scoped(mem) char *status = tids.count ? proc_read(tids.items[tids.count - 1], "status", NULL) : NULL;
	const char *line = status ? strstr(status, "\nState:\t") : NULL;
	return line ? line[strlen("\nState:\t")] : 0;
}

long proc_ptrace_scope(void)
{
	return file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
}
