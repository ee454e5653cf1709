#include "collect/parallel/hooks.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "binary/loaded.h"
#include "wire/mpi_routines.h"

#define MPI_ROUTINE_NAME(name, ...) "MPI_" #name,
static const char *const routine_names[] = { MPI_ROUTINES(MPI_ROUTINE_NAME) };

static const struct openmp_function {
	const char *name;
	enum openmp_event event;
	uint8_t stack_words;
} openmp_functions[] = {
	{ "GOMP_parallel", OPENMP_GNU_REGION },
	{ "GOMP_parallel_sections", OPENMP_GNU_REGION },
	{ "GOMP_parallel_reductions", OPENMP_GNU_REDUCING_REGION },
	{ "GOMP_parallel_loop_static", OPENMP_GNU_REGION, 2 },
	{ "GOMP_parallel_loop_dynamic", OPENMP_GNU_REGION, 2 },
	{ "GOMP_parallel_loop_guided", OPENMP_GNU_REGION, 2 },
	{ "GOMP_parallel_loop_runtime", OPENMP_GNU_REGION, 1 },
	{ "GOMP_parallel_loop_nonmonotonic_dynamic", OPENMP_GNU_REGION, 2 },
	{ "GOMP_parallel_loop_nonmonotonic_guided", OPENMP_GNU_REGION, 2 },
	{ "GOMP_parallel_loop_nonmonotonic_runtime", OPENMP_GNU_REGION, 1 },
	{ "GOMP_parallel_loop_maybe_nonmonotonic_runtime", OPENMP_GNU_REGION, 1 },
	{ "GOMP_barrier", OPENMP_BARRIER },
	{ "GOMP_barrier_cancel", OPENMP_BARRIER },
	{ "GOMP_loop_end", OPENMP_BARRIER },
	{ "GOMP_loop_end_cancel", OPENMP_BARRIER },
	{ "GOMP_sections_end", OPENMP_BARRIER },
	{ "GOMP_sections_end_cancel", OPENMP_BARRIER },
	{ "GOMP_single_copy_start", OPENMP_BARRIER },
	{ "GOMP_single_copy_end", OPENMP_BARRIER },
	{ "GOMP_critical_start", OPENMP_LOCK },
	{ "GOMP_critical_name_start", OPENMP_LOCK },
	{ "GOMP_atomic_start", OPENMP_LOCK },
	{ "GOMP_ordered_start", OPENMP_LOCK },
	{ "GOMP_task", OPENMP_TASK },
	{ "GOMP_taskloop", OPENMP_TASK },
	{ "GOMP_taskloop_ull", OPENMP_TASK },
	{ "omp_set_lock", OPENMP_LOCK },
	{ "omp_set_lock_", OPENMP_LOCK },
	{ "omp_set_nest_lock", OPENMP_LOCK },
	{ "omp_set_nest_lock_", OPENMP_LOCK },
	{ "__kmpc_fork_call", OPENMP_LLVM_REGION },
	{ "__kmpc_barrier", OPENMP_BARRIER },
	{ "__kmpc_cancel_barrier", OPENMP_BARRIER },
	{ "__kmpc_copyprivate", OPENMP_BARRIER },
	{ "__kmpc_reduce", OPENMP_BARRIER, 1 },
	{ "__kmpc_reduce_nowait", OPENMP_BARRIER, 1 },
	{ "__kmpc_end_reduce", OPENMP_BARRIER },
	{ "__kmpc_critical", OPENMP_LOCK },
	{ "__kmpc_critical_with_hint", OPENMP_LOCK },
	{ "__kmpc_ordered", OPENMP_LOCK },
	{ "__kmpc_omp_task_alloc", OPENMP_TASK },
};

const char *mpi_routine_name(unsigned routine)
{
	return routine_names[routine % MPI_ROUTINE_COUNT];
}

static void count_down(struct filter *filter, uint32_t event)
{
	emit(filter->code, 0x65, 0x48, 0x83, 0x2c, 0x25); // subq $1,%gs:LEFT
	emit_u32(filter->code,
		 GS_BLOCK + offsetof(struct thread_block, parallel.left) + event * sizeof(uint64_t));
	emit(filter->code, 1);
	filter_to_handler(filter, IF_BELOW);
}

// `wishes` holds intercepts by the hash of a function's name.
static void wish(struct map *wishes, const char *name, struct intercept intercept)
{
	*(struct intercept *)(map_insert(wishes, hash_text(name))->pointer = ecalloc(1, sizeof(intercept))) =
		intercept;
}

static void wish_routines(struct map *wishes)
{
	enum { IN_REGISTERS = 6 };
	for (uint32_t i = 0; i < MPI_ROUTINE_COUNT; i++) {
		uint8_t arguments = mpi_routines[i].arguments;
		struct intercept intercept = { .handler = HANDLER_MPI,
					       .stack_words = arguments > IN_REGISTERS
								      ? arguments - IN_REGISTERS
								      : 0 };
		scoped(mem) char *name = eformat("P%s_c", routine_names[i]);
		intercept.detail = i | MPI_DETAIL_LARGE_COUNTS;
		wish(wishes, name, intercept);
		name[strlen(name) - strlen("_c")] = '\0';
		intercept.detail = i;
		wish(wishes, name, intercept);
	}
}

static void wish_bindings(struct map *wishes)
{
	static const char *const suffixes[] = { "_", "_f08_", "_f08ts_" };
	for (uint32_t i = 0; i < MPI_ROUTINE_COUNT; i++)
		for (size_t j = 0; j < COUNT_OF(suffixes); j++) {
			scoped(mem) char *name = eformat("%s%s", routine_names[i], suffixes[j]);
			for (char *letter = name; *letter; letter++)
				*letter = (char)tolower(*letter);
			wish(wishes, name,
			     (struct intercept){ .handler = HANDLER_MPI, .detail = i | MPI_DETAIL_BINDING });
		}
}

