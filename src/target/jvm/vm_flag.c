#include "target/jvm/vm_flag.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static uint64_t exported(const char *name)
{
	const uint64_t *variable = dlsym(RTLD_DEFAULT, name);
	return variable ? *variable : 0;
}

static char *pointer_at(const char *object, uint64_t offset)
{
	return *(char *const *)(object + offset);
}

static bool is_flag_type(const char *name)
{
	return !strcmp(name, "JVMFlag") || !strcmp(name, "Flag");
}

// Of a field of the flags' type: where it is in an object, or for a static one in memory. 0 if there is none.
static uint64_t place_of(const char *field, const char *column)
{
	uint64_t type_at = exported("gHotSpotVMStructEntryTypeNameOffset"),
		 name_at = exported("gHotSpotVMStructEntryFieldNameOffset"),
		 stride = exported("gHotSpotVMStructEntryArrayStride");
	for (const char *entry = (char *)exported("gHotSpotVMStructs"); entry && pointer_at(entry, type_at);
	     entry += stride)
		if (is_flag_type(pointer_at(entry, type_at)) && !strcmp(pointer_at(entry, name_at), field))
			return (uintptr_t)pointer_at(entry, exported(column));
	return 0;
}

static uint64_t flag_size(void)
{
	uint64_t name_at = exported("gHotSpotVMTypeEntryTypeNameOffset"),
		 stride = exported("gHotSpotVMTypeEntryArrayStride");
	for (const char *entry = (char *)exported("gHotSpotVMTypes"); entry && pointer_at(entry, name_at);
	     entry += stride)
		if (is_flag_type(pointer_at(entry, name_at)))
			return (uintptr_t)pointer_at(entry, exported("gHotSpotVMTypeEntrySizeOffset"));
	return 0;
}

void vm_flag_turn_on(const char *name)
{
	enum { ORIGIN_MASK = 15 }; // 0 for a default
	static const char in_object[] = "gHotSpotVMStructEntryOffsetOffset",
			  in_memory[] = "gHotSpotVMStructEntryAddressOffset";
	const char *const *flags = (void *)place_of("flags", in_memory);
	const size_t *count = (void *)place_of("numFlags", in_memory);
	uint64_t size = flag_size(), name_at = place_of("_name", in_object),
		 value_at = place_of("_addr", in_object), origin_at = place_of("_flags", in_object);
	if (!flags || !count || !size || !name_at || !origin_at)
		return;
	for (const char *flag = *flags; flag < *flags + *count * size; flag += size)
		if (pointer_at(flag, name_at) && !strcmp(pointer_at(flag, name_at), name) &&
		    !(flag[origin_at] & ORIGIN_MASK))
			*pointer_at(flag, value_at) = true;
}
