#include "cli/live.h"

#include <math.h>
#include <string.h>

#include "base/thread.h"
#include "cli/command.h"
#include "cli/panel.h"
#include "collect/session_run.h"
#include "report/present.h"
#include "report/terminal.h"

#define LOOK_EVERY_S 0.05 // at the terminal, which the program may take over
#define OWN_SHARE 0.02    // of a core

enum { ROWS_OFF_TERMINAL = 24 };

struct live {
	struct panel panel;
	struct present *present;
	double next_reading;

	pthread_mutex_t lock; // for the rest
	pthread_cond_t ending;
	char *saved; // the path of a profile that is yet to be read
	bool is_over;
};

static void on_save(void *context, const char *path)
{
	struct live *live = context;
	LOCKED(&live->lock);
	free(live->saved);
	live->saved = estrdup(path);
}

// False once the recording is over.
static bool wait_for_turn(struct live *live, char **saved)
{
	LOCKED(&live->lock);
	struct timespec until = timespec_from_seconds(clock_seconds(CLOCK_REALTIME) + LOOK_EVERY_S);
	if (!live->is_over)
		pthread_cond_timedwait(&live->ending, &live->lock, &until);
	*saved = clock_now() >= live->next_reading ? take(live->saved) : NULL;
	return !live->is_over;
}

static bool read_frame(struct live *live, const char *path)
{
	double began = clock_own_cpu();
	scoped(profile) struct profile *profile = NULL;
	scoped(error) struct error *error =
		profile_open_file(path, &profile) ?: present_advance(live->present, profile);
	if (error)
		print_notice(error_message(error));
	live->next_reading = clock_now() + (clock_own_cpu() - began) / OWN_SHARE;
	return !error;
}

static void draw(void *context, size_t rows, size_t columns, FILE *out)
{
	struct live *live = context;
	present_write(live->present, rows, columns, terminal_has_colour(live->panel.out), out);
}

static void *show(void *context)
{
	struct live *live = context;
	FILE *out = live->panel.out;
	for (bool has_frame = false;;) {
		scoped(mem) char *saved = NULL;
		if (!wait_for_turn(live, &saved))
			return NULL;
		bool is_new = saved && read_frame(live, saved);
		has_frame |= is_new;
		if (has_frame && terminal_is_smart(out)) {
			panel_update(&live->panel, is_new);
		} else if (is_new) {
			draw(live, ROWS_OFF_TERMINAL, 0, out);
			fputc('\n', out);
			fflush(out);
		}
	}
}

struct error *live_run(struct session *session)
{
	bool is_attached = session->options->pid;
	struct live live = { .lock = PTHREAD_MUTEX_INITIALIZER, .ending = PTHREAD_COND_INITIALIZER };
	panel_open(&live.panel, is_attached ? stdout : stderr, !is_attached, draw, &live);
	session->on_save = on_save;
	session->save_context = &live;
	pthread_t thread;
	int errnum = thread_start(&thread, show, &live);
	if (errnum)
		return error_new("start a thread: %s", strerror(errnum));
	live.present = present_create(); // Nothing is read before the first save.
	struct error *error = session_run(session);
	pthread_mutex_lock(&live.lock);
	live.is_over = true;
	pthread_cond_signal(&live.ending);
	pthread_mutex_unlock(&live.lock);
	pthread_join(thread, NULL);
	panel_close(&live.panel);
	present_free(live.present);
	free(live.saved);
	return error;
}
