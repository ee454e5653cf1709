#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/files.h"
#include "profile/folder.h"
#include "profile/profile_file.h"

// 0 if there is no file. Unlike its identity, this stays when the file gets a second name or another mode.
static uint64_t version_at(const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	const uint64_t facts[] = { status.st_ino, status.st_size, status.st_mtim.tv_sec,
				   status.st_mtim.tv_nsec };
	return hash_bytes(facts, sizeof(facts));
}

// `*at` is just past a percent sign, and moves past what belongs to it.
static struct error *expand_field(const char **at, pid_t pid, FILE *out)
{
	char kind = *(*at)++;
	const char *close = kind == 'q' && **at == '{' ? strchr(*at, '}') : NULL;
	struct utsname system;
	if (kind == '%') {
		fputc('%', out);
	} else if (kind == 'p') {
		fprintf(out, "%d", pid);
	} else if (kind == 'h' && !uname(&system)) {
		fputs(system.nodename, out);
	} else if (close) {
		scoped(mem) char *name = estrndup(*at + 1, close - *at - 1);
		const char *value = getenv(name);
		if (!value)
			return error_new("the variable %s is not set", name);
		fputs(value, out);
		*at = close + 1;
	} else {
		return error_new("after %% comes p, h, q{VARIABLE} or another %%");
	}
	return NULL;
}

// After a slip such as `-o ./app`, a second run would not even leave it as FILE.old.
static struct error *spare_foreign_file(const char *path)
{
	struct stat status;
	if (ends_with(path, ".tare") || stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	// Another rank may have put the job's folder in its place by now.
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 ? errno == ENOENT : fstat(fd, &status) || !S_ISREG(status.st_mode) || profile_is_in(fd))
		return NULL;
	if (!status.st_size)
		return NULL;
	return error_new(
		"-o %s would replace a file that is not a profile; choose another name, or remove it", path);
}

struct error *output_init_file(struct output *output, const char *pattern, pid_t pid)
{
	pattern = pattern ? pattern : DEFAULT_PROFILE;
	scoped(mem) char *path = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&path, &length);
	struct error *error = NULL;
	for (const char *at = pattern; !error && *at;) {
		if (*at++ == '%')
			error = expand_field(&at, pid, out);
		else
			fputc(at[-1], out);
	}
	fclose(out);
	TRY(error_wrap(error, "-o %s", pattern));
	if (!length)
		return error_new("-o needs a file name");
	TRY(spare_foreign_file(path));
	*output = (struct output){ .version = version_at(path) };
	output->path = take(path);
	return NULL;
}

