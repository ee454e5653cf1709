#include "collect/waits/sites.h"

#include <string.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "profile/names.h"
#include "unwind/site_line.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define PYTHON_QUEUE "_queue[._]*" // SimpleQueue's functions, with names or without
#define LEAST_SHARE_FOR_LINE 0.002 // of the run

enum {
	MOST_SITES = 50000,
	MOST_OBJECTS = 64, // of one site
	TELLING_FRAMES = 12,
	POOL_THREADS = 4,
};

struct wait_site {
	int64_t function; // the innermost outside the C library
	enum wait_kind kind;
	enum expectation expects;
	const char *system_call;
	size_t depth, objects;
	size_t callers; // of that function; SIZE_MAX if its stack was cut short
	bool is_in_runtime;

	int threads;
	int64_t observations;
	bool is_nested;               // some thread has also waited nearer to its stack's root
	const struct wait_site *twin; // in the same function, which keeps the next three for both
	bool is_awaited;              // some thread here is
	double here_s, others_s;      // of the threads whose outermost site it is
};

struct site_row {
	const struct wait_site *site;
	int written_threads;
	bool was_idle;
};

static const char *const kind_names[WAIT_KINDS] = { "lock", "condition", "io", "sleep", "child", "other" };

// Runtimes build every kind of wait from conditions. The outermost function that has such a name tells which.
static const struct {
	const char *const *functions;
	enum wait_kind kind;
	enum expectation expects;
} meanings[] = {
	{ LIST("*.await*", "Condition.wait*", "Event.wait", "wait", PYTHON_QUEUE), WAIT_CONDITION,
	  EXPECTS_EVENT },
	{ LIST("*pthread_barrier_wait"), WAIT_CONDITION },
	{ LIST("*Thread.join", "*_wait_for_tstate_lock", "*pthread_*join*"), WAIT_CHILD },
	{ LIST("*Thread.sleep*", "JVM_Sleep*"), WAIT_SLEEP, EXPECTS_INPUT },
	{ LIST("*[Mm]utex*[_:.][Ll]ock*", "*[Mm]utex_*lock", "*rwlock*lock*", "*RwLock::*",
	       "*[Ll]ock*[Aa]cquire*", "*[Aa]cquire*[Ll]ock*", "*Lock.lock*", "ObjectMonitor::[Ee]nter*",
	       "GOMP_critical*", "runtime.lock2", "omp_set_*lock*", "_PySemaphore_*Wait",
	       "_PyParkingLot_Park"),
	  WAIT_LOCK },
};

// The C library in a static program, and the templates of the C++ and Rust libraries.
static const char *const *const library_functions =
	LIST("std::*", "__*[!_]", "_IO_*", "pthread_*", "sem_*wait*", "syscall", "sleep", "usleep",
	     "nanosleep", "core::ops::*", "alloc::boxed::*", PYTHON_QUEUE);

// The libraries of Java and Go, the JVM, and those that run MPI's helper threads.
static const char *const *const runtime_functions =
	LIST("java.*", "jdk.*", "sun.*", "runtime[./]*", "syscall.*", "internal/*", "golang.org/x/sys/*",
	     "os.*", "os/*", "net.*", "sync.*", "io.Read*", "io.[Cc]opy*", "bufio.*");
static const char *const *const runtime_modules =
	LIST("libjvm.so", "libjava.so", "libnio.so", "libnet.so", "libpmix.so*", "libopen-pal.so*");

// These only keep one of Python's pools, unless they have called the program's generators or callbacks.
static const char *const *const pool_keepers = LIST("Pool._handle_*", "_ExecutorManagerThread.run");
static const char *const *const pool_parts =
	LIST("*Selector.select", "wait", "*Connection*._recv*", "*Connection*.recv*",
	     "Pool._wait_for_updates", "_ExecutorManagerThread.wait_*", "select.*", "select_*", PYTHON_QUEUE);

// Without the arguments of a template. The caller frees it.
static char *plain_name(struct profile *profile, int64_t function)
{
	scoped(mem) char *shown = profile_function_name(profile, function);
	scoped(mem) char *name = name_without_types(shown);
	name[strcspn(name, "(")] = '\0';
	const char *space = strrchr(name, ' '); // A template's name follows its result's type.
	return estrdup(space && space[1] ? space + 1 : name);
}

static void take_meaning(struct wait_site *site, const char *function)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (matches_any(function, meanings[i].functions)) {
			site->kind = meanings[i].kind;
			site->expects = meanings[i].expects;
			return;
		}
}

static bool is_runtime(const struct stack_frame *frame, const char *name)
{
	const struct image_code *code = frame->site ? frame->site->code : NULL;
	return matches_any(name, runtime_functions) ||
	       (code && matches_any(code->image->name, runtime_modules));
}

