// Calls by their arguments: --args, and the shapes of BLAS, LAPACK and FFTW.
//
//   requests, routines --> intercepts --> the agents' table --> subjects --> profile
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/text.h"
#include "collect/arguments/subjects.h"
#include "collect/session.h"

struct arguments {
	struct session *session;
	VEC(struct argument_request) requests;
	bool wants_shapes;
	struct interceptor interceptor;
	struct subjects subjects;
	struct tick_clock ticks;
	double booked_s;
};

static bool concerns(void *context, struct image *image)
{
	return !starts_with(image->name, "ld-linux") && image->path[0] == '/';
}

// Without `intercepts` it only checks. Not every function that matches need have the parameter.
static struct error *add_request(struct arguments *source, struct argument_request *request,
				 struct image *image, intercepts_t *intercepts)
{
	scoped(image) struct image *own = NULL; // The image's DWARF is the recorder's.
	scoped(error) struct error *first = NULL;
	bool has_found = false;
	vec_each (symbol, &image_symbols(image)->functions) {
		if (!request_matches(request, symbol))
			continue;
		if (!own && !(own = image_reopen(image->source, image->path, image->identity)))
			return error_new("--args %s: %s has changed", request->text, image->path);
		struct parameter parameter;
		scoped(mem) char *name = symbol_display_name(symbol);
		scoped(error) struct error *error = error_wrap(request_find(request, own, symbol, &parameter),
							       "--args %s: %s", request->text, name);
		if (!error && intercepts &&
		    !subjects_add_parameter(&source->subjects, image, symbol, request->parameter, &parameter,
					    intercepts))
			error = error_new("--args %s: too many functions match", request->text);
		has_found |= !error;
		if (error && intercepts && symbol_is_clone(symbol))
			follower_notice(&source->session->follower,
					"%s; the calls of that clone are left out", error_message(error));
		first = first ?: take(error);
	}
	if (has_found && intercepts)
		__atomic_store_n(&request->has_matched, true, __ATOMIC_RELAXED);
	return has_found ? NULL : take(first);
}

static void add_routine(struct arguments *source, struct image *image, const struct symbol *symbol,
			intercepts_t *intercepts)
{
	struct shaped_routine routine;
	for (uint32_t i = 0; i < symbol->name_count && !symbol->resolver_only; i++)
		if (shaped_routine_of(symbol->names[i], &routine)) {
			if (!subjects_add_routine(&source->subjects, image, symbol, routine, intercepts))
				follower_notice(&source->session->follower,
						"the view blas lacks some routines of %s", image->name);
			return;
		}
}

