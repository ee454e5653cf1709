#include "import/tornado.h"

#include <string.h>
#include <sys/stat.h>

#include "advice/store.h"
#include "base/file.h"
#include "base/text.h"
#include "import/log.h"
#include "profile/names.h"

#define LARGEST_LOG ((size_t)8 << 30)

struct import {
	struct profile *profile;
	int64_t run;
	void (*warn)(const char *message);
	struct graphs graphs;
	struct objects objects;
};

static void drop_import(struct import *import)
{
	drop_graphs(&import->graphs);
	drop_objects(&import->objects);
}

static void warn_of(struct import *import, const char *message)
{
	if (profile_add_notice(import->profile, import->run, message))
		import->warn(message);
}

// A program's output may hold NULs, and so may the end of a file whose machine went down.
static struct error *read_despite_nuls(const char *path, char **text)
{
	size_t size = 0;
	TRY(file_read(path, LARGEST_LOG, text, &size));
	char *out = *text;
	for (const char *in = *text; in < *text + size; in++)
		if (*in && *in != '\r')
			*out++ = *in;
	*out = '\0';
	return NULL;
}

static struct error *read_log(const char *path, char **text)
{
	struct stat status;
	scoped(error) struct error *error = file_read_text(path, LARGEST_LOG, text);
	if (error && !error_errno(error) && !stat(path, &status) && S_ISREG(status.st_mode))
		return read_despite_nuls(path, text);
	return take(error);
}

// Takes out terminal colours, and makes no-break spaces, as from a web page, plain.
static void clean(char *text)
{
	char *out = text;
	for (const char *in = text; *in;) {
		if (in[0] == '\033' && in[1] == '[') {
			in += 2 + strspn(in + 2, "0123456789;");
			in += *in == 'm' || *in == 'K';
		} else if (in[0] == '\xc2' && in[1] == '\xa0') {
			*out++ = ' ';
			in += 2;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
}

static size_t line_of(const char *text, const char *place)
{
	size_t line = 1;
	for (; (text = memchr(text, '\n', place - text)); text++)
		line++;
	return line;
}

static struct error *explain_no_records(const char *path, const char *text)
{
	static const struct {
		const char *magic, *kind;
	} kinds[] = {
		{ "\x1f\x8b", "compressed with gzip; unpack it first" },
		{ "PK\x03\x04", "a zip archive; unpack it first" },
		{ "\xfd"
		  "7zXZ",
		  "compressed with xz; unpack it first" },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first" },
		{ "SQLite format 3", "a database, not a log; 'tare merge' joins profiles" },
		{ "\x7f"
		  "ELF",
		  "a program, not a log; 'tare record' runs one" },
	};
	if (!text[strspn(text, " \t\n")])
		return error_new("%s is empty", path);
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (starts_with(text, kinds[i].magic))
			return error_new("%s is %s", path, kinds[i].kind);
	if (strstr(text, "TASK_KERNEL_TIME"))
		return error_new(
			"%s names TornadoVM's timers, but not in the profiler's form, \"KEY\": \"value\"; "
			"import the log as TornadoVM wrote it",
			path);
	return error_new("%s holds no TornadoVM profiler records or bytecodes; run tornado with "
			 "--enableProfiler console, --dumpProfiler FILE or --printBytecodes",
			 path);
}

static struct error *import_file(struct import *import, const char *path)
{
	scoped(mem) char *text = NULL;
	TRY(read_log(path, &text));
	clean(text);
	struct log_reading readings[] = { read_profiler_log(text, &import->graphs),
					  read_bytecode_log(text, &import->graphs, &import->objects) };
	bool any = readings[0].records || readings[1].records;
	for (const struct log_reading *reading = readings; reading < readings + COUNT_OF(readings);
	     reading++) {
		if (!reading->first_fault)
			continue;
		size_t line = line_of(text, reading->first_fault);
		if (!any)
			return error_new("%s has no whole record: the one at line %zu %s", path, line,
					 reading->fault);
		scoped(mem) char *message =
			eformat("%s: the record at line %zu %s; only what is whole was imported", path, line,
				reading->fault);
		warn_of(import, message);
	}
	return any ? NULL : explain_no_records(path, text);
}

struct error *tornado_import(struct profile *profile, int64_t run, char *const *paths,
			     void (*warn)(const char *message))
{
	scoped(import) struct import import = { profile, run, warn, .objects.advisor = advisor_create() };
	for (char *const *path = paths; *path; path++)
		TRY(import_file(&import, *path));
	graphs_write(&import.graphs, profile, run);
	if (!objects_write(&import.objects, profile, run))
		warn_of(&import, "the buffers view lists only the first allocations; there were too many");
	scoped(findings) findings_t findings = { 0 };
	graphs_advise(&import.graphs, &findings);
	advisor_conclude(import.objects.advisor, &findings);
	findings_store(&findings, profile, run);
	profile_write(profile, "UPDATE run SET complete = 1 WHERE id = ?", run);
	return NULL;
}
