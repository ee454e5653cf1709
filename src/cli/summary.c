#include "cli/summary.h"

#include <string.h>

#include "base/scope.h"
#include "base/text.h"
#include "cli/command.h"
#include "report/overview.h"

enum { SUMMARY_ROWS = 12 };

void print_where_to_look(const struct output *output, const char *options, const char *what)
{
	scoped(mem) char *word = text_shell_words((char *[]){ output->folder ?: output->path, NULL });
	scoped(mem) char *name = text_printable(word);
	bool is_default = !strcmp(name, DEFAULT_PROFILE);
	fprintf(stderr, "\nWrote %s; 'tare report%s%s%s' shows %s.\n", name, is_default ? "" : " ",
		is_default ? "" : name, options, what);
}

struct error *save_profile(struct output *output, struct profile *profile)
{
	TRY(output_finish(output, profile));
	if (output->contested)
		print_noticef("another run has written %s, so this one is in %s", output->contested,
			      output->path);
	return NULL;
}

struct error *save_and_summarise(struct output *output, struct profile *profile, bool quiet,
				 const char *options, const char *what)
{
	scoped(error) struct error *unsaved = save_profile(output, profile);
	if (quiet || output->is_later_rank)
		return take(unsaved);
	fputs("\ntare: ", stderr);
	scoped(error) struct error *unshown = overview_write(profile, SUMMARY_ROWS, stderr);
	if (!unsaved)
		print_where_to_look(output, options, what);
	return unsaved ? take(unsaved) : take(unshown);
}