static void choose(void *context, struct image *image, intercepts_t *intercepts)
{
	struct arguments *source = context;
	vec_each (request, &source->requests) {
		struct error *error = add_request(source, request, image, intercepts);
		if (!__atomic_compare_exchange_n(&request->refusal, &(struct error *){ NULL }, error, false,
						 __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			error_free(error);
	}
	if (source->wants_shapes)
		vec_each (symbol, &image_symbols(image)->functions)
			add_routine(source, image, symbol, intercepts);
}

static void lost(void *context, uint32_t space, struct image *image, const struct intercept *intercept,
		 const char *reason)
{
	scoped(mem) char *name = symbol_display_name(image_symbol_at(image, intercept->function.start));
	follower_notice(&((struct arguments *)context)->session->follower,
			"the view %s misses calls of %s: %s",
			intercept->handler == HANDLER_SHAPE ? "blas" : "arguments", name, reason);
}

static bool asks_for_shapes(const strings_t *patterns)
{
	vec_each (pattern, patterns) {
		const char *group = strrchr(*pattern, '@') ?: "";
		if (!strcasecmp(group, "@blas") || !strcasecmp(group, "@lapack") ||
		    !strcasecmp(group, "@fftw"))
			return true;
	}
	return false;
}

// A mistake about the program's own functions is told before it runs.
static struct error *check_requests(struct arguments *source)
{
	scoped(image) struct image *program = NULL;
	error_free(source->requests.count ? image_open(source->session->program.executable, &program) : NULL);
	vec_each (request, &source->requests)
		TRY(program ? add_request(source, request, program, NULL) : NULL);
	return NULL;
}

static struct error *open_arguments(struct session *session, void **state)
{
	const struct record_options *options = session->options;
	if (!options->arguments.count && !asks_for_shapes(&options->includes))
		return NULL;
	struct arguments *source = *state = ecalloc(1, sizeof(*source));
	source->session = session;
	source->wants_shapes = asks_for_shapes(&options->includes);
	vec_each (text, &options->arguments) {
		bool is_repeated = false;
		vec_each (earlier, &source->requests)
			is_repeated |= !strcmp(earlier->text, *text);
		TRY(is_repeated ? NULL : request_parse(*text, vec_push(&source->requests, { 0 })));
	}
	source->interceptor = (struct interceptor){ source, true, concerns, choose, lost };
	vec_push(&session->follower.interceptors, &source->interceptor);
	session->budget.follows_all = true;
	tick_clock_start(&source->ticks);
	return check_requests(source);
}

static struct argument_table *table_of(const struct arguments *source)
{
	struct board *board = source->session->follower.host.board;
	return board ? &board->arguments : NULL;
}

static void book(struct arguments *source, const struct argument_table *table)
{
	struct session *session = source->session;
	double all_s = 0;
	uint32_t count = __atomic_load_n(&table->row_count, __ATOMIC_RELAXED);
	for (uint32_t i = 0; i < MIN(count, MOST_ARGUMENT_ROWS); i++)
		all_s += 1e-9 * (double)table->rows[i].cost_ns;
	double more_s = all_s - source->booked_s;
	// The program may have written anything to the table.
	if (more_s < 0 || all_s > 3 * session_time(session) * session->follower.cores)
		return;
	budget_charge_threads(&session->budget, COST_ARGUMENTS,
			      (struct range){ more_s, 0.4 * more_s, 2 * more_s }, 1);
	source->booked_s = all_s;
}

// Half of what is left, since probes and samples need the rest.
static uint32_t rest_ticks(struct arguments *source)
{
	const double least_share = 0.001;
	struct session *session = source->session;
	double share = budget_allowance_for(&session->budget, COST_ARGUMENTS, session_time(session)) / 2;
	tick_clock_refine(&source->ticks);
	return (uint32_t)fmin(1e-9 / source->ticks.seconds_per_tick / fmax(share, least_share), UINT16_MAX);
}

static void beat(void *state)
{
	struct arguments *source = state;
	struct argument_table *table = table_of(source);
	if (!table)
		return;
	table->rest_ticks = rest_ticks(source);
	table->is_untimed = source->session->options->count_only;
	table->is_on = session_time(source->session) >= source->session->options->delay;
	book(source, table);
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	if (event == PROCESS_STARTED && thread->process == ((struct arguments *)state)->session->root)
		beat(state);
}

// Such calls spend more on being calls than on arithmetic. At best they would run as fast as the large ones
// do. Those on vectors have nothing to be batched into.
static void advise_batching(struct session *session)
{
	const double most_flops = 2 * 32 * 32 * 32, fewest_calls = 1000, least_share = 0.005;
	profile_write(
		session->profile,
		"INSERT INTO advice (run, kind, subject, occurrences, saving_s, evidence, remedy) "
		"SELECT ?1, 'tiny-calls', name, calls, max(seconds - coalesce(flops / best, 0), 0), "
		"printf('%,d calls of %s do only %,d operations each, at %.2f GFLOP/s.', calls, name, flops "
		"/ calls, "
		"flops / seconds / 1e9), iif(name LIKE '%fftw%', "
		"'Batch them: transform many at once, with fftw_plan_many_dft or its like.', "
		"'Batch them: stack those that share an operand into one larger call, or use a batched "
		"routine.') "
		"FROM (SELECT name, sum(calls) AS calls, sum(seconds) AS seconds, sum(flops) AS flops, "
		"(SELECT max(flops / seconds) FROM blas_call WHERE flops > ?2 * calls AND NOT is_nested) AS "
		"best "
		"FROM blas_call JOIN function ON id = function WHERE NOT is_nested AND flops <= ?2 * calls "
		"AND (m NOT NULL OR k NOT NULL OR name GLOB '*tr[fi]*') "
		"GROUP BY name HAVING sum(calls) >= ?3 AND sum(seconds) > ?4)",
		session->run, most_flops, fewest_calls, least_share * session_time(session));
}

static void flush(void *state, bool last)
{
	struct arguments *source = state;
	struct session *session = source->session;
	const struct argument_table *table = table_of(source);
	if (!table)
		return;
	tick_clock_refine(&source->ticks);
	subjects_write(&source->subjects, table, source->ticks.seconds_per_tick, session->profile,
		       session->run);
	if (!last)
		return;
	advise_batching(session);
	session->lost_records += (uint32_t)table->lost;
	vec_each (request, &source->requests)
		if (!request->has_matched && request->refusal)
			session->failure = session->failure ?: take(request->refusal);
		else if (!request->has_matched)
			session_notice(session,
				       "--args %s: no function is called %s; it may be inlined or stripped: "
				       "see 'tare list functions'",
				       request->text, request->function);
}

static void close_arguments(void *state)
{
	struct arguments *source = state;
	vec_each (request, &source->requests)
		drop_request(request);
	vec_free(&source->requests);
	drop_subjects(&source->subjects);
	free(source);
}

const struct source arguments_source = {
	.name = "arguments",
	.open = open_arguments,
	.task_event = on_task_event,
	.beat = beat,
	.flush = flush,
	.close = close_arguments,
};
