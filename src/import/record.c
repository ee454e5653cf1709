#include "import/record.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

#define BLANKS " \t\n"
// Beyond this a double cannot count exactly, and no timer or size is so large.
#define LARGEST_NUMBER 0x1p53

enum { LONGEST_NAME = 1024, LONGEST_VALUE = 4096 };

static const struct spelling {
	const char *text;
	enum key key;
} spellings[] = {
	{ "TOTAL_TASK_GRAPH_TIME", KEY_TOTAL_TIME },
	{ "TOTAL_TASK_SCHEDULE_TIME", KEY_TOTAL_TIME },
	{ "TOTAL_KERNEL_TIME", KEY_KERNEL_TIME },
	{ "COPY_IN_TIME", KEY_IN_TIME },
	{ "COPY_OUT_TIME", KEY_OUT_TIME },
	{ "COPY_OUT_TIME_SYNC", KEY_LATE_OUT_TIME },
	{ "COPY_OUT_SIZE_BYTES_SYNC", KEY_LATE_OUT_BYTES },
	{ "TOTAL_DISPATCH_KERNEL_TIME", KEY_KERNEL_DISPATCH },
	{ "DISPATCH_TIME", KEY_KERNEL_DISPATCH }, // of transfers too, before the two were split
	{ "TOTAL_DISPATCH_DATA_TRANSFERS_TIME", KEY_TRANSFER_DISPATCH },
	{ "ALLOCATION_BYTES", KEY_ALLOCATED_BYTES },
	{ "TOTAL_BYTE_CODE_GENERATION", KEY_BYTECODE_TIME },
	{ "TOTAL_GRAAL_COMPILE_TIME", KEY_GRAAL_TIME },
	{ "TOTAL_CODE_GENERATION_TIME", KEY_CODEGEN_TIME },
	{ "TOTAL_DRIVER_COMPILE_TIME", KEY_DRIVER_TIME },
	{ "TOTAL_COPY_IN_SIZE_BYTES", KEY_IN_BYTES },
	{ "TOTAL_COPY_OUT_SIZE_BYTES", KEY_OUT_BYTES },
	{ "TASK_COPY_IN_SIZE_BYTES", KEY_OLD_IN_BYTES },
	{ "TASK_COPY_OUT_SIZE_BYTES", KEY_OLD_OUT_BYTES },
	{ "TASK_KERNEL_TIME", KEY_TASK_KERNEL_TIME },
	{ "TASK_COMPILE_GRAAL_TIME", KEY_TASK_GRAAL_TIME },
	{ "TASK_CODE_GENERATION_TIME", KEY_TASK_CODEGEN_TIME },
	{ "TASK_COMPILE_DRIVER_TIME", KEY_TASK_DRIVER_TIME },
	{ "POWER_USAGE_mW", KEY_POWER },
	{ "SYSTEM_POWER_CONSUMPTION_W", KEY_SYSTEM_POWER },
	{ "SYSTEM_VOLTAGE_V", KEY_SYSTEM_VOLTAGE },
	{ "BACKEND", KEY_BACKEND },
	{ "METHOD", KEY_METHOD },
	{ "DEVICE", KEY_DEVICE },
};

// The value of the \uXXXX at `text`, or 0.
static uint32_t escaped_unit(const char *text)
{
	if (text[0] != '\\' || text[1] != 'u' || strspn(text + 2, "0123456789abcdefABCDEF") < 4)
		return 0;
	return strtoul((char[]){ text[2], text[3], text[4], text[5], '\0' }, NULL, 16);
}

char *slice_text(struct slice slice)
{
	char *text = estrndup(slice.start ? slice.start : "", slice.length), *out = text;
	for (const char *in = text; *in;) {
		uint32_t unit = escaped_unit(in), low = unit >> 10 == 0x36 ? escaped_unit(in + 6) : 0;
		bool is_pair = low >> 10 == 0x37;
		if (unit) {
			in += is_pair ? 12 : 6;
			out += utf8_encode(is_pair ? 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff) : unit,
					   out);
		} else {
			in += in[0] == '\\' && in[1] && strchr("\"\\/", in[1]);
			*out++ = *in++;
		}
	}
	*out = '\0';
	return text;
}

static enum key find_key(struct slice name)
{
	for (const struct spelling *spelling = spellings; spelling < spellings + COUNT_OF(spellings);
	     spelling++)
		if (!strncmp(spelling->text, name.start, name.length) && !spelling->text[name.length])
			return spelling->key;
	return KEYS;
}

// At a quote. Reads "name": and gives what follows it; NULL if this is not one. The name may hold quotes.
static const char *parse_name(const char *text, struct slice *name)
{
	for (const char *end = text + 1; *end && *end != '\n' && end - text < LONGEST_NAME; end++) {
		if (*end != '"')
			continue;
		const char *after = end + 1 + strspn(end + 1, " \t");
		if (*after == ',' || *after == '}')
			break;
		if (*after == ':') {
			*name = (struct slice){ text + 1, (int)(end - text - 1) };
			return after + 1 + strspn(after + 1, BLANKS);
		}
	}
	return NULL;
}

