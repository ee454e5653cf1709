#include "collect/samples/fetched_names.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/signals.h"
#include "binary/routines.h"

#define LEAST_SHARE 0.02

enum { FEWEST_SAMPLES = 20 };

#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

// The signal that ended the program has been taken; one that waits is meant for tare.
static int is_interrupted(debuginfod_client *client, long done, long all)
{
	sigset_t waiting;
	sigpending(&waiting);
	return sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM);
}

// The library is loaded only now, since it and curl would add milliseconds to every start.
static struct error *download(const char *build_id, char **path)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
	if (!library)
		return error_new("%s is not installed", DEBUGINFOD_SONAME);
	debuginfod_client *client = FUNCTION(library, debuginfod_begin)();
	if (!client)
		return error_new("its client does not start");
	FUNCTION(library, debuginfod_set_progressfn)(client, is_interrupted);
	scoped(fd) int fd =
		FUNCTION(library, debuginfod_find_debuginfo)(client, (const uint8_t *)build_id, 0, path);
	FUNCTION(library, debuginfod_end)(client);
	return fd >= 0 || fd == -ENOENT ? NULL : error_new("%s", strerror(-fd));
}

static bool matters(struct session *session, struct module *module, int64_t all_samples)
{
	int64_t samples =
		profile_write(session->profile,
			      "SELECT max(sum(self_samples), max(iif(name LIKE '%+0x%', total_samples, 0))) "
			      "FROM sample_function JOIN function ON id = function WHERE module = ?",
			      module_id(module));
	return samples >= FEWEST_SAMPLES && (double)samples >= LEAST_SHARE * (double)all_samples;
}

static void rename_functions(struct profile *profile, const struct image_code *code, struct image *fetched)
{
	map_each (entry, &code->functions) {
		const struct sampled_site *function = entry->pointer;
		struct address_range extent;
		const struct symbol *symbol =
			function->module ? NULL : image_routine_at(fetched, entry->key / 2, &extent);
		scoped(mem) char *name = symbol ? symbol_display_name(symbol) : NULL;
		if (name && extent.start == entry->key / 2)
			profile_write(profile, "UPDATE function SET name = ? WHERE id = ? AND address", name,
				      function->function);
	}
}

struct image *fetch_names(struct session *session, const struct image_code *code, int64_t all_samples)
{
	struct image *image = code->image;
	if (!*(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "") || !code->module || !*image->build_id ||
	    !image->identity || elf_section_named(image->elf, ".debug_info") || image_debug_elf(image) ||
	    !matters(session, code->module, all_samples))
		return NULL;
	scoped(mem) char *path = NULL;
	scoped(error) struct error *error = download(image->build_id, &path);
	if (error)
		session_notice(session, "no debug information from DEBUGINFOD_URLS: %s",
			       error_message(error));
	scoped(image) struct image *fetched =
		path ? image_reopen(image->source, image->path, image->identity) : NULL;
	if (!fetched || !image_use_debug_file(fetched, path))
		return NULL;
	rename_functions(session->profile, code, fetched);
	return take(fetched);
}
