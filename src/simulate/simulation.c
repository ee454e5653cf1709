#include "simulate/simulation.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/environment.h"
#include "profile/names.h"
#include "profile/sources.h"

#define HOST_CACHES "/sys/devices/system/cpu/cpu0/cache"
#define TICK_S 0.05
#define TICK_AFTER_REQUEST_S 0.0005 // The program waits for each answer.
#define PROGRESS_AFTER_S 2.0
#define PROGRESS_EVERY_S 0.5
// Saving goes through all the code that has run, so a large program is saved less often.
#define SAVE_EVERY_S 1.5
#define SAVE_SHARE 0.02

static PRINTF_LIKE(2) void notice(struct simulation *simulation, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	profile_tell(simulation->profile, simulation->run, simulation->show_notice, format, arguments);
	va_end(arguments);
}

static struct geometry default_geometry(struct simulation *simulation, enum cache_level level)
{
	const char *name = level_names[level];
	struct geometry host, used = geometry_typical(level);
	if (!geometry_of_host(HOST_CACHES, level, &host)) {
		notice(simulation,
		       "this machine does not describe its %s cache; simulating --%s=%" PRIu64 ",%u,%u", name,
		       name, used.size, used.ways, used.line);
		return used;
	}
	used = geometry_round(host);
	if (used.size != host.size || used.ways != host.ways)
		notice(simulation,
		       "this machine's %s cache is %" PRIu64
		       ",%u,%u, but the number of sets must be a power of two; "
		       "simulating --%s=%" PRIu64 ",%u,%u",
		       name, host.size, host.ways, host.line, name, used.size, used.ways, used.line);
	return used;
}

static void choose_model(struct simulation *simulation)
{
	struct model *model = &simulation->model;
	*model = simulation->options->model;
	for (enum cache_level level = 0; level < LEVEL_COUNT; level++) {
		struct geometry *geometry = &model->levels[level];
		if (!model->cache_sim) {
			*geometry = geometry_typical(level); // Recovery needs one.
			continue;
		}
		if (!geometry->size)
			*geometry = default_geometry(simulation, level);
		LOG("simulate", "the %s cache is %" PRIu64 ",%u,%u", level_names[level], geometry->size,
		    geometry->ways, geometry->line);
		profile_write(simulation->profile, "INSERT INTO cache_geometry VALUES (?, ?, ?, ?, ?)",
			      simulation->run, level_names[level], geometry->size, geometry->ways,
			      geometry->line);
	}
	model->threads = model_only_counts(model) ? 0 : model->threads;
	model->opener = &simulation->locator.opener;
	simulation->locator.keeps_frames = model->callers;
	model_complete(model);
	LOG("simulate", "%u threads, %u slices, granules of %u bytes%s", model->threads, model->slices,
	    model->granule, model_only_counts(model) ? "; the program counts for itself" : "");
}

