#include "simulate/traced_code.h"

#include "base/memory.h"
#include "base/scope.h"
#include "simulate/compiler.h"
#include "simulate/pages.h"
#include "wire/cache_channel.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// For an image's analyses and recovery code, and for naming it afterwards.
enum { SPARE_BYTES = 256 << 20 };

struct traced_code *traced_code_create(const struct model *model, int fd, uint32_t id)
{
	struct stat file;
	if (!id || fstat(fd, &file) != 0 ||
	    cache_image_offset(id) + sizeof(struct cache_image) > (uint64_t)file.st_size)
		return NULL;
	void *image = mmap(NULL, sizeof(struct cache_image), PROT_READ, MAP_SHARED | MAP_NORESERVE, fd,
			   (off_t)cache_image_offset(id));
	if (image == MAP_FAILED)
		return NULL;
	if (!pages_would_fit((model->threads + 2) * sizeof(struct executions) + SPARE_BYTES)) {
		munmap(image, sizeof(struct cache_image));
		return NULL;
	}
	struct traced_code *code = ecalloc(1, sizeof(*code));
	code->id = id;
	code->fd = fd;
	code->uncounted = pages_allocate(sizeof(struct executions));
	code->forgotten = pages_allocate(CACHE_BANK_BYTES);
	code->image = image;
	code->states = states_create(model, SCOPE_IMAGE);
	code->compiler = compiler_create(model);
	for (unsigned worker = 0; worker <= model->threads; worker++)
		code->executions[worker] = pages_allocate(sizeof(struct executions));
	return code;
}

uint64_t *traced_code_runs(const struct traced_code *code, const struct model *model, uint32_t count)
{
	uint64_t *runs = ecalloc(count, sizeof(*runs));
	if (!model_only_counts(model)) {
		for (unsigned worker = 0; worker <= model->threads; worker++)
			for (uint32_t id = 0; id < count; id++)
				runs[id] += code->executions[worker]->paths[id];
		return runs;
	}
	scoped(mem) uint64_t *bank = ecalloc(count, sizeof(*bank));
	for (unsigned number = 0; number < CACHE_MAX_BANKS; number++) {
		uint32_t place = code->image->banks[number].place;
		ssize_t bytes =
			place ? pread(code->fd, bank, count * sizeof(*bank), (off_t)cache_image_offset(place))
			      : 0;
		for (ssize_t id = 0; id < bytes / (ssize_t)sizeof(*bank); id++)
			runs[id] += bank[id];
	}
	// A fault takes back the count of the path that it cuts short.
	for (uint32_t id = 0; id < count; id++)
		runs[id] -= MIN(code->forgotten[id], runs[id]);
	return runs;
}

void traced_code_forget(struct traced_code *code, const struct model *model)
{
	uint32_t paths = traced_code_path_count(code), steps = traced_code_step_count(code);
	if (model_only_counts(model)) { // Other processes may be writing to the banks.
		scoped(mem) uint64_t *runs = traced_code_runs(code, model, paths);
		for (uint32_t id = 0; id < paths; id++)
			code->forgotten[id] += runs[id];
		return;
	}
	for (unsigned worker = 0; worker <= model->threads; worker++) {
		memset(code->executions[worker]->paths, 0, paths * sizeof(uint64_t));
		memset(code->executions[worker]->steps, 0, steps * sizeof(uint64_t));
	}
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		if (analyses[a]->forget && code->states.of[a])
			analyses[a]->forget(code->states.of[a], steps);
}

static void free_place(int fd, uint32_t place)
{
	if (place)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)cache_image_offset(place),
			  1L << CACHE_IMAGE_SHIFT);
}

void traced_code_destroy(struct traced_code *code, const struct model *model)
{
	if (!code->processes) { // A process that outlives the run still needs its image.
		for (unsigned number = 0; model_only_counts(model) && number < CACHE_MAX_BANKS; number++)
			free_place(code->fd, code->image->banks[number].place);
		free_place(code->fd, code->id);
	}
	pages_free(code->uncounted, sizeof(struct executions));
	pages_free(code->forgotten, CACHE_BANK_BYTES);
	munmap((void *)code->image, sizeof(struct cache_image));
	states_destroy(&code->states, model, SCOPE_IMAGE);
	for (size_t i = 0; i < COUNT_OF(code->executions); i++)
		pages_free(code->executions[i], sizeof(struct executions));
	compiler_destroy(code->compiler);
	free(code);
}
