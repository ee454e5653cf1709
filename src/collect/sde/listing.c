#include "collect/sde/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/map.h"
#include "binary/symbols.h"
#include "collect/sde/channel.h"
#include "collect/sde/confine.h"
#include "collect/sde/substitute.h"
#include "launch/environment.h"
#include "launch/program.h"
#include "wire/sde_pattern.h"

#define LONGEST_WAIT_S 5.0
#define WAIT_AFTER_FIRST_EVENT_S 1.0
#define LIBRARY_HOST "/bin/true"

enum { CHANNEL_FD = 3, CANNOT_CONFINE = 125 };

struct lister {
	struct sde_channel channel;
	VEC(struct sde_mapping) mappings;
	strings_t environment;
	bool runs_main;
};

static void drop_lister(struct lister *lister)
{
	vec_each (mapping, &lister->mappings)
		sde_channel_release(&lister->channel, *mapping);
	vec_free(&lister->mappings);
	drop_sde_channel(&lister->channel);
	drop_strings(&lister->environment);
}

// Nothing in the table tells its version, but the old one comes with code that has no shutdown.
static bool expects_old_table(struct image *image)
{
#define IN_FORTRAN_MODULE "__papi_sde_fortran_wrappers_MOD_"
	return (image_symbol_named(image, "papi_sde_register_fp_counter") &&
		!image_symbol_named(image, "papi_sde_shutdown")) ||
	       (image_symbol_named(image, IN_FORTRAN_MODULE "papif_sde_init") &&
		!image_symbol_named(image, IN_FORTRAN_MODULE "papif_sde_shutdown"));
}

// Returns false if the module has no hook.
static bool plan_hook(struct lister *lister, const char *path, bool is_program)
{
	scoped(image) struct image *image = NULL;
	scoped(error) struct error *error = image_open(path, &image);
	const struct symbol *hook = error ? NULL : image_symbol_named(image, "papi_sde_hook_list_events");
	if (!hook)
		return false;
	scoped(mem) char *line =
		eformat("%" PRIu64 " %d %s", hook->address, expects_old_table(image), is_program ? "" : path);
	environment_append(&lister->environment, SDE_HOOKS_VARIABLE, '\n', line);
	return true;
}

// Returns whether there is anything to list.
static bool plan_hooks(struct lister *lister, const struct linkage *linkage)
{
	bool has_hooks = false;
	environment_set(&lister->environment, SDE_HOOKS_VARIABLE, "");
	vec_each (module, &linkage->modules) {
		bool is_program = module == linkage->modules.items && !linkage->is_library;
		bool publishes = module->imports_sde || (module->defines_sde && !module->is_libsde);
		bool has_hook =
			publishes && linkage->is_dynamic && plan_hook(lister, module->path, is_program);
		has_hooks |= has_hook;
		lister->runs_main |= publishes && !has_hook;
	}
	if (lister->runs_main)
		environment_set(&lister->environment, SDE_RUN_VARIABLE, "1");
	return has_hooks || lister->runs_main;
}

static bool keep_only_channel(int channel)
{
	int copy = fcntl(channel, F_DUPFD, CHANNEL_FD + 1), null = open("/dev/null", O_RDWR);
	for (int fd = 0; fd < CHANNEL_FD; fd++)
		if (dup2(null, fd) < 0)
			return false;
	if (dup2(copy, CHANNEL_FD) < 0)
		return false;
	closefrom(CHANNEL_FD + 1);
	return true;
}

static _Noreturn void run_confined(struct lister *lister, const char *path, char *const *arguments)
{
	// If tare is killed, the first process dies with it, and the limit on CPU time ends any others.
	struct rlimit none = { 0 }, seconds = { 60, 60 };
	setrlimit(RLIMIT_CORE, &none);
	setrlimit(RLIMIT_CPU, &seconds);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (setsid() >= 0 && keep_only_channel(lister->channel.memory.fd) && confine_self())
		execve(path, arguments, lister->environment.items);
	lister->channel.session->unrecorded = (uint32_t)errno;
	_exit(CANNOT_CONFINE);
}

static bool has_events(struct lister *lister)
{
	for (struct sde_mapping mapping; sde_channel_accept(&lister->channel, &mapping);)
		vec_push(&lister->mappings, mapping);
	vec_each (mapping, &lister->mappings)
		if (sde_entry_count(mapping->window))
			return true;
	return false;
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static struct error *run_for_a_moment(struct lister *lister, const char *path, char *const *arguments)
{
	vec_push(&lister->environment, NULL);
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, "start %s", path);
	if (!pid)
		run_confined(lister, path, arguments);
	for (double end = clock_now() + LONGEST_WAIT_S; clock_now() < end && !has_ended(pid); usleep(2000))
		if (has_events(lister) && lister->runs_main && end > clock_now() + WAIT_AFTER_FIRST_EVENT_S)
			end = clock_now() + WAIT_AFTER_FIRST_EVENT_S;
	int status = 0;
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	int failure = (int)lister->channel.session->unrecorded;
	if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_CONFINE && failure)
		return error_os(failure, "run %s in confinement", path);
	return NULL;
}

