// NVTX ranges as named regions. NVTX is headers only, and loads this library by itself, with or without a
// GPU.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/utf8.h"
#include "target/device/channel.h"
#include "target/device/names.h"
#include "target/device/table.h"

// What a push or a pop returns when no tool is there, so that the program sees no difference.
enum { NOT_TRACKED = -2 };
enum { LONGEST_LABEL = 512, DEEPEST_NESTING = 256, COST_STRIDE = 17 };

// The handles of domains and registered strings are their texts, which stay valid across a fork.
typedef const char *handle;

struct range {
	handle domain;
	uint64_t start;
	uint32_t label;
};

static _Thread_local struct {
	struct range ranges[DEEPEST_NESTING];
	unsigned count, too_deep;
} pushed;

static struct table handles;        // by the hash of their text
static struct table starts, labels; // of started ranges, by id
static _Atomic uint64_t range_count;

static const char *narrow(const wchar_t *wide, char text[static LONGEST_LABEL])
{
	char *out = text;
	for (; wide && *wide && out + 4 < text + LONGEST_LABEL; wide++)
		out += utf8_encode(*wide, out);
	*out = '\0';
	return text;
}

#define NARROW(wide) narrow(wide, (char[LONGEST_LABEL]){ 0 })

static const char *message_of(const nvtxEventAttributes_t *attributes, char text[static LONGEST_LABEL])
{
	if (!attributes || attributes->messageType == NVTX_MESSAGE_UNKNOWN)
		return NULL;
	if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE)
		return narrow(attributes->message.unicode, text);
	return attributes->messageType <= NVTX_MESSAGE_TYPE_REGISTERED ? attributes->message.ascii : NULL;
}

static struct range open_range(handle domain, const char *message)
{
	KEEP_ERRNO;
	char text[LONGEST_LABEL];
	message = message ? message : "(unnamed)";
	if (domain)
		snprintf(text, sizeof(text), "%s:%s", domain, message);
	uint32_t label = label_id(domain ? text : message);
	return (struct range){ domain, now_ns(), label };
}

static void close_range(struct range range)
{
	uint64_t end = now_ns();
	uint32_t number = channel_send_command(&(struct command_record){ .kind = COMMAND_REGION,
									 .tid = thread_id(),
									 .name = range.label,
									 .start = range.start,
									 .end = end });
	// Opening a range costs about as much as closing it.
	if (number % COST_STRIDE == 0)
		channel_charge(2 * COST_STRIDE * (now_ns() - end));
}

static int push(handle domain, const char *message)
{
	if (pushed.count < DEEPEST_NESTING)
		pushed.ranges[pushed.count++] = open_range(domain, message);
	else
		pushed.too_deep++;
	return NOT_TRACKED;
}

// Each domain has a stack of its own.
static int pop_in_domain(handle domain)
{
	if (pushed.too_deep) {
		pushed.too_deep--;
		channel_count_lost(1);
		return NOT_TRACKED;
	}
	for (unsigned i = pushed.count; i--;) {
		if (pushed.ranges[i].domain == domain) {
			close_range(pushed.ranges[i]);
			memmove(&pushed.ranges[i], &pushed.ranges[i + 1],
				(--pushed.count - i) * sizeof(struct range));
			break;
		}
	}
	return NOT_TRACKED;
}

static nvtxRangeId_t start(handle domain, const char *message)
{
	KEEP_ERRNO;
	struct range range = open_range(domain, message);
	uint64_t id = ++range_count;
	table_set(&labels, id, range.label);
	table_set(&starts, id, range.start);
	return id;
}

static void end(nvtxRangeId_t id)
{
	struct range range = { .start = table_get(&starts, id), .label = table_get(&labels, id) };
	if (!range.start)
		return;
	table_set(&starts, id, 0);
	table_set(&labels, id, 0);
	close_range(range);
}

static handle make_handle(const char *text)
{
	KEEP_ERRNO;
	uint64_t key = text ? hash_memory(0, text, strlen(text)) : 0;
	handle made = (handle)table_get(&handles, key);
	if (!made && text && (made = strdup(text)))
		table_set(&handles, key, (uintptr_t)made);
	return made;
}

static int push_in_domain(handle domain, const nvtxEventAttributes_t *attributes)
{
	char text[LONGEST_LABEL];
	return push(domain, message_of(attributes, text));
}

static nvtxRangeId_t start_in_domain(handle domain, const nvtxEventAttributes_t *attributes)
{
	char text[LONGEST_LABEL];
	return start(domain, message_of(attributes, text));
}

// The other spellings of the same calls.
// clang-format off
static int push_ex(const nvtxEventAttributes_t *attributes) { return push_in_domain(NULL, attributes); }
static int push_ascii(const char *message) { return push(NULL, message); }
static int push_wide(const wchar_t *message) { return push(NULL, NARROW(message)); }
static int pop(void) { return pop_in_domain(NULL); }
static nvtxRangeId_t start_ex(const nvtxEventAttributes_t *attributes) { return start_in_domain(NULL, attributes); }
static nvtxRangeId_t start_ascii(const char *message) { return start(NULL, message); }
static nvtxRangeId_t start_wide(const wchar_t *message) { return start(NULL, NARROW(message)); }
static void end_in_domain(handle domain, nvtxRangeId_t id) { end(id); }
static handle make_wide_handle(const wchar_t *text) { return make_handle(NARROW(text)); }
static handle register_ascii(handle domain, const char *text) { return make_handle(text); }
static handle register_wide(handle domain, const wchar_t *text) { return make_wide_handle(text); }
// clang-format on

#define HOOK(module, id, function)                                                                           \
	{                                                                                                    \
		NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)function            \
	}

static const struct hook {
	NvtxCallbackModule module;
	unsigned id;
	NvtxFunctionPointer function;
} hooks[] = {
	HOOK(CORE, RangePushEx, push_ex),
	HOOK(CORE, RangePushA, push_ascii),
	HOOK(CORE, RangePushW, push_wide),
	HOOK(CORE, RangePop, pop),
	HOOK(CORE, RangeStartEx, start_ex),
	HOOK(CORE, RangeStartA, start_ascii),
	HOOK(CORE, RangeStartW, start_wide),
	HOOK(CORE, RangeEnd, end),
	HOOK(CORE2, DomainRangePushEx, push_in_domain),
	HOOK(CORE2, DomainRangePop, pop_in_domain),
	HOOK(CORE2, DomainRangeStartEx, start_in_domain),
	HOOK(CORE2, DomainRangeEnd, end_in_domain),
	HOOK(CORE2, DomainCreateA, make_handle),
	HOOK(CORE2, DomainCreateW, make_wide_handle),
	HOOK(CORE2, DomainRegisterStringA, register_ascii),
	HOOK(CORE2, DomainRegisterStringW, register_wide),
};

// Ranges that were open at the fork are the parent's to report.
static void forget_ranges(void)
{
	pushed.count = pushed.too_deep = 0;
	table_abandon(&starts);
	table_abandon(&labels);
	handles.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, forget_ranges);
}

// Each module that uses NVTX calls this once, for its own copy of the function pointers.
EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
	if (!callbacks || !channel_open(API_CUDA))
		return 0;
	pthread_once(&once, prepare_for_fork);
	for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
		NvtxFunctionTable table = NULL;
		unsigned size = 0;
		if (callbacks->GetModuleFunctionTable(hook->module, &table, &size) && hook->id < size &&
		    table[hook->id])
			*table[hook->id] = hook->function;
	}
	return 1;
}
