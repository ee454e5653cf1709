#include "target/device/names.h"

#include <string.h>

#include "target/device/channel.h"
#include "target/device/table.h"

enum { MOST_LABELS = 4096 };

static struct table ids; // by the text's hash
static _Atomic uint32_t names, labels;

static void forget_names(void)
{
	table_abandon(&ids);
	labels = 0; // Ids go on counting, so that one from before the fork cannot come to mean another name.
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, forget_names);
}

static uint32_t intern(const char *text, bool is_label)
{
	uint64_t key = hash_memory(0, text, strlen(text));
	uint32_t id = table_get(&ids, key);
	if (id || names >= MOST_NAMES || (is_label && labels >= MOST_LABELS))
		return id;
	labels += is_label;
	// Racing threads may define a text twice. Each id is sent before any thread can find it.
	struct record_header record = { .type = RECORD_NAME, .id = ++names };
	if (!channel_send_text(&record, sizeof(record), text))
		return 0;
	table_set(&ids, key, record.id);
	return record.id;
}

uint32_t name_id(const char *text)
{
	return intern(text, false);
}

uint32_t label_id(const char *text)
{
	return intern(text, true);
}
