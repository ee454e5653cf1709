#include "collect/counters/pmu.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

// The first line of one of the unit's files, or NULL. The caller frees it.
static char *read_property(const char *unit, const char *folder, const char *name)
{
	scoped(mem) char *path = eformat("/sys/bus/event_source/devices/%s/%s/%s", unit, folder, name);
	char *text = NULL;
	error_free(file_read(path, 4096, &text, NULL));
	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

bool pmu_place_field(const char *format, uint64_t value, struct perf_event_attr *attr)
{
	__u64 *field = starts_with(format, "config:")    ? &attr->config
		       : starts_with(format, "config1:") ? &attr->config1
		       : starts_with(format, "config2:") ? &attr->config2
							 : NULL;
	for (char *at = strchr(format, ':'); field && (*at == ':' || *at == ',');) {
		unsigned long low = strtoul(at + 1, &at, 10),
			      high = *at == '-' ? strtoul(at + 1, &at, 10) : low;
		for (unsigned long bit = low; bit <= high && bit < 64; bit++, value >>= 1)
			*field |= (value & 1) << bit;
	}
	return field && !value;
}

static struct error *apply_terms(const char *unit, char *terms, struct perf_event_attr *attr);

static struct error *apply_term(const char *unit, char *term, struct perf_event_attr *attr)
{
	const char *key = strsep(&term, "=");
	scoped(mem) char *meaning = term ? NULL : read_property(unit, "events", key);
	if (meaning)
		return apply_terms(unit, meaning, attr);
	scoped(mem) char *format =
		starts_with(key, "config") ? eformat("%s:0-63", key) : read_property(unit, "format", key);
	if (!format)
		return error_new("%s has no event or field '%s'", unit, key);
	char *end = "";
	uint64_t value = term ? strtoull(term, &end, 0) : 1;
	if (*end || end == term || !pmu_place_field(format, value, attr))
		return error_new("'%s' does not fit the field %s", term ? term : "1", key);
	return NULL;
}

static struct error *apply_terms(const char *unit, char *terms, struct perf_event_attr *attr)
{
	for (char *term; (term = strsep(&terms, ","));)
		TRY(apply_term(unit, term, attr));
	return NULL;
}

struct error *pmu_find_event(const char *name, struct event *event)
{
	scoped(mem) char *copy = estrdup(name);
	char *rest = copy, *unit = strsep(&rest, "/"), *terms = strsep(&rest, "/");
	if (!rest || *rest || !*unit || !*terms)
		return error_new("write it as UNIT/FIELD=VALUE,.../");
	scoped(mem) char *type = read_property(unit, ".", "type");
	*event = (struct event){ .unavailable = type ? NULL : "this machine has no such monitoring unit" };
	if (!type)
		return NULL;
	event->attr.type = strtoul(type, NULL, 10);
	return apply_terms(unit, terms, &event->attr);
}
