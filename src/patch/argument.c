#include "patch/argument.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "launch/proc.h"

enum { COUNT, NAME, FIRST_ARGUMENT, STACK_ALIGNMENT = 16 };

typedef VEC(uint64_t) words_t;

// Appends entries of `size` words, up to and with the first that starts with 0.
static bool read_list(int memory, uint64_t stack, size_t size, words_t *words)
{
	do {
		vec_reserve(words, words->count + size);
		if (!remote_read(memory, stack + 8 * words->count, words->items + words->count, 8 * size))
			return false;
		words->count += size;
	} while (words->items[words->count - size]);
	return true;
}

static bool has_text(int memory, uint64_t address, const char *text)
{
	size_t size = strlen(text) + 1;
	scoped(mem) char *found = ecalloc(size, 1);
	return remote_read(memory, address, found, size) && !memcmp(found, text, size);
}

// A new stack starts with the count and the arguments, the environment and the auxiliary vector. A longer
// copy of the three goes below them, with the new text.
struct error *argument_insert(pid_t pid, const char *argument)
{
	struct user_regs_struct registers;
	if (ptrace(PTRACE_GETREGS, pid, 0, &registers))
		return error_os(errno, "ptrace");
	uint64_t stack = registers.rsp;
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	scoped(vec) words_t words = { 0 };
	if (!read_list(memory, stack, 1, &words) || !words.items[COUNT] ||
	    !read_list(memory, stack, 1, &words) || !read_list(memory, stack, 2, &words))
		return error_new("its arguments cannot be read");
	if (has_text(memory, words.items[FIRST_ARGUMENT], argument))
		return NULL;

	uint64_t text = stack - (strlen(argument) + 1);
	vec_push(&words, 0);
	memmove(words.items + FIRST_ARGUMENT + 1, words.items + FIRST_ARGUMENT,
		8 * (words.count - FIRST_ARGUMENT - 1));
	words.items[FIRST_ARGUMENT] = text;
	words.items[COUNT]++;
	registers.rsp = (text - 8 * words.count) & -(uint64_t)STACK_ALIGNMENT;
	if (!remote_write(memory, text, argument, stack - text) ||
	    !remote_write(memory, registers.rsp, words.items, 8 * words.count))
		return error_new("its stack has no room for another argument");
	return ptrace(PTRACE_SETREGS, pid, 0, &registers) ? error_os(errno, "ptrace") : NULL;
}
