#include "target/cuda/sharing.h"

#include <dlfcn.h>
#include <string.h>

#include "target/device/rebind.h"
#include "target/device/runtime.h"

#define EACH_CLAIM(X)                                                                                        \
	X(cuptiSubscribe)                                                                                    \
	X(cuptiSubscribe_v2)                                                                                 \
	X(cuptiActivityRegisterCallbacks)                                                                    \
	X(cuptiActivityRegisterTimestampCallback)                                                            \
	X(cuptiActivityEnable)                                                                               \
	X(cuptiActivityEnableContext)                                                                        \
	X(cuptiActivityEnableAndDump)                                                                        \
	X(cuptiActivityConfigureUnifiedMemoryCounter)                                                        \
	X(cuptiProfilerInitialize)                                                                           \
	X(cuptiFinalize)

typedef int claim_function(void *, void *, void *, void *); // None has more arguments.

static void (*before_claim)(void);

#define DEFINE_HOOK(name)                                                                                    \
	static claim_function *real_##name;                                                                  \
	static int hook_##name(void *a, void *b, void *c, void *d)                                           \
	{                                                                                                    \
		before_claim();                                                                              \
		return real_##name(a, b, c, d);                                                              \
	}
#define CLAIM_ROW(name) { #name, &real_##name, hook_##name },

EACH_CLAIM(DEFINE_HOOK)

static const struct claim {
	const char *name;
	claim_function **real, *hook;
} claims[] = { EACH_CLAIM(CLAIM_ROW) };

static const struct claim *find_claim(const char *name)
{
	for (size_t i = 0; name[0] == 'c' && i < COUNT_OF(claims); i++)
		if (!strcmp(name, claims[i].name))
			return &claims[i];
	return NULL;
}

struct uses {
	bool links, claims, subscribes;
};

static void note_use(void *context, const char *name, void *slot)
{
	struct uses *uses = context;
	bool is_claim = find_claim(name);
	uses->links |= !slot && strstr(name, "libcupti.so");
	uses->claims |= is_claim;
	uses->subscribes |= is_claim && strstr(name, "Subscribe");
}

// A client that subscribes does so first, and tare's own attempt would fail. One that does not leaves no
// sign. One that opened the library itself may hold pointers to its functions anywhere.
bool sharing_is_unsafe(void)
{
	struct uses uses = { 0 };
	imports_each(note_use, &uses);
	return !uses.subscribes && (uses.claims || !uses.links);
}

static void rebind_claim(void *is_watched, const char *name, void *slot)
{
	const struct claim *claim = find_claim(name);
	if (claim && *claim->real)
		*(bool *)is_watched &= overwrite(slot, claim->hook);
}

bool sharing_watch(void *library, void (*let_go)(void))
{
	bool is_watched = true;
	before_claim = let_go;
	for (const struct claim *claim = claims; claim < claims + COUNT_OF(claims); claim++)
		if ((*claim->real = (claim_function *)dlsym(library, claim->name)))
			is_watched &= export_redirect(*claim->real, claim->hook);
	imports_each(rebind_claim, &is_watched);
	return is_watched;
}
