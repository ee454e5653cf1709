#include "target/translator/exec.h"

#include "target/translator/channel.h"
#include "target/translator/loader.h"
#include "target/translator/memory_limits.h"
#include "target/translator/own_memory.h"
#include "target/translator/recorder.h"
#include "target/translator/sandbox.h"
#include "target/translator/signals.h"
#include "target/translator/threads.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4, SCRIPT_HEAD_BYTES = 256, MAX_STRINGS = 1 << 22, LONGEST_STRING = 128 << 10 };

enum { HANDOVER_FIELD_BYTES = 176 }; // More than nine numbers and the channel's offer can take.

enum { PRCTL_GET_MDWE = 66, MDWE_NO_INHERIT = 2 };

// A hidden variable has its first letter replaced by a byte that no real name starts with.
static const struct {
	const char *shown, *hidden;
} steering[] = { { "LD_", "\1D_" }, { "GLIBC_TUNABLES=", "\2LIBC_TUNABLES=" } };

static char own_program[PAGE_BYTES];

struct resolved {
	char name[PAGE_BYTES + 32];
	int fd;
	// Scripts put their interpreters' words in front of the arguments, the innermost first.
	char heads[MAX_INTERPRETERS][SCRIPT_HEAD_BYTES + 1];
	const char *words[2 * MAX_INTERPRETERS];
	unsigned word_count;
};

void exec_set_own_program(int fd)
{
	char link[64];
	append_number(append_text(link, "/proc/self/fd/"), fd, 10);
	sys(SYS_readlink, link, own_program, sizeof(own_program) - 1);
}

const char *exec_own_program(void)
{
	return own_program;
}

bool exec_names_own_program(uint64_t path)
{
	char text[32], by_number[32];
	if (!path || guest_copy_string(text, path, sizeof(text)) < 0 || !starts_with(text, "/proc/") ||
	    !*own_program)
		return false;
	append_text(append_number(append_text(by_number, "/proc/"), sys(SYS_getpid), 10), "/exe");
	return same_text(text, "/proc/self/exe") || same_text(text, "/proc/thread-self/exe") ||
	       same_text(text, by_number);
}

// Only the kernel can grant a program its owner's rights or its file's capabilities.
static bool gains_privileges(int fd, const struct stat *status)
{
	return (status->st_mode & S_ISUID && status->st_uid != sys(SYS_geteuid)) ||
	       (status->st_mode & S_ISGID && status->st_gid != sys(SYS_getegid)) ||
	       (sys(SYS_geteuid) != 0 && sys(SYS_fgetxattr, fd, "security.capability") > 0);
}

