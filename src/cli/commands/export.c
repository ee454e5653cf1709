#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/suggest.h"
#include "cli/filters.h"
#include "cli/help.h"
#include "profile/files.h"
#include "profile/output.h"
#include "profile/privacy.h"
#include "report/exporter.h"

extern const struct command export_command;

struct settings {
	const struct exporter *exporter;
	const struct weight *weight;
	const char *output;
	bool shows_secrets;
	struct narrowing narrowing;
};

static void drop_settings(struct settings *settings)
{
	drop_narrowing(&settings->narrowing);
}

static struct error *set_exporter(void *field, const char *name)
{
	struct suggester near = { .wanted = name };
	for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
		if (!strcasecmp((*exporter)->name, name)) {
			*(const struct exporter **)field = *exporter;
			return NULL;
		}
		suggester_offer(&near, (*exporter)->name);
	}
	return error_new("there is no format '%s'%s", name,
			 near.count ? suggester_text(&near) : "; --help lists them");
}

static struct error *set_weight(void *field, const char *name)
{
	struct suggester near = { .wanted = name };
	for (const struct weight *weight = weights; weight->name; weight++) {
		if (!strcmp(weight->name, name)) {
			*(const struct weight **)field = weight;
			return NULL;
		}
		suggester_offer(&near, weight->name);
	}
	return error_new("there is no weight '%s'%s", name,
			 near.count ? suggester_text(&near) : "; --help lists them");
}

static struct error *write_export(struct profile *profile, const struct settings *settings, FILE *out)
{
	const struct exporter *exporter = settings->exporter;
	struct error *error = exporter->write
				      ? exporter->write(profile, out)
				      : exporter->write_stacks(profile, settings->weight ?: weights, out);
	return error && error_errno(error) == ENOTSUP ? error_wrap(error, "--to %s", exporter->name) : error;
}

// By way of memory, so that a failure leaves an existing file alone.
static struct error *export_to_file(struct profile *profile, const struct settings *settings)
{
	scoped(mem) char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);
	struct error *error = write_export(profile, settings, out);
	fclose(out);
	return error ? error : file_replace(settings->output, bytes, size);
}

static struct error *export_profile(char **arguments)
{
	scoped(settings) struct settings settings = { 0 };
	TRY(command_parse(&export_command, arguments, &settings));
	if (!settings.exporter)
		return error_new("choose a format with --to; --help lists them");
	if (settings.weight && !settings.exporter->write_stacks)
		return error_new("%s holds no call stacks for --weight to weigh", settings.exporter->name);
	if (arguments[0] && arguments[1])
		return error_new("export takes one profile; 'tare merge' joins several");
	scoped(profile) struct profile *profile = NULL;
	const char *path = arguments[0] ?: DEFAULT_PROFILE;
	if (settings.output && file_is_same(settings.output, path))
		return error_new("-o names the file to write, and %s is the profile", settings.output);
	TRY(profile_open(path, &profile));
	TRY(settings.shows_secrets ? NULL : profile_mask_secrets(profile));
	TRY(narrow_and_warn(profile, &settings.narrowing));
	warn_of_perturbed(profile, path);
	if (settings.output && strcmp(settings.output, "-") != 0)
		return export_to_file(profile, &settings);
	if (settings.exporter->binary && isatty(STDOUT_FILENO))
		return error_new("%s is a binary format; name a file with -o", settings.exporter->name);
	TRY(write_export(profile, &settings, stdout));
	return finish_stream(stdout, "the export");
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, export_profile(arguments));
}

static void list_formats(void)
{
	puts("\nFormats:");
	for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
		help_print_row((*exporter)->name, (*exporter)->description);
	puts("\nWeights:");
	for (const struct weight *weight = weights; weight->name; weight++)
		help_print_row(weight->name, weight->description);
}

const struct command export_command = {
	.name = "export",
	.position = 60,
	.operands = "[PROFILE]",
	.summary = "Write a profile in another tool's format",
	.examples = "  tare export --to folded | flamegraph.pl > flame.svg\n"
		    "  tare export --to pprof --weight elapsed -o elapsed.pb.gz\n"
		    "  tare export cache.tare --to cachegrind -o cachegrind.out\n",
	.flags =
		(const struct flag[]){
			{ "to", 0, "FORMAT", set_exporter, offsetof(struct settings, exporter),
			  "one of the formats below" },
			{ "weight", 0, "WEIGHT", set_weight, offsetof(struct settings, weight),
			  "what a call stack weighs: one of the weights below" },
			{ "output", 'o', "FILE", set_text, offsetof(struct settings, output),
			  "instead of standard output" },
			{ .group = narrowing_flags, .offset = offsetof(struct settings, narrowing) },
			{ "show-secrets", 0, NULL, set_true, offsetof(struct settings, shows_secrets),
			  SHOW_SECRETS_HELP },
			{ 0 },
		},
	.more_help = list_formats,
	.run = run,
};
