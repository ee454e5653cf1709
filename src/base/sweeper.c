#include "base/sweeper.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/vec.h"

// An entry, and a message to the sweeper, is one of these and then a path.
enum { FILE_ENTRY = 'f', FOLDER_ENTRY = 'd', FORGET = '-' };

static strings_t entries; // The sweeper keeps its copy up to date.
static pid_t sweeper;
static int messages = -1;

static char **find_entry(const char *path)
{
	vec_each (entry, &entries)
		if (!strcmp(*entry + 1, path))
			return entry;
	return NULL;
}

static void apply(const char *message)
{
	char **entry = find_entry(message + 1);
	if (entry) {
		free(*entry);
		vec_swap_remove(&entries, entry - entries.items);
	}
	if (message[0] != FORGET)
		vec_push(&entries, estrdup(message));
}

static int remove_visited(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	remove(path);
	return 0;
}

static void remove_entry(const char *entry)
{
	if (entry[0] == FOLDER_ENTRY)
		nftw(entry + 1, remove_visited, 4, FTW_DEPTH | FTW_PHYS);
	else
		unlink(entry + 1);
}

static _Noreturn void sweep_when_closed(int from_tare)
{
	setsid();
	prctl(PR_SET_NAME, "file-sweeper"); // `killall tare` means tare alone.
	// It keeps standard error, so that whoever reads that to its end finds the files gone.
	dup2(from_tare, STDIN_FILENO);
	close(STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	char message[1 + PATH_MAX + 1];
	for (ssize_t size; entries.count && (size = read(STDIN_FILENO, message, sizeof(message) - 1)) > 0;) {
		message[size] = '\0';
		apply(message);
	}
	vec_each (entry, &entries)
		remove_entry(*entry);
	_exit(0);
}

// If it cannot start, the files still go at an orderly end.
static void start_sweeper(void)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	sweeper = fork();
	if (sweeper == 0) {
		close(ends[1]);
		sweep_when_closed(ends[0]);
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	close(ends[0]);
	messages = ends[1];
}

static void stop_sweeper(void)
{
	close(take_fd(&messages));
	if (sweeper > 0)
		waitpid(sweeper, NULL, 0);
	vec_free(&entries);
}

static void tell(char kind, const char *path)
{
	scoped(mem) char *message = eformat("%c%s", kind, path);
	apply(message);
	if (messages >= 0)
		send(messages, message, strlen(message), MSG_NOSIGNAL);
	if (messages < 0 && entries.count)
		start_sweeper();
	else if (messages >= 0 && !entries.count)
		stop_sweeper();
}

struct error *sweeper_make_folder(char **path)
{
	scoped(mem) char *folder = eformat("%s/tare-XXXXXX", file_temporary_folder());
	if (!mkdtemp(folder))
		return error_os(errno, "create a folder in %s", file_temporary_folder());
	tell(FOLDER_ENTRY, folder);
	*path = take(folder);
	return NULL;
}

void sweeper_add_file(const char *path)
{
	tell(FILE_ENTRY, path);
}

void sweeper_remove(const char *path)
{
	char **entry = find_entry(path);
	if (!entry)
		return;
	remove_entry(*entry);
	tell(FORGET, path);
}