static void read_frames(struct profile *profile, const struct call_stack *stack, struct wait_site *site)
{
	bool is_vague = site->kind == WAIT_CONDITION;
	if (is_vague && stack->folded_count)
		take_meaning(site, stack->folded->symbol->names[0]);
	bool is_within_pool = true;
	int64_t in_runtime = 0;
	for (size_t i = 0; i < stack->depth && (i < TELLING_FRAMES || !site->function); i++) {
		const struct stack_frame *frame = &stack->frames[i];
		scoped(mem) char *name = plain_name(profile, frame->function);
		bool is_library = frame->role == ROLE_SYSTEM || frame->role == ROLE_COPYING ||
				  matches_any(name, library_functions) ||
				  !strcmp(name, site->system_call ?: "");
		if (!site->function && !is_library && is_runtime(frame, name))
			in_runtime = in_runtime ?: frame->function;
		else if (!site->function && !is_library)
			site->function = frame->function;
		// A runtime's own names say all there is to say.
		if (is_vague && (in_runtime ? !site->function : i < TELLING_FRAMES))
			take_meaning(site, name);
		// Java's launcher runs main() on another thread.
		if (!strcmp(name, "JLI_Launch") ||
		    (is_within_pool && site->expects && matches_any(name, pool_keepers)))
			site->expects = EXPECTS_CLIENT;
		is_within_pool &= is_library || matches_any(name, pool_parts);
	}
	site->is_in_runtime = in_runtime;
	// One of the runtime's threads, with nothing of the program's in hand.
	if (in_runtime && !site->function && !stack->truncated && site->expects)
		site->expects = EXPECTS_CLIENT;
	site->function = site->function ?: in_runtime;
}

static int64_t pseudo_function(struct profile *profile, const char *name)
{
	return profile_function(profile, profile_module(profile, "[waiting]", ""), 0, name);
}

int64_t sites_bare_stack(struct sites *sites, const char *name)
{
	struct session *session = sites->session;
	return stack_table_extend(&session->unwinder.stacks, 0, pseudo_function(session->profile, name));
}

static uint64_t mix(uint64_t hash, uint64_t more)
{
	return hash_number(hash ^ hash_number(more));
}

static size_t frames_within(const struct call_stack *stack, int64_t function)
{
	size_t count = 0;
	while (count < stack->depth && stack->frames[count].function != function)
		count++;
	return count;
}

static struct wait_site *need_site(struct sites *sites, const struct call_stack *stack,
				   const struct cause *cause)
{
	uint64_t key = cause->kind;
	for (size_t i = 0; i < stack->depth; i++)
		key = mix(key, stack->frames[i].function);
	struct wait_site *site = map_pointer(&sites->by_frames, key);
	if (site || (stack->depth && sites->by_frames.count >= MOST_SITES))
		return site;
	struct profile *profile = sites->session->profile;
	site = map_insert(&sites->by_frames, key)->pointer = ecalloc(1, sizeof(*site));
	*site = (struct wait_site){ .kind = cause->kind, .depth = stack->depth };
	if (stack->depth) {
		site->expects = cause->expects;
		site->system_call = cause->system_call;
	}
	read_frames(profile, stack, site);
	site->function = site->function ?: stack->depth ? stack->frames->function : 0;
	site->function = site->function ?: pseudo_function(profile, "[not seen]");
	site->callers = stack->truncated ? SIZE_MAX : stack->depth - frames_within(stack, site->function);
	return site;
}

static void give_row(struct sites *sites, struct wait *wait, const struct call_stack *stack)
{
	struct session *session = sites->session;
	int64_t callers = wait->site->depth ? stack_table_row(&session->unwinder.stacks, stack, NULL)
					    : sites_bare_stack(sites, "[not seen]");
	scoped(mem) char *kind = eformat("[%s]", kind_names[wait->site->kind]);
	wait->stack = stack_table_extend(&session->unwinder.stacks, callers,
					 pseudo_function(session->profile, kind));
	struct map_entry *row = map_insert(&sites->by_row, wait->stack);
	if (!row->pointer)
		*(struct site_row *)(row->pointer = ecalloc(1, sizeof(struct site_row))) =
			(struct site_row){ wait->site, .written_threads = -1 };
}

static void forget_unread(struct wait *wait)
{
	if (wait->unread)
		free(wait->unread->frames);
	free(take(wait->unread));
}

int64_t wait_row(struct sites *sites, struct wait *wait)
{
	struct inlining *inlining = &sites->session->unwinder.stacks.inlining;
	if (wait->unread)
		inlining_collect(inlining, 0);
	if (wait->unread && inlining_resolve_stack(inlining, wait->unread)) {
		give_row(sites, wait, wait->unread);
		forget_unread(wait);
	}
	return wait->stack;
}

static struct wait *add_wait(struct sites *sites, struct wait_site *site, const struct call_stack *stack,
			     const char *object)
{
	size_t size = strlen(object) + 1;
	struct wait *wait = ecalloc(1, sizeof(*wait) + size);
	wait->site = site;
	memcpy(wait->object, object, size);
	site->objects++;
	if (!inlining_resolve_stack(&sites->session->unwinder.stacks.inlining, stack))
		*(wait->unread = ecalloc(1, sizeof(*wait->unread))) = stack_keep(stack);
	give_row(sites, wait, stack);
	return wait;
}

