#include "collect/samples/kernel_names.h"

#include <string.h>

#include "base/clock.h"
#include "base/search.h"
#include "profile/names.h"

enum { LINES_AT_ONCE = 256, LARGEST_FUNCTION = 1 << 17 };

void kernel_names_begin(struct kernel_names *names, FILE *list)
{
	names->list = list;
	names->state = list ? KERNEL_READING : KERNEL_READ;
}

// ADDRESS TYPE NAME, and a module's name after a tab. False if addresses are hidden.
static bool add_line(struct kernel_names *names, char *line)
{
	uint64_t address = strtoull(line, &line, 16);
	if (strlen(line) < 4 || !strchr("tTwW", line[1]))
		return true;
	const char *name = line + 3;
	size_t length = strcspn(name, "\t\n");
	vec_push(&names->symbols, { address, names->text.count });
	vec_reserve(&names->text, names->text.count + length + 1);
	*(char *)mempcpy(names->text.items + names->text.count, name, length) = '\0';
	names->text.count += length + 1;
	return address;
}

// Of several names for an address the last wins; the first is often a section's.
static int by_address(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	return ORDER(a->address, b->address) ?: ORDER(a->name_at, b->name_at);
}

void kernel_names_read(struct kernel_names *names, double seconds)
{
	scoped(mem) char *line = NULL;
	size_t room = 0;
	double until = clock_own_cpu() + seconds;
	while (names->list && clock_own_cpu() < until)
		for (int i = 0; i < LINES_AT_ONCE; i++)
			if (getline(&line, &room, names->list) < 0 || !add_line(names, line)) {
				fclose(take(names->list));
				vec_sort(&names->symbols, by_address);
				names->state = KERNEL_READ;
				return;
			}
}

static struct kernel_symbol *symbol_at(const struct kernel_names *names, uint64_t address)
{
	size_t begun = COUNT_LEADING(i, names->symbols.count, names->symbols.items[i].address <= address);
	struct kernel_symbol *symbol = begun ? &names->symbols.items[begun - 1] : NULL;
	return symbol && address - symbol->address < LARGEST_FUNCTION ? symbol : NULL;
}

// The profile gets no addresses, which would tell its readers where this kernel lies in memory.
struct call_stack kernel_names_extend(struct kernel_names *names, struct profile *profile,
				      const struct sample *sample, const struct call_stack *stack,
				      struct stack_frame room[static MOST_KERNEL_FRAMES + MOST_FRAMES])
{
	struct call_stack whole = *stack;
	if (names->state != KERNEL_READ || !sample->kernel_depth)
		return whole;
	size_t depth = 0;
	for (size_t i = 0; i < sample->kernel_depth; i++) {
		struct kernel_symbol *symbol = symbol_at(names, sample->kernel_chain[i] - (i > 0));
		if (!symbol) { // Its callees would seem to be its caller's.
			depth = 0;
			continue;
		}
		if (!symbol->function)
			symbol->function = profile_function(profile, profile_module(profile, "[kernel]", ""),
							    0, names->text.items + symbol->name_at);
		room[depth++] = (struct stack_frame){ .function = symbol->function, .role = ROLE_SYSTEM };
	}
	memcpy(room + depth, stack->frames, stack->depth * sizeof(*room));
	whole.frames = room;
	whole.depth += depth;
	return whole;
}

void drop_kernel_names(struct kernel_names *names)
{
	drop_file(&names->list);
	vec_free(&names->symbols);
	vec_free(&names->text);
}
