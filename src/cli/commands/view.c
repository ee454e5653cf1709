#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "profile/files.h"
#include "profile/output.h"
#include "profile/privacy.h"
#include "report/page/page.h"

extern const struct command view_command;

struct settings {
	const char *output;
	bool shows_secrets;
};

// run.tare, or a folder run.tare/, gives run.html.
static char *page_beside(const char *profile)
{
	size_t length = strlen(profile);
	while (length > 1 && profile[length - 1] == '/')
		length--;
	scoped(mem) char *path = estrndup(profile, length);
	return eformat("%.*s.html", (int)(length - (ends_with(path, ".tare") ? strlen(".tare") : 0)), path);
}

// A name that tare chose itself may only replace a page of its own.
static bool is_free_for_a_page(const char *path)
{
	char start[1024] = "";
	scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return errno == ENOENT;
	return read(fd, start, sizeof(start) - 1) > 0 && strstr(start, PAGE_SIGNATURE);
}

static struct error *write_page(struct profile *profile, const char *path, const char *page, size_t size)
{
	mode_t widest = profile_mode_for_source(profile, strcmp(path, "-") != 0 ? path : "/dev/stdout");
	if (strcmp(path, "-") != 0)
		return file_replace_within(path, widest, page, size);
	struct stat status;
	if (!fstat(STDOUT_FILENO, &status) && S_ISREG(status.st_mode))
		fchmod(STDOUT_FILENO, status.st_mode & widest);
	fwrite(page, 1, size, stdout);
	return finish_stream(stdout, "the page");
}

static struct error *write_beside_or_in_temp(const struct page_subject *subject, const char *page,
					     size_t size, char **path)
{
	*path = page_beside(subject->name);
	if (is_free_for_a_page(*path)) {
		scoped(error) struct error *unwritable = write_page(subject->profile, *path, page, size);
		if (!unwritable)
			return NULL;
	}
	free(*path);
	*path = eformat("%s/tare-XXXXXX.html", file_temporary_folder());
	scoped(fd) int fd = mkstemps(*path, strlen(".html"));
	return fd < 0 ? error_os(errno, "create %s", *path) : file_replace(*path, page, size);
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);
	return value && *value;
}

// Without a display xdg-open falls back on a text browser, which cannot show the page.
static struct error *open_in_browser(const char *path)
{
	char *browser = is_set("BROWSER") ? getenv("BROWSER") : NULL;
	if (!browser && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
		return error_new("there is no display here; copy the page to a machine with a browser");
	scoped(mem) char *absolute = realpath(path, NULL);
	char *words[] = { browser ? browser : "xdg-open", absolute, NULL };
	posix_spawn_file_actions_t streams;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&streams);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&streams, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	int failure = posix_spawnp(NULL, words[0], &streams, &attributes, words, environ);
	if (failure && browser) { // xdg-open also knows its lists and its %s.
		words[0] = "xdg-open";
		failure = posix_spawnp(NULL, words[0], &streams, &attributes, words, environ);
	}
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&streams);
	return failure ? error_os(failure, "open the page yourself: cannot run %s", words[0]) : NULL;
}

static struct error *show(const struct page_subject *subject, const char *page, size_t size)
{
	scoped(mem) char *path = NULL;
	TRY(write_beside_or_in_temp(subject, page, size, &path));
	print_noticef("wrote %s (%s)", path, format_size((double)size).text);
	fail_with(0, open_in_browser(path));
	return NULL;
}

static struct error *open_subject(const struct settings *settings, const char *path, struct profile **profile)
{
	if (settings->output && file_is_same(settings->output, path))
		return error_new("-o names the page to write, and %s is the profile", settings->output);
	TRY(profile_open(path, profile));
	return settings->shows_secrets ? NULL : profile_mask_secrets(*profile);
}

static struct error *deliver(const struct page_subject *subject, const struct page_subject *before,
			     const char *output)
{
	scoped(mem) char *page = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&page, &size);
	struct error *error = page_write(subject, before, memory);
	fclose(memory);
	TRY(error);
	return output ? write_page(subject->profile, output, page, size) : show(subject, page, size);
}

static struct error *view(char **arguments)
{
	struct settings settings = { 0 };
	TRY(command_parse(&view_command, arguments, &settings));
	bool compares = arguments[0] && arguments[1];
	if (compares && arguments[2])
		return error_new("view takes one profile, or two to compare; 'tare merge' joins several");
	const char *path = arguments[0] ? arguments[compares] : DEFAULT_PROFILE;
	scoped(profile) struct profile *profile = NULL, *earlier = NULL;
	if (compares)
		TRY(open_subject(&settings, arguments[0], &earlier));
	TRY(open_subject(&settings, path, &profile));
	return deliver(&(struct page_subject){ profile, path },
		       compares ? &(struct page_subject){ earlier, arguments[0] } : NULL, settings.output);
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, view(arguments));
}

const struct command view_command = {
	.name = "view",
	.position = 50,
	.operands = "[PROFILE | BEFORE AFTER]",
	.summary = "Show a profile, or the change between two, as one interactive page",
	.examples = "  tare view\n"
		    "  tare view run.tare -o run.html\n"
		    "  tare view profile.tare.old profile.tare\n",
	.flags =
		(const struct flag[]){
			{ "output", 'o', "PAGE", set_text, offsetof(struct settings, output),
			  "write this file, and do not open it" },
			{ "show-secrets", 0, NULL, set_true, offsetof(struct settings, shows_secrets),
			  SHOW_SECRETS_HELP },
			{ 0 },
		},
	.run = run,
};
