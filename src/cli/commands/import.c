#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/summary.h"
#include "import/tornado.h"
#include "profile/names.h"
#include "profile/output.h"

extern const struct command import_command;

struct settings {
	const char *output;
	bool quiet;
};

static struct error *check_logs(char *const *logs, const char *output)
{
	if (!logs[0])
		return error_new("name a TornadoVM log: tare import profile.json");
	for (char *const *log = logs; *log; log++) {
		if (file_is_same(*log, output))
			return error_new("the profile would replace the log %s; choose another with -o",
					 *log);
		for (char *const *earlier = logs; earlier < log; earlier++)
			if (file_is_same(*earlier, *log))
				return error_new("%s is named twice, and would be counted twice", *log);
	}
	return NULL;
}

static struct error *import(char **arguments)
{
	struct settings settings = { 0 };
	TRY(command_parse(&import_command, arguments, &settings));
	scoped(output) struct output output = { 0 };
	TRY(output_init(&output, settings.output, getpid()));
	TRY(check_logs(arguments, output.path));
	scoped(profile) struct profile *profile = NULL;
	TRY(profile_create(&profile));
	scoped(mem) char *logs = text_shell_words(arguments);
	TRY(tornado_import(profile, profile_add_run(profile, "import", logs), arguments, print_notice));
	return save_and_summarise(&output, profile, settings.quiet, "", "more");
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, import(arguments));
}

const struct command import_command = {
	.name = "import",
	.position = 85,
	.operands = "LOG...",
	.summary = "Read TornadoVM's profiler and bytecode logs into a profile",
	.examples = "  tare import profile.json\n"
		    "  tare import console.log tornadovm_bytecodes.log -o tornado.tare\n",
	.flags =
		(const struct flag[]){
			{ "output", 'o', "FILE", set_text, offsetof(struct settings, output), OUTPUT_HELP },
			{ "quiet", 'q', NULL, set_true, offsetof(struct settings, quiet),
			  "print no summary" },
			{ 0 },
		},
	.run = run,
};