static int open_program(int directory, const char *path, int flags)
{
	struct stat status = { 0 };
	if (sys(SYS_newfstatat, directory, path, &status, flags & AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISREG(status.st_mode) || sys(SYS_faccessat, directory, path, X_OK) != 0)
		return -1;
	int fd = (int)sys(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || !gains_privileges(fd, &status))
		return fd;
	sys(SYS_close, fd);
	return -1;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

// Splits "#!INTERPRETER [ARGUMENT]" as the kernel does, and returns the interpreter.
static const char *add_script_words(struct resolved *resolved, char *head)
{
	char *end = head, *name = head + 2;
	while (*end && *end != '\n')
		end++;
	while (is_blank(end[-1]))
		end--;
	*end = '\0';
	while (is_blank(*name))
		name++;
	char *argument = name;
	while (*argument && !is_blank(*argument))
		argument++;
	while (is_blank(*argument))
		*argument++ = '\0';
	if (*argument)
		resolved->words[resolved->word_count++] = argument;
	resolved->words[resolved->word_count++] = name;
	return name;
}

static void follow_scripts(struct resolved *resolved)
{
	for (unsigned depth = 0; resolved->fd >= 0 && !loader_accepts(resolved->fd); depth++) {
		char *head = resolved->heads[depth % MAX_INTERPRETERS];
		long got = depth < MAX_INTERPRETERS
				   ? sys(SYS_pread64, resolved->fd, head, SCRIPT_HEAD_BYTES - 1)
				   : 0;
		sys(SYS_close, resolved->fd);
		resolved->fd = -1;
		head[got > 0 ? got : 0] = '\0';
		if (starts_with(head, "#!"))
			resolved->fd = open_program(AT_FDCWD, add_script_words(resolved, head), 0);
	}
}

// Leaves fd negative for anything but a plain x86-64 program or a script for one.
static void resolve(struct resolved *resolved, const struct exec_call *call)
{
	char path[PAGE_BYTES];
	resolved->fd = -1;
	resolved->word_count = 0;
	if (call->flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) ||
	    guest_copy_string(path, call->path, sizeof(path)) < 0)
		return;
	char *end = resolved->name;
	if (call->directory != AT_FDCWD && *path != '/')
		end = append_text(append_number(append_text(end, "/dev/fd/"), call->directory, 10),
				  *path ? "/" : "");
	append_text(end, path);
	if (exec_names_own_program(call->path))
		resolved->fd = open_program(AT_FDCWD, own_program, 0);
	else if (!*path && call->flags & AT_EMPTY_PATH)
		resolved->fd = open_program(AT_FDCWD, resolved->name, 0);
	else
		resolved->fd = open_program(call->directory, path, call->flags);
	follow_scripts(resolved);
}

static long count_strings(uint64_t array)
{
	long count = 0;
	for (uint64_t string; array; count++) {
		if (count == MAX_STRINGS ||
		    !guest_copy(&string, as_pointer(array + count * 8), sizeof(string)))
			return -1;
		if (!string)
			break;
	}
	return count;
}

static int steering_kind(const char *variable)
{
	char start[16] = { 0 };
	guest_copy_string(start, (uint64_t)variable, sizeof(start) - 1);
	for (unsigned i = 0; i < COUNT_OF(steering); i++)
		if (starts_with(start, steering[i].shown))
			return (int)i;
	return -1;
}

// Returns the end of the copies that it made at `spare`.
static char *hide_variables(const char **environment, long count, char *spare, const char *spare_end)
{
	for (long i = 0; i < count; i++) {
		int kind = steering_kind(environment[i]);
		long length =
			kind < 0 ? -1 : guest_copy_string(spare, (uint64_t)environment[i], spare_end - spare);
		if (length < 0)
			continue;
		*spare = *steering[kind].hidden;
		environment[i] = spare;
		spare += length + 1;
	}
	return spare;
}

// The variable's length decides where the stack starts, so padding keeps that the same from run to run.
static void write_handover(char *text, const struct resolved *resolved, const struct process *process,
			   int counter_mode)
{
	uint64_t numbers[] = { resolved->fd, process->id, own_call_mark, counter_mode, sandbox_has_filter };
	char *fields = append_text(text, HANDOVER_VARIABLE), *end = fields;
	for (unsigned i = 0; i < COUNT_OF(numbers); i++)
		end = append_text(append_number(end, numbers[i], 16), ":");
	for (const struct limit *limit = process->limits; limit < process->limits + LIMIT_COUNT; limit++) {
		end = append_text(append_number(end, limit->shown.rlim_cur, 16), ":");
		end = append_text(append_number(end, limit->shown.rlim_max, 16), ":");
	}
	end = append_text(end, channel_file.offer);
	memset(end, ' ', fields + HANDOVER_FIELD_BYTES - end);
	append_text(fields + HANDOVER_FIELD_BYTES, resolved->name);
}

bool exec_take_handover(char **environment, struct handover *handover)
{
	char **last = environment;
	while (*last && last[1])
		last++;
	if (!*last || !starts_with(*last, HANDOVER_VARIABLE))
		return false;
	const char *text = *last + text_length(HANDOVER_VARIABLE);
	if (text_length(text) < HANDOVER_FIELD_BYTES)
		return false;
	const char *name = text + HANDOVER_FIELD_BYTES;
	*handover = (struct handover){ .program = (int)scan_number(&text, 16) };
	handover->replaces = (uint32_t)scan_number(&text, 16);
	handover->mark = scan_number(&text, 16);
	handover->counter_mode = (int)scan_number(&text, 16);
	handover->has_filter = scan_number(&text, 16);
	for (unsigned i = 0; i < LIMIT_COUNT; i++) {
		handover->limits[i].shown.rlim_cur = scan_number(&text, 16);
		handover->limits[i].shown.rlim_max = scan_number(&text, 16);
	}
	for (size_t i = 0; *text && *text++ != ' ' && i < sizeof(handover->offer) - 1; i++)
		handover->offer[i] = text[-1];
	for (size_t i = 0; name[i] && i < sizeof(handover->name) - 1; i++)
		handover->name[i] = name[i];
	memset(*last, 0, text_length(*last));
	*last = NULL;
	for (; *environment; environment++)
		for (unsigned i = 0; i < COUNT_OF(steering); i++)
			if (starts_with(*environment, steering[i].hidden))
				**environment = *steering[i].shown;
	return true;
}

// Fills in the arguments and returns where the environment goes.
static const char **write_arguments(const char **to, const struct resolved *resolved, uint64_t given,
				    long count)
{
	long skipped = resolved->word_count && count;
	for (unsigned i = resolved->word_count; i > 0; i--)
		*to++ = resolved->words[i - 1];
	if (resolved->word_count)
		*to++ = resolved->name;
	guest_copy(to, as_pointer(given + skipped * 8), (count - skipped) * 8);
	return to + count - skipped + 1;
}

static long exec_translator(struct thread *thread, const struct exec_call *call,
			    const struct resolved *resolved)
{
	long argument_count = count_strings(call->arguments),
	     variable_count = count_strings(call->environment);
	if (argument_count < 0 || variable_count < 0)
		return -EFAULT;
	size_t pointers = argument_count + resolved->word_count + variable_count + 4;
	size_t bytes = pointers * 8 + 16UL * LONGEST_STRING;
	const char **arguments = own_reserve(bytes, PROT_READ | PROT_WRITE);
	if (!arguments)
		return -ENOMEM;
	thread->exec_arguments = arguments;
	thread->exec_argument_bytes = bytes;
	const char **environment = write_arguments(arguments, resolved, call->arguments, argument_count);
	guest_copy(environment, as_pointer(call->environment), variable_count * 8);
	char *handover = hide_variables(environment, variable_count, (char *)(arguments + pointers),
					(char *)arguments + bytes - LONGEST_STRING);
	int counter_mode = PR_TSC_ENABLE;
	sys(SYS_prctl, PR_GET_TSC, &counter_mode);
	write_handover(handover, resolved, thread->process, counter_mode);
	environment[variable_count] = handover;

	sys(SYS_fcntl, resolved->fd, F_SETFD, 0);
	uint64_t real[6] = { (uint64_t)channel->translator, (uint64_t)arguments, (uint64_t)environment };
	sys(SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE); // The translator's dynamic loader reads the counter.
	long result = guest_syscall(&thread->context, SYS_execve, real);
	sys(SYS_prctl, PR_SET_TSC, counter_mode);
	sys(SYS_fcntl, resolved->fd, F_SETFD, FD_CLOEXEC);
	own_unmap(arguments, bytes);
	thread->exec_arguments = NULL;
	return result;
}

// A shell tries each folder of its path, and then text without "#!", and must survive the failures.
static bool may_succeed(const struct exec_call *call, uint64_t path)
{
	if (call->flags & AT_EMPTY_PATH)
		return true;
	struct stat status = { 0 };
	if (sys(SYS_newfstatat, call->directory, path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    sys(SYS_faccessat, call->directory, path, X_OK) != 0)
		return false;
	long fd = sys(SYS_openat, call->directory, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return true;
	char head[SELFMAG + 1] = { 0 };
	sys(SYS_read, fd, head, SELFMAG);
	sys(SYS_close, fd);
	return same_text(head, ELFMAG) || starts_with(head, "#!");
}

// Most of these fail, for reasons that the kernel knows best how to put.
static long exec_natively(struct thread *thread, const struct exec_call *call, enum cache_obstacle obstacle)
{
	uint64_t path = exec_names_own_program(call->path) ? (uint64_t)own_program : call->path;
	uint64_t real[7] = { call->directory, path, call->arguments, call->environment, call->flags };
	limits_remove_allowance(thread->process->limits, may_succeed(call, path));
	atomic_fetch_add(&channel->native_execs[obstacle], 1);
	bool is_plain = call->directory == AT_FDCWD && !call->flags; // A filter may allow only execve.
	long result = is_plain ? guest_syscall(&thread->context, SYS_execve, real + 1)
			       : guest_syscall(&thread->context, SYS_execveat, real);
	atomic_fetch_sub(&channel->native_execs[obstacle], 1);
	limits_make_room(thread->process->limits);
	return result;
}

// A new root, user or namespace can put either of them out of reach.
static bool can_hand_over(void)
{
	return tare_attends(&channel->header) && sys(SYS_access, channel->translator, X_OK) == 0 &&
	       sys(SYS_access, shared_file_place(&channel_file), R_OK | W_OK) == 0;
}

// PR_SET_MDWE, a seccomp filter or a security module can forbid the code cache, and each outlasts an exec.
static bool may_generate_code(void)
{
	long page = sys(SYS_mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (!sys_failed(page))
		sys(SYS_munmap, page, PAGE_BYTES);
	if (!sys_failed(page) || page == -ENOMEM)
		return true;
	long rules = sys(SYS_prctl, PRCTL_GET_MDWE);
	return rules > 0 && rules & MDWE_NO_INHERIT;
}

// A tracer from outside has come to see tare. One of the run's own expects the program.
static bool is_traced_from_within(void)
{
	static const char key[] = "\nTracerPid:\t";
	char status[512] = { 0 };
	long fd = channel->has_tracers ? sys(SYS_open, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	sys(SYS_read, fd, status, sizeof(status) - 1);
	sys(SYS_close, fd);
	const char *line = status;
	while (*line && !starts_with(line, key))
		line++;
	return *line && line[sizeof(key) - 1] != '0';
}

static long exec_either_way(struct thread *thread, const struct exec_call *call,
			    const struct resolved *resolved)
{
	bool has_room = limits_make_room(thread->process->limits);
	if (resolved->fd < 0)
		return exec_natively(thread, call, CACHE_OBSTACLE_PROGRAM);
	if (is_traced_from_within())
		return exec_natively(thread, call, CACHE_OBSTACLE_TRACER);
	if (!may_generate_code())
		return exec_natively(thread, call, CACHE_OBSTACLE_NO_WRITABLE_CODE);
	if (sandbox_has_filter && !loader_needs_interpreter(resolved->fd)) // The translator does need one.
		return exec_natively(thread, call, CACHE_OBSTACLE_FILTER);
	long result = has_room ? exec_translator(thread, call, resolved) : -ENOMEM;
	return result == -ENOMEM ? exec_natively(thread, call, CACHE_OBSTACLE_MEMORY) : result;
}

long exec_run(struct thread *thread, struct exec_call call)
{
	struct resolved resolved = { .fd = -1 };
	bool has_company = atomic_load(&thread->process->threads) > 1;
	recorder_stop(thread);
	if (has_company)
		threads_pause(thread->process);
	if (can_hand_over())
		resolve(&resolved, &call);
	signals_before_exec(thread->process);
	long result = exec_either_way(thread, &call, &resolved);
	signals_after_failed_exec(thread->process);
	if (resolved.fd >= 0)
		sys(SYS_close, resolved.fd);
	if (has_company)
		threads_resume();
	return result;
}