// A function may wait on one object from several lines. This finds any that has a majority (Boyer and Moore).
static void vote_for_line(struct wait *wait, const struct call_stack *stack)
{
	size_t at = frames_within(stack, wait->site->function);
	const struct sampled_site *call =
		at < stack->depth ? stack->frames[at].site ?: stack->calling_line : NULL;
	wait->call = wait->votes ? wait->call : call;
	wait->votes += wait->call == call ? 1 : -1;
}

struct wait *sites_find(struct sites *sites, const struct call_stack *stack, const struct cause *cause)
{
	static const struct call_stack unread;
	struct wait_site *site = need_site(sites, stack, cause);
	if (!site)
		site = need_site(sites, stack = &unread, cause);
	// A server's loop may be seen before it listens.
	if (site->expects && cause->expects >= EXPECTS_REQUEST && cause->expects > site->expects)
		site->expects = cause->expects;
	struct stack_table *table = &sites->session->unwinder.stacks;
	bool has_row = stack->depth && inlining_resolve_stack(&table->inlining, stack);
	uint64_t place = mix((uintptr_t)site,
			     has_row ? (uint64_t)stack_table_row(table, stack, NULL) : stack_identity(stack));
	// A runtime parks a thread on a word of the thread's own, whatever it waits for.
	const char *object = site->is_in_runtime && starts_with(cause->object, "0x") ? "" : cause->object;
	if (site->objects >= MOST_OBJECTS && !map_find(&sites->waits, mix(place, hash_text(object))))
		object = "(others)";
	uint64_t key = mix(place, hash_text(object));
	struct map_entry *entry = map_insert(&sites->waits, key);
	struct wait *wait = entry->pointer = entry->pointer ?: add_wait(sites, site, stack, object);
	vote_for_line(wait, stack);
	return wait;
}

void site_visit(struct wait_site *site, struct visitor *visitor)
{
	site->observations++;
	site->threads += !map_insert(&visitor->sites, (uintptr_t)site)->number++;
	struct wait_site *outermost = visitor->outermost;
	if (site->expects == EXPECTS_NOTHING)
		return;
	if (outermost && outermost->callers != site->callers)
		(outermost->callers > site->callers ? outermost : site)->is_nested = true;
	if (!outermost || outermost->callers > site->callers)
		visitor->outermost = site;
}

void site_add_time(struct wait_site *site, const struct visitor *visitor, double seconds)
{
	struct wait_site *outermost = visitor->outermost;
	if (!outermost)
		return;
	outermost->is_awaited |= visitor->is_awaited;
	// One loop may wait with a timeout and without.
	bool is_here = site && site->expects && site->function == outermost->function &&
		       site->callers == outermost->callers;
	*(is_here ? &outermost->here_s : &outermost->others_s) += seconds;
	if (is_here && site != outermost)
		site->twin = outermost;
}

// A thread waits for work at the top of its loop, and for anything else further down. That alone would also
// fit one that does nothing but wait for a slow reply, so there must be some sign of a server or a pool too.
static bool is_idle(const struct wait_site *site)
{
	if (site->expects == EXPECTS_CLIENT)
		return true;
	if (site->is_nested)
		return false;
	const struct wait_site *loop = site->here_s > 0 || !site->twin ? site : site->twin;
	bool has_little_else = loop->others_s < loop->here_s / 10;
	bool never_wakes = site->observations <= 2L * site->threads;
	switch (site->expects) {
	case EXPECTS_REQUEST:
		return true;
	case EXPECTS_EVENT:
		return site->threads >= POOL_THREADS ||
		       (!loop->is_awaited && (site->threads > 1 || has_little_else));
	case EXPECTS_INPUT:
		return site->threads >= POOL_THREADS && has_little_else &&
		       (site->kind == WAIT_SLEEP || never_wakes);
	default:
		return false;
	}
}

void sites_write(struct sites *sites)
{
	struct session *session = sites->session;
	map_each (entry, &sites->by_row) {
		struct site_row *row = entry->pointer;
		const struct wait_site *site = row->site;
		if (row->written_threads == site->threads && row->was_idle == is_idle(site))
			continue;
		*row = (struct site_row){ site, site->threads, is_idle(site) };
		profile_write(session->profile, "REPLACE INTO wait_site VALUES (?, ?, ?, ?, ?, ?, ?)",
			      session->run, entry->key, site->function, kind_names[site->kind],
			      site->system_call, site->threads, row->was_idle);
	}
}

void sites_write_lines(struct sites *sites)
{
	struct session *session = sites->session;
	map_each (entry, &sites->waits) {
		const struct wait *wait = entry->pointer;
		int64_t file;
		int line;
		if (wait->call && wait->seconds >= LEAST_SHARE_FOR_LINE * session_time(session) &&
		    site_line(session->profile, wait->call, &file, &line))
			profile_write(session->profile, "REPLACE INTO wait_line VALUES (?, ?, ?, ?, ?)",
				      session->run, wait->stack, wait->object, file, line);
	}
}

void drop_wait_sites(struct sites *sites)
{
	drop_map_and_values(&sites->by_frames);
	map_each (entry, &sites->waits)
		forget_unread(entry->pointer);
	drop_map_and_values(&sites->waits);
	drop_map_and_values(&sites->by_row);
}
