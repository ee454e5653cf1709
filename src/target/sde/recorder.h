// recorder.h: recorders, which keep every value in the order it came.
//
// Threads: everything takes the recorder's lock, which costs next to nothing while one thread records.
// Signals: a handler may read a recorder whose papi_sde_record it interrupted, but not add to it.
#pragma once

#include "target/sde/lock.h"
#include "target/sde/recording.h"
#include "target/sde/select.h"

struct recorder {
	struct alias alias; // The recorder is its own handle, which saves papi_sde_record a step.
	struct lock lock;
	_Atomic size_t count;
	// Appending at the limit has more to do: grow, give tare the value, or see whether it is disabled.
	// Each of the first two is 0 unless values have that size.
	size_t limit_for_8, limit_for_4, limit;
	char *values;                      // mapped, so that growing moves no bytes
	_Atomic uint64_t *published_count; // tare's copy, or `unpublished_count`
	_Atomic uint64_t unpublished_count;

	struct ordering ordering;
	size_t mapped_bytes;
	bool open;
	struct module module; // holds the comparison function

	// A reader usually asks for several quartiles in a row.
	char *quartiles;
	size_t count_at_quartile[SDE_QUARTILES];

	struct sde_entry *entry;
	struct recording recording;
};

// Makes the event's recorder, or reopens it. Returns false if memory runs out.
bool sde_recorder_begin(struct event *event, struct ordering ordering, struct module module);
// Replaces a comparison function whose library was unloaded.
void sde_recorder_reorder(struct recorder *recorder, struct ordering ordering, struct module module);
// Has the next papi_sde_record, if the event is a recorder, see whether its library is disabled.
void sde_recorder_interrupt(struct event *event);
// Gives the values' memory back.
void sde_recorder_end(struct recorder *recorder);

// Starts publishing the count, and the values if `wanted`, from the next value on.
void sde_recorder_attach(struct recorder *recorder, struct sde_entry *entry, bool wanted);
// The caller holds the lock.
void sde_recorder_detach(struct recorder *recorder);
// Publishes the last value and the exact quartiles. Only at a safe point.
void sde_recorder_settle(struct recorder *recorder);

// A malloc'ed copy of all the values.
int sde_recorder_read_all(struct recorder *recorder, void **out);
// A malloc'ed copy of quartile 0 to 4, or NULL if there are no values.
int sde_recorder_read_quartile(struct recorder *recorder, unsigned quartile, void **out);