static void wish_openmp(struct map *wishes)
{
	for (size_t i = 0; i < COUNT_OF(openmp_functions); i++) {
		const struct openmp_function *function = &openmp_functions[i];
		wish(wishes, function->name,
		     (struct intercept){ .handler = HANDLER_OPENMP,
					 .detail = function->event,
					 .stack_words = function->stack_words,
					 .emit_filter = function->event <= OPENMP_TASK ? count_down : NULL });
	}
}

static bool exports(const struct image *image, const char *function)
{
	return image_export_named(image, function, &(uint64_t){ 0 });
}

// Handles and statuses are laid out by the ABI, so a library of any other is left alone.
static bool describe_library(struct image *image, uint64_t bias, struct mpi_library *library)
{
	*library = (struct mpi_library){ image->low + bias, image->high - image->low,
					 exports(image, "OMPI_C_MPI_DUP_FN") };
	if (!library->is_open_mpi && !exports(image, "MPIR_Dup_fn"))
		return false;
	bool is_whole = true;
#define FIND_QUERY(name)                                                                                     \
	library->name = bias + image_export_named(image, "PMPI_" #name, &(uint64_t){ 0 });                   \
	is_whole &= library->name != bias || (!library->is_open_mpi && !strcmp(#name, "Comm_f2c"));
	MPI_QUERIES(FIND_QUERY)
	return is_whole;
}

static bool is_llvm_runtime(const struct image *image)
{
	return is_parallel_library(image->name) && exports(image, "__kmpc_fork_call");
}

// LLVM's runtime has a stub of that name, and always tries Archer, which is of use only with a sanitizer.
static bool is_openmp_tool(const struct image *image)
{
	return !is_parallel_library(image->name) && !starts_with(image->name, "libarcher") &&
	       exports(image, "ompt_start_tool");
}

static bool concerns(void *context, struct image *image)
{
	return is_parallel_library(image->name);
}

static void choose(void *context, struct image *image, intercepts_t *intercepts)
{
	struct map wishes = { 0 };
	if (!starts_with(image->name, "libmpi"))
		wish_openmp(&wishes);
	else if (describe_library(image, 0, &(struct mpi_library){ 0 }))
		wish_routines(&wishes);
	else
		wish_bindings(&wishes);
	scoped(map) struct map chosen = { 0 };
	struct symbol_table all = image_exports(image);
	for (size_t i = 0; i < all.count; i++) {
		Elf64_Sym symbol;
		const char *name = symbol_table_get(&all, i, &symbol);
		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size)
			continue;
		const struct intercept *wished = map_pointer(&wishes, hash_text(name));
		if (wished && !map_insert(&chosen, symbol.st_value)->number++)
			vec_push(intercepts, *wished)->function =
				(struct address_range){ symbol.st_value, symbol.st_value + symbol.st_size };
	}
	drop_map_and_values(&wishes);
}

static bool has_openmp_tool(const struct space *space)
{
	bool has_runtime = false, has_tool = *(getenv("OMP_TOOL_LIBRARIES") ?: "");
	vec_each (placement, &space->placements) {
		has_runtime |= is_llvm_runtime((*placement)->planned->module->image);
		has_tool |= is_openmp_tool((*placement)->planned->module->image);
	}
	return has_runtime && has_tool;
}

static void tell_of_library(struct space *space, struct image *image)
{
	struct mpi_library library;
	vec_each (placement, &space->placements)
		if ((*placement)->is_loaded && (*placement)->planned->module->image == image &&
		    describe_library(image, (*placement)->place.bias, &library))
			remote_write(space->memory, STATE_ADDRESS(space, parallel.library), &library,
				     sizeof(library));
}

static void met(void *context, struct space *space, struct image *image)
{
	struct parallel_hooks *hooks = context;
	if (is_parallel_library(image->name))
		__atomic_store_n(&hooks->are_in, true, __ATOMIC_RELAXED);
	if (starts_with(image->name, "libmpi"))
		tell_of_library(space, image);
	hooks->has_llvm_runtime |= is_llvm_runtime(image);
	if (hooks->has_llvm_runtime && (is_llvm_runtime(image) || is_openmp_tool(image)) &&
	    has_openmp_tool(space)) {
		space_tell(space, parallel.has_openmp_tool, 1);
		follower_notice(hooks->follower,
				"OpenMP regions are not measured: the program has an OMPT tool, "
				"which would be told that they all start in tare's code");
	}
}

static void lost(void *context, uint32_t space, struct image *image, const struct intercept *intercept,
		 const char *reason)
{
	const struct parallel_hooks *hooks = context;
	if (intercept->handler == HANDLER_MPI && !(intercept->detail & MPI_DETAIL_BINDING))
		follower_notice(hooks->follower, "the figures for MPI lack %s: %s",
				mpi_routine_name(intercept->detail & MPI_DETAIL_ROUTINE), reason);
	else if (intercept->handler == HANDLER_OPENMP)
		follower_notice(hooks->follower, "the figures for OpenMP lack some calls to %s: %s",
				image->name, reason);
}

void parallel_hooks_init(struct parallel_hooks *hooks, struct follower *follower)
{
	*hooks = (struct parallel_hooks){
		{ .context = hooks, .concerns = concerns, .choose = choose, .met = met, .lost = lost },
		follower
	};
	vec_push(&follower->interceptors, &hooks->interceptor);
}
