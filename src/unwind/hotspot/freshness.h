// freshness.h: whether what is read of a JVM now was there when a sample was taken.
//
// Samples are read up to a tenth of a second late. Meanwhile a class can be unloaded or a compiled method
// freed, and another put in its place.
#pragma once

#include "unwind/hotspot/vm.h"

// Start with zeros. Times are on the run's clock.
struct vm_moment {
	double sample, now;
	double unloaded_by; // classes were last unloaded shortly before this

	double looked_at;
	uint64_t counter, unloaded; // the address of the JVM's count of those, and its value
};

// Of something that was read and kept.
struct freshness {
	double checked_at;
	double sure_from; // earlier samples may have seen something else in its place
};

// Before a sample is unwound.
void vm_moment_set(struct vm_moment *moment, const struct vm *vm, double sample, double now);
// For what has just been read.
struct freshness freshness_now(const struct vm_moment *moment, bool replaces_another);
// Whether to see that it is still there. That counts as done.
bool freshness_wants_check(struct freshness *freshness, const struct vm_moment *moment);

static inline bool freshness_is_sure(struct freshness freshness, const struct vm_moment *moment)
{
	return moment->sample >= freshness.sure_from;
}
