// The program may write anything to the table of arguments: the profile still takes every row.
#include "collect/arguments/subjects.h"
#include "recording.h"

static void run(struct input *input)
{
	enum { ROWS = 16 };
	static const char *const routines[] = { "dgemm_", "cblas_ztrsm", "dgeqrf_64_", "fftw_execute",
						"dgeevx_" };
	static struct argument_table table;
	static struct image *image;
	if (!image)
		expect_success(image_open(SUBJECT, &image));
	const struct symbol *symbol = image_symbols(image)->functions.items;
	scoped(subjects) struct subjects subjects = { 0 };
	scoped(vec) intercepts_t intercepts = { 0 };
	for (size_t i = 0; i < COUNT_OF(routines); i++) {
		struct shaped_routine routine;
		expect(shaped_routine_of(routines[i], &routine));
		subjects_add_routine(&subjects, image, symbol, routine, &intercepts);
		subjects_add_parameter(&subjects, image, symbol, "x",
				       &(struct parameter){ .kind = VALUE_SIGNED + i, 8 }, &intercepts);
	}
	for (int i = 0; i < ROWS; i++) {
		const struct intercept *intercept = &intercepts.items[take_below(input, intercepts.count)];
		table.rows[i] =
			(struct argument_row){ { intercept->detail, intercept->handler == HANDLER_SHAPE },
					       .calls = 1 };
		for (uint32_t left = take_below(input, 8); left; left--)
			scribble(input, &table.rows[i], sizeof(table.rows[i]));
	}
	table.row_count = take_below(input, 8) ? ROWS : take_number(input);
	scoped(recording) struct session session;
	recording_open(&session);
	subjects_write(&subjects, &table, 1e-9, session.profile, session.run);
}

const struct fuzz_target argument_table_target = { run, .rounds = 300 };
