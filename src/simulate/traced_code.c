#include "simulate/traced_code.h"

#include "base/memory.h"
#include "simulate/compiler.h"
#include "simulate/pages.h"
#include "wire/cache_channel.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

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
	if (!pages_would_fit((model->threads + 1) * sizeof(struct executions) + SPARE_BYTES)) {
		munmap(image, sizeof(struct cache_image));
		return NULL;
	}
	struct traced_code *code = ecalloc(1, sizeof(*code));
	code->id = id;
	code->image = image;
	code->states = states_create(model, SCOPE_IMAGE);
	code->compiler = compiler_create(model);
	for (unsigned worker = 0; worker <= model->threads; worker++)
		code->executions[worker] = pages_allocate(sizeof(struct executions));
	return code;
}

void traced_code_destroy(struct traced_code *code, const struct model *model, int fd)
{
	// A process that outlives the run still needs its image.
	if (!code->processes)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)cache_image_offset(code->id),
			  1L << CACHE_IMAGE_SHIFT);
	munmap((void *)code->image, sizeof(struct cache_image));
	states_destroy(&code->states, model, SCOPE_IMAGE);
	for (size_t i = 0; i < COUNT_OF(code->executions); i++)
		pages_free(code->executions[i], sizeof(struct executions));
	compiler_destroy(code->compiler);
	free(code);
}