struct listed {
	char *name, *description;
};

struct event_list {
	VEC(struct listed) events;
	struct map by_name;
};

// An event that a hook and main both register is listed once.
static void add_listed(struct event_list *list, const char *name, const char *suffix, const char *description)
{
	char *whole = eformat(SDE_NAME_PREFIX "%s%s", name, suffix);
	struct map_entry *place = map_insert(&list->by_name, hash_text(whole));
	if (place->number)
		free(whole);
	else
		place->number = (uint64_t)(vec_push(&list->events, { whole }) - list->events.items) + 1;
	struct listed *listed = &list->events.items[place->number - 1];
	if (description && !listed->description)
		listed->description = estrdup(description);
}

static void add_entry(struct event_list *list, const struct sde_window *window, const struct sde_entry *entry)
{
	static const char *const parts[SDE_RECORDER_PARTS] = {
		"Number of values", "Least value",    "First quartile",
		"Median",           "Third quartile", "Greatest value",
	};
	scoped(mem) char *name = sde_heap_string(window, entry->name);
	scoped(mem) char *description = sde_heap_string(window, entry->description);
	if (!name)
		return;
	add_listed(list, name, "", description);
	unsigned part_count = entry->kind != SDE_ENTRY_RECORDER ? 0 : entry->ordered ? SDE_RECORDER_PARTS : 1;
	for (unsigned i = 0; i < part_count; i++)
		add_listed(list, name, sde_recorder_suffixes[i], parts[i]);
}

static void visit_events(struct lister *lister, event_visitor *visit, void *context)
{
	if (!has_events(lister))
		visit(context, SDE_NAME_PREFIX "*", "Software-defined events",
		      "none was registered at start-up; a recording finds those that come later");
	struct event_list list = { 0 };
	vec_each (mapping, &lister->mappings)
		for (uint32_t i = 0; i < sde_entry_count(mapping->window); i++)
			add_entry(&list, mapping->window, &mapping->window->entries[i]);
	vec_each (event, &list.events) {
		visit(context, event->name, event->description ?: "", NULL);
		free(event->name);
		free(event->description);
	}
	vec_free(&list.events);
	drop_map(&list.by_name);
}

static struct error *list_linked(struct lister *lister, const struct linkage *linkage, char *const *command)
{
	const char *path = linkage->modules.items[0].path;
	TRY(sde_channel_create(&lister->channel));
	lister->channel.session->listing = true;
	scoped(mem) char *descriptor = eformat("%d", CHANNEL_FD);
	scoped(mem) char *offer = sde_channel_offer(&lister->channel, descriptor, false);
	environment_set(&lister->environment, SDE_SESSION_VARIABLE, offer);
	// Constructors run in the reverse of this order.
	sde_preload(&lister->environment, "libtare-sde-lister.so");
	sde_preload(&lister->environment, OUR_LIBSDE);
	if (!linkage->is_library)
		return run_for_a_moment(lister, path, command);
	if (strpbrk(path, " :"))
		return error_new("the path of a library to list cannot hold a space or a colon");
	environment_append(&lister->environment, "LD_PRELOAD", ':', path);
	return run_for_a_moment(lister, LIBRARY_HOST, (char *[]){ LIBRARY_HOST, NULL });
}

struct error *sde_list_events(char *const *command, event_visitor *visit, void *context)
{
	const char *name = command[0];
	if (!name)
		return NULL;
	// A library need not be executable.
	scoped(program) struct program program = { 0 };
	scoped(error) struct error *not_a_program = program_find(name, &program);
	scoped(lister) struct lister lister = { .environment = environment_inherit() };
	scoped(error) struct error *error = sde_substitute_by_path(&lister.environment);
	scoped(linkage) struct linkage linkage =
		linkage_read(program.executable ?: name, &lister.environment);
	if (not_a_program && !linkage.is_library)
		return take(not_a_program);
	bool is_script = program.executable && strcmp(program.path, program.executable) != 0;
	if (is_script || !plan_hooks(&lister, &linkage))
		return NULL;
	if (error || (error = list_linked(&lister, &linkage, command)))
		visit(context, SDE_NAME_PREFIX "*", "Software-defined events", error_message(error));
	else
		visit_events(&lister, visit, context);
	return NULL;
}
