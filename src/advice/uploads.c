// Uploads that may bring the device nothing new: the same bytes again, or bytes that it has just sent out.
#include "advice/rule.h"

#define LEAST_SHARE 0.01
#define LEAST_UNPROVEN_SHARE 0.05

enum {
	LEAST_SUSPECTS = 4,
	LEAST_LOGGED_BYTES = 1 << 20, // a log has no times to judge by
	MOST_PLACES = 1 << 14,
	MOST_BUFFERS = 1024,
};

// The latest transfer of one range of a buffer.
struct place {
	bool used;
	enum direction direction;
	struct fingerprint contents; // the digest is the latest since the glance last changed
	uint64_t device_writes;      // the count at the time
	double cost_s;
};

// Uploads that no glance showed to be new.
struct suspects {
	int64_t count, glanced, hashed, identical;
	int64_t overwritable; // the device's copy may have changed since
	double bytes, cost_s;
};

struct buffer {
	char name[96];
	struct suspects repeated, returned;
};

struct uploads {
	struct map places, buffers;
	uint64_t device_writes; // kernels and copies within a device
};

static void suspect(struct suspects *suspects, const struct place *place, const struct operation *upload)
{
	bool hashed = place->contents.digest && upload->contents.digest;
	suspects->count++;
	suspects->glanced += place->contents.glance && upload->contents.glance;
	suspects->hashed += hashed;
	suspects->identical += hashed && place->contents.digest == upload->contents.digest;
	suspects->bytes += (double)upload->bytes;
	suspects->cost_s += transfer_cost(upload);
}

static void compare(struct uploads *uploads, const struct place *place, const struct operation *upload)
{
	bool glanced = place->contents.glance && upload->contents.glance;
	bool device_idle = place->device_writes == uploads->device_writes;
	// Streaming new data looks just like repeating it, so a recording keeps silent without a glance.
	bool repeated = place->direction == TO_DEVICE && (glanced || isnan(upload->called));
	bool returned = place->direction == FROM_DEVICE && device_idle;
	if ((glanced && place->contents.glance != upload->contents.glance) || !(repeated || returned))
		return;
	struct buffer *buffer = map_state(&uploads->buffers, upload->buffer, sizeof(*buffer), MOST_BUFFERS);
	if (!buffer)
		return;
	if (!buffer->name[0])
		snprintf(buffer->name, sizeof(buffer->name), "%s", upload->buffer_name);
	suspect(repeated ? &buffer->repeated : &buffer->returned, place, upload);
	if (repeated)
		buffer->repeated.overwritable += !device_idle && !(upload->flags & READ_ONLY);
	else
		buffer->returned.cost_s += place->cost_s;
}

static void observe(void *state, const struct operation *operation)
{
	struct uploads *uploads = state;
	if (!runs_on_device(operation))
		return;
	if (operation->kind == COMMAND_KERNEL || operation->direction == ON_DEVICE) {
		uploads->device_writes++;
		return;
	}
	if (!operation->buffer || operation->flags & MAPPING)
		return;
	if (uploads->places.count == MOST_PLACES)
		drop_map_and_values(&uploads->places);
	uint64_t key = hash_pair(hash_pair(operation->buffer, operation->offset), operation->bytes);
	struct place *place = map_state(&uploads->places, key, sizeof(*place), MOST_PLACES);
	struct fingerprint contents = operation->contents;
	if (place->used && operation->direction == TO_DEVICE) {
		compare(uploads, place, operation);
		if (!contents.digest && contents.glance == place->contents.glance)
			contents.digest = place->contents.digest;
	}
	*place = (struct place){ true, operation->direction, contents, uploads->device_writes,
				 transfer_cost(operation) };
}

static bool is_worth_telling(const struct suspects *suspects, double span_s)
{
	// A glance misses small changes. If the hashes found them, the uploads are needed.
	if (suspects->count < LEAST_SUSPECTS || 10 * suspects->identical < 9 * suspects->hashed)
		return false;
	if (isnan(span_s))
		return suspects->bytes >= LEAST_LOGGED_BYTES;
	if (!suspects->hashed)
		return is_significant(suspects->cost_s, span_s, LEAST_UNPROVEN_SHARE);
	return is_significant(suspects->cost_s, span_s, suspects->overwritable ? LEAST_SHARE : 0);
}

static char *describe_contents(const struct suspects *suspects)
{
	if (suspects->hashed)
		return eformat("The contents were unchanged in %s of the %s that were compared in full.",
			       format_count(suspects->identical).text, format_count(suspects->hashed).text);
	return estrdup(suspects->glanced
			       ? "Spot checks found no change, but the contents were not compared in full."
			       : "The contents were not compared.");
}

static void tell(const char *kind, const char *name, const struct suspects *suspects, const char *deed,
		 const char *remedy, double span_s, findings_t *findings)
{
	if (!is_worth_telling(suspects, span_s))
		return;
	scoped(mem) char *contents = describe_contents(suspects);
	vec_push(findings,
		 { kind, estrdup(name), suspects->count, isnan(span_s) ? NAN : suspects->cost_s,
		   eformat("It was %s %s times, %s in all. %s", deed, format_count(suspects->count).text,
			   format_size(suspects->bytes).text, contents),
		   remedy });
}

static const char *remedy_for_repeats(const struct suspects *repeats)
{
	if (!repeats->hashed)
		return "If neither the host nor a kernel changes it, upload it once.";
	return repeats->overwritable
		       ? "Upload it once; if kernels write to it, restore it from a copy on the device."
		       : "Upload it once.";
}

static void conclude(void *state, double span_s, findings_t *findings)
{
	const struct uploads *uploads = state;
	map_each (entry, &uploads->buffers) {
		const struct buffer *buffer = entry->pointer;
		tell("repeated-upload", buffer->name, &buffer->repeated, "uploaded again",
		     remedy_for_repeats(&buffer->repeated), span_s, findings);
		tell("round-trip", buffer->name, &buffer->returned, "copied out and straight back in",
		     buffer->returned.hashed
			     ? "Leave it on the device, and copy it out only when the host needs it."
			     : "If the host does not change it, leave it on the device.",
		     span_s, findings);
	}
}

static void drop(void *state)
{
	struct uploads *uploads = state;
	drop_map_and_values(&uploads->places);
	drop_map_and_values(&uploads->buffers);
}

const struct rule upload_rule = { sizeof(struct uploads), observe, conclude, drop };
