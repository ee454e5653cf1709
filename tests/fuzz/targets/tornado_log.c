// A log is refused or imported, and what is imported is a sound profile.
#include "fuzz.h"
#include "import/tornado.h"
#include "profile/names.h"

static void run(struct input *input)
{
	scoped(fd) int fd = take_file(input);
	scoped(mem) char *path = path_of_descriptor(fd);
	scoped(profile) struct profile *profile = NULL;
	expect_success(profile_create(&profile));
	int64_t run = profile_add_run(profile, "import", "fuzz");
	scoped(error) struct error *refusal =
		tornado_import(profile, run, (char *[]){ path, NULL }, ignore_notice);
	expect(!refusal || strstr(error_message(refusal), path));
	expect_success(profile_commit(profile));
}

const struct fuzz_target tornado_log_target = { run, .rounds = 150 };
