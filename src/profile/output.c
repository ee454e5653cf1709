#include "profile/output.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/memory.h"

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

struct error *output_init(struct output *output, const char *pattern, pid_t pid)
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
	*output = (struct output){ .path = take(path) };
	return NULL;
}

static bool is_special(const char *path)
{
	struct stat status;
	return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static struct error *save(struct output *output, struct profile *profile)
{
	struct stat status;
	if (!output->saved && !stat(output->path, &status) && S_ISREG(status.st_mode)) {
		scoped(mem) char *old = eformat("%s.old", output->path);
		scoped(mem) char *real = realpath(output->path, NULL);
		// With a second name, the previous profile stays in place until its successor is whole.
		unlink(old);
		if (!real || link(real, old))
			rename(output->path, old);
	}
	TRY(profile_save(profile, output->path));
	output->saved = true;
	return NULL;
}

struct error *output_update(struct output *output, struct profile *profile)
{
	return is_special(output->path) ? NULL : save(output, profile);
}

struct error *output_finish(struct output *output, struct profile *profile)
{
	scoped(error) struct error *failure = save(output, profile);
	if (!failure || !error_errno(failure))
		return take(failure);
	const char *temporary = getenv("TMPDIR");
	scoped(mem) char *folder = eformat("%s/tare-XXXXXX", temporary && *temporary ? temporary : "/tmp");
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
}