// Gives what follows the value; NULL if it is cut off. A quote ends it only where a value can end.
static const char *parse_value(const char *text, struct slice *value)
{
	if (*text != '"') {
		*value = (struct slice){ text, (int)strcspn(text, ",}" BLANKS) };
		return text + value->length;
	}
	for (const char *end = text + 1; *(end += strcspn(end, "\"\n")) == '"' && end - text < LONGEST_VALUE;
	     end++) {
		const char *after = end + 1 + strspn(end + 1, " \t");
		if (strchr(",}\n/#", *after)) {
			*value = (struct slice){ text + 1, (int)(end - text - 1) };
			return after;
		}
	}
	return NULL;
}

static double parse_number(struct slice value, bool may_have_fraction)
{
	char *end = NULL;
	size_t digits = strspn(value.start, may_have_fraction ? "0123456789." : "0123456789");
	double number = value.length && digits == (size_t)value.length ? strtod(value.start, &end) : NAN;
	return end == value.start + value.length && number < LARGEST_NUMBER ? number : NAN;
}

// False if a time or a size is no number.
static bool set_value(struct section *section, enum key key, struct slice value)
{
	if (key == KEYS)
		return true;
	// A program's own JSON may well have a METHOD or a DEVICE.
	section->has_keys |= key < KEY_BACKEND;
	section->has_graph_keys |= key < KEY_IN_BYTES;
	section->has_task_keys |= key >= KEY_TASK_KERNEL_TIME;
	if (key >= KEY_BACKEND) {
		section->texts[key - KEY_BACKEND] = value;
		return true;
	}
	section->numbers[key] = parse_number(value, key >= KEY_POWER);
	bool absent = value.length == 3 && !strncasecmp(value.start, "n/a", 3);
	return key >= KEY_POWER || absent || !isnan(section->numbers[key]);
}

static void start_section(struct section *section, struct slice name)
{
	*section = (struct section){ .name = name };
	for (enum key key = 0; key < KEYS; key++)
		section->numbers[key] = NAN;
}

// To the next quote or brace that is not in a comment.
static const char *skip_filler(const char *text)
{
	for (;;) {
		text += strcspn(text, "\"{}/");
		if (*text != '/')
			return text;
		text += text[1] == '/' ? strcspn(text, "\n") : 1;
	}
}

static enum parse_result parse_section(const char **text, struct section *section,
				       struct profiler_record *record);

static enum parse_result parse_task(const char **text, struct slice name, struct profiler_record *record)
{
	struct section task;
	start_section(&task, name);
	enum parse_result result = parse_section(text, &task, NULL);
	if (task.has_keys || task.has_task_keys)
		vec_push(&record->tasks, task);
	record->graph.has_keys |= task.has_keys;
	// What looks like a task with a graph's keys is the next record, after one that was cut off.
	return task.has_graph_keys && !task.has_task_keys ? RECORD_CUT : result;
}

// From just inside the opening brace to as far as it gets. `record` is NULL in a task.
static enum parse_result parse_section(const char **text, struct section *section,
				       struct profiler_record *record)
{
	while (*(*text = skip_filler(*text)) && **text != '{') {
		if (**text == '}') {
			++*text;
			return RECORD_WHOLE;
		}
		struct slice name, value;
		const char *at = parse_name(*text, &name);
		if (at && *at == '{') {
			*text = at + 1;
			enum parse_result result = record ? parse_task(text, name, record) : RECORD_CUT;
			if (result != RECORD_WHOLE)
				return result;
			continue;
		}
		if (!at || !(at = parse_value(at, &value)))
			break;
		*text = at;
		if (!set_value(section, find_key(name), value))
			return *at ? RECORD_BAD_NUMBER : RECORD_CUT;
	}
	return RECORD_CUT;
}

// The nearest quote before the name's end, so that a stray one earlier on the line does no harm.
const char *record_find(const char *text)
{
	for (const char *brace = text; (brace = strchr(brace, '{')); brace++) {
		const char *at = brace;
		while (at > text && strchr(BLANKS, at[-1]))
			at--;
		if (at == text || *--at != ':')
			continue;
		while (at > text && at[-1] == ' ')
			at--;
		if (at == text || *--at != '"')
			continue;
		while (at > text && brace - at < LONGEST_NAME && *--at != '\n')
			if (*at == '"' && (at == text || strchr("{,:]>" BLANKS, at[-1])))
				return at;
	}
	return NULL;
}

enum parse_result record_parse(const char **text, struct profiler_record *record)
{
	struct slice name;
	const char *at = parse_name(*text, &name);
	if (!at || *at++ != '{')
		return RECORD_FOREIGN;
	record->tasks.count = 0;
	start_section(&record->graph, name);
	enum parse_result result = parse_section(&at, &record->graph, record);
	*text = at;
	if (!record->graph.has_keys)
		return RECORD_FOREIGN;
	// A task without its graph: the beginning is missing.
	if (result == RECORD_WHOLE && record->graph.has_task_keys && !record->graph.has_graph_keys)
		return RECORD_CUT;
	return result;
}
