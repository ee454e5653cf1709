// How a command ends: its messages and its exit status.
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/command.h"
#include "launch/child.h"
#include "profile/profile.h"

void print_notice(const char *message)
{
	scoped(mem) char *printable = text_printable(message);
	fprintf(stderr, "tare: %s\n", printable);
}

void print_noticef(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	scoped(mem) char *message = evformat(format, arguments);
	va_end(arguments);
	print_notice(message);
}

int fail_with(int status, struct error *error)
{
	if (!error)
		return 0;
	print_notice(error_message(error));
	error_free(error);
	return status;
}

int fail_with_lines(int status, struct error *error)
{
	if (!error)
		return 0;
	scoped(mem) char *lines = estrdup(error_message(error));
	error_free(error);
	char *rest = lines;
	print_notice(strsep(&rest, "\n"));
	while (rest) {
		scoped(mem) char *line = text_printable(strsep(&rest, "\n"));
		fprintf(stderr, "  %s\n", line);
	}
	return status;
}

int fail_to_start(struct error *error)
{
	switch (error ? error_errno(error) : 0) {
	case ENOENT:
	case ENOTDIR:
		return fail_with(EXIT_NOT_FOUND, error);
	case EACCES:
	case EPERM:
	case EISDIR:
	case ENOEXEC:
	case ELOOP:
	case ETXTBSY:
		return fail_with(EXIT_CANNOT_RUN, error);
	default:
		return fail_with(EXIT_TARE_FAILED, error);
	}
}

int end_as_program_did(int wait_status)
{
	if (WIFSIGNALED(wait_status)) {
		fflush(NULL);
		prctl(PR_SET_DUMPABLE, 0); // The core file that matters is the program's.
		sigset_t fatal;
		sigemptyset(&fatal);
		sigaddset(&fatal, WTERMSIG(wait_status));
		signal(WTERMSIG(wait_status), SIG_DFL);
		sigprocmask(SIG_UNBLOCK, &fatal, NULL);
		raise(WTERMSIG(wait_status));
	}
	return shell_status(wait_status);
}

struct error *finish_stream(FILE *out, const char *name)
{
	bool failed = fflush(out) || ferror(out);
	int errnum = errno;
	if (out != stdout && fclose(out) && !failed)
		return error_os(errno, "write %s", name);
	// Whoever closed the pipe has seen enough.
	return failed && errnum != EPIPE ? error_os(errnum, "write %s", name) : NULL;
}

void warn_of_perturbed(struct profile *profile, const char *path)
{
	scoped(query) sqlite3_stmt *row = NULL;
	scoped(error) struct error *error =
		profile_query(profile, "SELECT group_concat(name, ', ') FROM _perturbed", &row);
	if (error || !profile_next_row(profile, row, &error) || !sqlite3_column_text(row, 0))
		return;
	scoped(mem) char *message = eformat("%s: perturbed by the recording: %s", path,
					    (const char *)sqlite3_column_text(row, 0));
	print_notice(message);
}