bool output_is_special(const struct output *output)
{
	struct stat status;
	return !stat(output->path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

struct error *output_init(struct output *output, const char *pattern, pid_t pid)
{
	TRY(output_init_file(output, pattern, pid));
	output->rank = rank_of_self();
	output->is_later_rank = output->rank.number > 0;
	if (!rank_has_siblings(&output->rank) || output_is_special(output))
		return NULL;
	output->folder = take(output->path);
	for (size_t length = strlen(output->folder); length > 1 && output->folder[--length] == '/';)
		output->folder[length] = '\0';
	TRY(spare_foreign_file(output->folder));
	scoped(mem) char *name = folder_file_name(&output->rank);
	output->path = eformat("%s/%s", output->folder, name);
	return NULL;
}

static void keep_previous(const char *path)
{
	struct stat status;
	if (stat(path, &status) || !(S_ISREG(status.st_mode) || folder_is_profile(path)))
		return;
	scoped(mem) char *old = eformat("%s.old", path);
	scoped(mem) char *real = realpath(path, NULL);
	unlink(old);
	folder_remove(old);
	// With a second name, the previous profile stays in place until its successor is whole.
	if (!real || link(real, old))
		rename(path, old);
	// SQLite would apply a client's log of changes to the successor.
	scoped(mem) char *log = eformat("%s-wal", path);
	scoped(mem) char *old_log = eformat("%s-wal", old);
	unlink(old_log);
	rename(log, old_log);
}

// All ranks do this at once. A late one cannot move the new folder away: it would not replace a file.
static struct error *prepare_folder(const struct output *output)
{
	struct stat status;
	scoped(mem) char *old = eformat("%s.old", output->folder);
	if (!stat(output->folder, &status) && S_ISREG(status.st_mode)) {
		folder_remove(old);
		rename(output->folder, old);
	}
	if (mkdir(output->folder, 0777) && errno != EEXIST)
		return error_os(errno, "create the folder %s", output->folder);
	if (output->rank.number == 0 && output->rank.array_task < 0)
		folder_retire(output->folder, &output->rank, old);
	return NULL;
}

// Keeps this machine's other runs from saving under the name until the result is closed. The file comes and
// goes, so the lock is on a byte of its folder, which takes only shared ones: a run that finds company tries
// again.
static int lock_name(const char *path)
{
	enum { MOST_TRIES = 200, LONGEST_PAUSE_US = 20000 };
	scoped(mem) char *folder = estrdup(path);
	int fd = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct flock byte = { .l_start = (off_t)(hash_text(base_name(path)) >> 2), .l_len = 1 };
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		struct flock other = byte;
		other.l_type = F_WRLCK;
		byte.l_type = F_RDLCK;
		if (fcntl(fd, F_OFD_SETLK, &byte) || fcntl(fd, F_OFD_GETLK, &other) ||
		    other.l_type == F_UNLCK)
			break;
		byte.l_type = F_UNLCK;
		fcntl(fd, F_OFD_SETLK, &byte);
		usleep(hash_bytes((int[]){ getpid(), tries }, sizeof(int[2])) % LONGEST_PAUSE_US);
	}
	return fd;
}

static void give_way(struct output *output)
{
	const char *wanted = output->contested = output->contested ?: take(output->path);
	int stem = (int)(strlen(wanted) - (ends_with(wanted, ".tare") ? strlen(".tare") : 0));
	int number = 2;
	do {
		free(output->path);
		output->path = eformat("%.*s-%d%s", stem, wanted, number++, wanted + stem);
	} while (!access(output->path, F_OK));
	output->saved = true; // There is nothing to keep.
}

static struct error *save(struct output *output, struct profile *profile)
{
	if (output_is_special(output))
		return profile_save(profile, output->path);
	__attribute__((unused)) scoped(fd) int lock = lock_name(output->contested ?: output->path);
	uint64_t version = version_at(output->path);
	if (!output->folder && version && version != output->version)
		give_way(output);
	if (!output->saved) {
		TRY(output->folder ? prepare_folder(output) : NULL);
		keep_previous(output->path);
	}
	struct error *error = profile_save(profile, output->path);
	LOG("profile", "saving %s: %s", output->path, error ? error_message(error) : "done");
	output->saved |= !error;
	output->version = version_at(output->path);
	return error;
}

struct error *output_adopt(struct output *output, const char *finished)
{
	keep_previous(output->path);
	scoped(mem) char *real = realpath(output->path, NULL);
	return rename(finished, real ?: output->path) ? error_os(errno, "write %s", output->path) : NULL;
}

struct error *output_update(struct output *output, struct profile *profile)
{
	return output_is_special(output) ? NULL : save(output, profile);
}

struct error *output_finish(struct output *output, struct profile *profile)
{
	scoped(error) struct error *failure = save(output, profile);
	if (!failure || !error_errno(failure))
		return take(failure);
	scoped(mem) char *folder = eformat("%s/tare-XXXXXX", file_temporary_folder());
	if (!mkdtemp(folder))
		return take(failure);
	scoped(mem) char *rescue = eformat("%s/" DEFAULT_PROFILE, folder);
	scoped(error) struct error *second_failure = profile_save(profile, rescue);
	if (second_failure) {
		rmdir(folder);
		return take(failure);
	}
	return error_new("%s; the profile is in %s instead", error_message(failure), rescue);
}

void drop_output(struct output *output)
{
	free(take(output->path));
	free(take(output->folder));
	free(take(output->contested));
}