// Alignments and hashes of addresses would make counts differ from run to run. Children inherit this.
static void fix_address_layout(struct simulation *simulation)
{
	if (personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
		notice(simulation, "address randomisation cannot be turned off here, so counts may differ a "
				   "little between runs");
}

static const int lifted_resources[] = { RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE };

// They are meant for the program, and tare's sparse tables would count against them in full.
static void lift_soft_limits(struct rlimit given[COUNT_OF(lifted_resources)])
{
	for (size_t i = 0; i < COUNT_OF(lifted_resources); i++)
		if (!getrlimit(lifted_resources[i], &given[i]))
			setrlimit(lifted_resources[i],
				  &(struct rlimit){ given[i].rlim_max, given[i].rlim_max });
}

static struct error *start_translator(struct simulation *simulation, char *const *command)
{
	scoped(mem) char *translator = file_in_private_lib("tare-translator");
	if (access(translator, X_OK))
		return error_os(errno, "tare is not fully installed: %s", translator);
	struct rlimit limits[COUNT_OF(lifted_resources)];
	lift_soft_limits(limits);
	TRY(pipeline_create(&simulation->model, translator, &simulation->pipeline));
	scoped(mem) char *offer = pipeline_offer(simulation->pipeline);
	scoped(vec) strings_t arguments = { 0 };
	char *leading[] = { translator, offer, simulation->program.path };
	for (size_t i = 0; i < COUNT_OF(leading); i++)
		vec_push(&arguments, leading[i]);
	do
		vec_push(&arguments, *command);
	while (*command++);
	scoped(strings) strings_t environment = environment_inherit();
	TRY(child_create(&simulation->child, &simulation->loop, translator, arguments.items, &environment));
	LOG("simulate", "process %d runs %s under %s", simulation->child.pid, simulation->program.path,
	    translator);
	for (size_t i = 0; i < COUNT_OF(lifted_resources); i++)
		if (prlimit(simulation->child.pid, lifted_resources[i], &limits[i], NULL))
			return error_os(errno, "give the program its limits");
	return NULL;
}

struct error *simulation_open(struct simulation *simulation, const struct simulation_options *options,
			      char *const *command, void (*show_notice)(const char *message))
{
	*simulation = (struct simulation){ .options = options, .show_notice = show_notice };
	TRY(program_find(command[0], &simulation->program));
	TRY(profile_create(&simulation->profile));
	scoped(mem) char *command_line = text_shell_words(command);
	simulation->run = profile_add_run(simulation->profile, "cache", command_line);
	simulation->locator.opener.modules.profile = simulation->profile;
	choose_model(simulation);
	if (!simulation->model.cache_sim)
		fix_address_layout(simulation);
	TRY(start_translator(simulation, command));
	TRY(output_init(&simulation->output, options->output, simulation->child.pid));
	TRY(opener_start(&simulation->locator.opener, &simulation->model,
			 pipeline_channel(simulation->pipeline), pipeline_channel_fd(simulation->pipeline)));
	return pipeline_start(simulation->pipeline);
}

static void report_untranslated(struct simulation *simulation, const struct traced_code *code)
{
	for (size_t i = 0; i < CACHE_MAX_UNTRANSLATED && code->image->untranslated[i].runs; i++) {
		const struct cache_untranslated *entry = &code->image->untranslated[i];
		char bytes[3 * sizeof(entry->bytes) + 1] = "";
		for (size_t b = 0; b < MIN(entry->length, sizeof(entry->bytes)); b++)
			snprintf(bytes + 3 * b, sizeof(bytes) - 3 * b, " %02x", entry->bytes[b]);
		scoped(mem) char *where =
			locator_describe(&simulation->locator, code, entry->module, entry->address);
		notice(simulation,
		       "cannot translate the instruction at 0x%" PRIx64
		       " (bytes%s) in %s; it was left to the processor "
		       "%s time%s, and is not in the counts",
		       entry->address, bytes, where, format_count((int64_t)entry->runs).text,
		       plural(entry->runs));
	}
}

static void retire_finished_images(struct simulation *simulation)
{
	scoped(vec) traced_codes_t finished = pipeline_take_finished(simulation->pipeline);
	vec_each (code, &finished) {
		tally_add_image(&simulation->finished, &simulation->locator, &simulation->model, *code);
		report_untranslated(simulation, *code);
		locator_forget(&simulation->locator, *code);
		traced_code_destroy(*code, &simulation->model);
	}
}

static void tally_since_dump(struct simulation *simulation, struct tally *tally)
{
	scoped(vec) traced_codes_t unfinished = pipeline_list_unfinished(simulation->pipeline);
	tally_add_tally(tally, &simulation->finished);
	vec_each (code, &unfinished)
		tally_add_image(tally, &simulation->locator, &simulation->model, *code);
}

static void write_results(struct simulation *simulation, bool last)
{
	scoped(tally) struct tally tally = { 0 };
	tally_add_tally(&tally, &simulation->dumped);
	tally_since_dump(simulation, &tally);
	tally_write(&tally, &simulation->locator, &simulation->model,
		    pipeline_run_states(simulation->pipeline), simulation->run);
	if (!last)
		return;
	phases_read(&simulation->phases, &tally, clock_now() - simulation->origin, 0);
	phases_write(&simulation->phases, simulation->profile, simulation->run);
}

static void write_dump(struct simulation *simulation, const char *name)
{
	scoped(tally) struct tally tally = { 0 };
	uint64_t totals[EVENT_COUNT];
	tally_since_dump(simulation, &tally);
	tally_totals(&tally, totals);
	tally_add_tally(&simulation->dumped, &tally);
	scoped(mem) char *numbered = eformat("dump %u", ++simulation->dumps);
	struct sql_value values[2 + EVENT_COUNT + 1] = { sql_integer(simulation->run),
							 sql_text(*name ? name : numbered) };
	events_to_sql(&simulation->model, totals, &values[2]);
	profile_write_values(simulation->profile,
			     "INSERT INTO cache_dump VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			     values);
}

// Both kinds start the counting anew, but what a dump has counted stays in the results.
static void serve_request(struct simulation *simulation)
{
	struct cache_request *request = &pipeline_channel(simulation->pipeline)->request;
	uint32_t kind = atomic_load(&request->kind);
	if (kind != CACHE_ZERO && kind != CACHE_DUMP)
		return;
	LOG("simulate", "the program asks to %s the counts", kind == CACHE_DUMP ? "dump" : "zero");
	pipeline_hold(simulation->pipeline);
	scoped(mem) char *name = estrndup(request->name, sizeof(request->name));
	if (kind == CACHE_DUMP)
		write_dump(simulation, name);
	else
		phases_restart(&simulation->phases, clock_now() - simulation->origin, simulation->dumps > 0);
	drop_tally(&simulation->finished);
	scoped(vec) traced_codes_t unfinished = pipeline_list_unfinished(simulation->pipeline);
	vec_each (code, &unfinished)
		traced_code_forget(*code, &simulation->model);
	const struct states *states = pipeline_run_states(simulation->pipeline);
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		if (analyses[a]->checkpoint && states->of[a])
			analyses[a]->checkpoint(states->of[a], kind == CACHE_DUMP);
	pipeline_resume(simulation->pipeline);
	simulation->last_request = clock_now();
	request->served.rings++; // before the next asker can look at it
	atomic_store(&request->kind, CACHE_NO_REQUEST);
	futex_wake_all(&request->served.rings);
}

// Threads and processes are not told apart in the results, so one row stands for them all.
static void write_run(struct simulation *simulation, bool last)
{
	struct profile *profile = simulation->profile;
	const struct child *child = &simulation->child;
	struct pipeline_status status = pipeline_status(simulation->pipeline);
	profile_write(profile, "REPLACE INTO process (id, run, pid, members) VALUES (1, ?, ?, ?)",
		      simulation->run, sql_integer_if(status.processes == 1, child->pid), status.processes);
	profile_write(profile, "REPLACE INTO thread (id, process, members) VALUES (1, 1, ?)", status.threads);
	profile_write(profile,
		      "UPDATE run SET exit_status = ?, complete = ?, wall_s = ?, cpu_s = ?, tare_cpu_s = ?, "
		      "lost_records = ? WHERE id = ?",
		      sql_integer_if(child->ended, shell_status(child->status)), last,
		      clock_now() - simulation->origin, child->ended ? child_cpu_seconds(child) : NAN,
		      clock_seconds(CLOCK_PROCESS_CPUTIME_ID), status.lost_chunks, simulation->run);
}

static void save(struct simulation *simulation)
{
	double start = clock_own_cpu();
	// These analyses have tables that grow, and cannot be read meanwhile.
	if (simulation->model.data || simulation->model.callers)
		pipeline_hold(simulation->pipeline);
	write_results(simulation, false);
	pipeline_resume(simulation->pipeline);
	write_run(simulation, false);
	scoped(error) struct error *error = output_update(&simulation->output, simulation->profile);
	if (error)
		notice(simulation, "%s; trying again until the program ends", error_message(error));
	double cost = clock_own_cpu() - start;
	LOG("simulate", "saved in %.1f ms", 1e3 * cost);
	simulation->next_save = clock_now() + fmax(SAVE_EVERY_S, cost / SAVE_SHARE);
}

// The first also reads the C library's debug information: a tenth of a second that need not come after the
// run.
static void read_phase(struct simulation *simulation, double now)
{
	double start = clock_own_cpu();
	scoped(tally) struct tally tally = { 0 };
	scoped(vec) traced_codes_t unfinished = pipeline_list_unfinished(simulation->pipeline);
	struct model lines_only = simulation->model;
	lines_only.data = false;
	tally_add_lines(&tally, &simulation->dumped);
	tally_add_lines(&tally, &simulation->finished);
	vec_each (code, &unfinished)
		tally_add_image(&tally, &simulation->locator, &lines_only, *code);
	phases_read(&simulation->phases, &tally, now, clock_own_cpu() - start);
}

static void tick(void *context)
{
	struct simulation *simulation = context;
	free(pipeline_bury_killed(simulation->pipeline).items);
	retire_finished_images(simulation);
	serve_request(simulation);
	double now = clock_now();
	if (now >= simulation->origin + fmax(simulation->phases.pacing.due, TICK_S))
		read_phase(simulation, now - simulation->origin);
	if (now >= simulation->next_save)
		save(simulation);
	if (now >= simulation->next_progress && simulation->options->show_progress) {
		simulation->options->show_progress(now - simulation->origin,
						   pipeline_status(simulation->pipeline).record_bytes);
		simulation->next_progress = now + PROGRESS_EVERY_S;
	}
	simulation->tick.due =
		clock_now() + (now < simulation->last_request + TICK_S ? TICK_AFTER_REQUEST_S : TICK_S);
}

static void report_survivors(struct simulation *simulation)
{
	scoped(vec) known_processes_t living = pipeline_bury_killed(simulation->pipeline);
	size_t running = 0;
	vec_each (process, &living)
		running += proc_is_running(process->pid);
	if (running)
		notice(simulation, "%zu of the program's processes outlived it; their counts end here",
		       running);
}

static void report_gaps(struct simulation *simulation, const struct pipeline_status *status)
{
	static const char *const reasons[CACHE_OBSTACLES] = {
		[CACHE_OBSTACLE_PROGRAM] =
			("they are not x86-64, are setuid or unreadable, or ran as another "
			 "user or in another root"),
		[CACHE_OBSTACLE_MEMORY] =
			"their limit on memory (ulimit -v or ulimit -d) left no room for the translator",
		[CACHE_OBSTACLE_NO_WRITABLE_CODE] =
			"PR_SET_MDWE or a security policy forbade them to generate code",
		[CACHE_OBSTACLE_FILTER] =
			"they are static programs under a seccomp filter, which might stop the translator",
		[CACHE_OBSTACLE_TRACER] = "a debugger or tracer was following them",
	};
	for (unsigned i = 0; i < CACHE_OBSTACLES; i++)
		if (status->native_execs[i])
			notice(simulation,
			       "%" PRIu64 " of the programs that it ran could not be simulated: %s",
			       status->native_execs[i], reasons[i]);
	const struct opener *opener = &simulation->locator.opener;
	for (size_t i = 0; i < simulation->model.toggles.count; i++)
		if (!opener->matched_toggles[i])
			notice(simulation,
			       "--toggle-collect=%s names no function; one that is inlined or stripped has "
			       "no name",
			       simulation->model.toggles.items[i]);
	if (opener->lost_marks)
		notice(simulation, "the counts are wrong: --toggle-collect names more than %d functions",
		       CACHE_MAX_MARKS);
	if (status->lost_chunks)
		notice(simulation,
		       "the counts are too low: %" PRIu64
		       " buffers of records were overwritten, or found no room under a limit on memory",
		       status->lost_chunks);
}

static void write_stages(struct simulation *simulation, const struct pipeline_status *status)
{
	const struct {
		const char *name;
		double cpu_s;
	} stages[] = {
		{ "translation", status->translation_s },
		{ "recording", fmax(child_cpu_seconds(&simulation->child) - status->translation_s, 0) },
		{ "recovery", status->recovery_s },
		{ "simulation", status->analysis_s },
		{ "attribution", clock_own_cpu() - status->caller_s },
	};
	for (size_t i = 0; i < COUNT_OF(stages); i++)
		profile_write(simulation->profile, "INSERT INTO cache_stage VALUES (?, ?, ?)",
			      simulation->run, stages[i].name, stages[i].cpu_s);
}

static void keep_sources(struct simulation *simulation)
{
	scoped(error) struct error *error = profile_keep_sources(
		simulation->profile, simulation->run,
		"SELECT file FROM (SELECT run, file, Ir FROM cache_line UNION ALL SELECT run, file, Ir FROM "
		"instruction_line) WHERE run = ? AND file IS NOT NULL GROUP "
		"BY file ORDER BY sum(Ir) DESC");
	if (error)
		notice(simulation, "source text was left out: %s", error_message(error));
}

struct error *simulation_run(struct simulation *simulation)
{
	simulation->origin = clock_now();
	simulation->next_save = simulation->origin + SAVE_EVERY_S;
	simulation->next_progress = simulation->origin + PROGRESS_AFTER_S;
	TRY(error_wrap(child_release(&simulation->child), "cannot start the translator"));
	simulation->tick = (struct timer){ simulation->origin + TICK_S / 5, tick, simulation };
	loop_add_timer(&simulation->loop, &simulation->tick);
	while (!simulation->child.ended)
		loop_turn(&simulation->loop);

	LOG("simulate", "the program has ended with status %d", shell_status(simulation->child.status));
	report_survivors(simulation);
	pipeline_finish(simulation->pipeline);
	write_results(simulation, true);
	scoped(vec) traced_codes_t unfinished = pipeline_list_unfinished(simulation->pipeline);
	vec_each (code, &unfinished)
		report_untranslated(simulation, *code);
	if (!simulation->options->omit_source)
		keep_sources(simulation);
	struct pipeline_status status = pipeline_status(simulation->pipeline);
	LOG("simulate",
	    "%" PRIu64 " processes and %" PRIu64 " threads wrote %" PRIu64 " bytes of records; %" PRIu64
	    " buffers were lost",
	    status.processes, status.threads, status.record_bytes, status.lost_chunks);
	report_gaps(simulation, &status);
	write_stages(simulation, &status);
	write_run(simulation, true);
	return NULL;
}

void drop_simulation(struct simulation *simulation)
{
	child_destroy(&simulation->child);
	opener_stop(&simulation->locator.opener);
	pipeline_destroy(take(simulation->pipeline));
	drop_loop(&simulation->loop);
	drop_tally(&simulation->finished);
	drop_tally(&simulation->dumped);
	drop_phases(&simulation->phases);
	drop_locator(&simulation->locator);
	drop_output(&simulation->output);
	profile_close(take(simulation->profile));
	drop_program(&simulation->program);
}
