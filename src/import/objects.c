#include "import/objects.h"

#include <math.h>
#include <string.h>

enum { MOST_LIFETIMES = 1 << 16 };

struct lifetime {
	const char *name;
	int64_t bytes, allocated, freed;
	int64_t transfers[ON_DEVICE], moved[ON_DEVICE]; // by direction
};

struct object {
	bool on_device, uploaded;
	size_t lifetime; // its index; MOST_LIFETIMES if it has none
	char name[];
};

// A class's package says nothing here: uk.ac.manchester.tornado.api.types.arrays.FloatArray@194bcebf.
static const char *without_package(const char *name)
{
	const char *at = strrchr(name, '@');
	const char *dot = at ? memrchr(name, '.', at - name) : NULL;
	return dot ? dot + 1 : name;
}

static struct object *find(struct objects *objects, const char *name)
{
	struct map_entry *entry = map_insert(&objects->by_name, hash_text(name));
	if (!entry->pointer) {
		name = without_package(name);
		struct object *object = entry->pointer = ecalloc(1, sizeof(*object) + strlen(name) + 1);
		memcpy(object->name, name, strlen(name) + 1);
	}
	return entry->pointer;
}

static struct lifetime *lifetime_of(const struct objects *objects, const struct object *object)
{
	return object->on_device && object->lifetime < MOST_LIFETIMES
		       ? &objects->lifetimes.items[object->lifetime]
		       : NULL;
}

// `step` is 0 if the allocation came before the log.
static void begin_lifetime(struct objects *objects, struct object *object, int64_t bytes, int64_t step)
{
	if (object->on_device)
		return;
	object->on_device = true;
	object->uploaded = false;
	object->lifetime = objects->lifetimes.count;
	if (object->lifetime < MOST_LIFETIMES)
		vec_push(&objects->lifetimes, { object->name, bytes, step });
}

void objects_allocate(struct objects *objects, const char *name, int64_t bytes)
{
	begin_lifetime(objects, find(objects, name), bytes, objects->step);
}

void objects_free(struct objects *objects, const char *name)
{
	struct object *object = find(objects, name);
	struct lifetime *lifetime = lifetime_of(objects, object);
	if (lifetime)
		lifetime->freed = objects->step;
	object->on_device = object->uploaded = false;
}

bool objects_is_uploaded(struct objects *objects, const char *name)
{
	return find(objects, name)->uploaded;
}

static struct operation untimed(enum command_kind kind)
{
	return (struct operation){
		.kind = kind, .called = NAN, .returned = NAN, .start = NAN, .end = NAN, .dispatch_s = NAN
	};
}

void objects_transfer(struct objects *objects, const char *name, enum direction direction, int64_t offset,
		      int64_t bytes)
{
	struct object *object = find(objects, name);
	begin_lifetime(objects, object, bytes, 0);
	object->uploaded |= direction == TO_DEVICE;
	struct lifetime *lifetime = lifetime_of(objects, object);
	if (lifetime) {
		lifetime->transfers[direction]++;
		lifetime->moved[direction] += bytes;
	}
	struct operation transfer = untimed(COMMAND_TRANSFER);
	transfer.direction = direction;
	transfer.buffer = (uintptr_t)object;
	transfer.buffer_name = object->name;
	transfer.offset = offset;
	transfer.bytes = bytes;
	advisor_observe(objects->advisor, &transfer);
}

void objects_note_launch(struct objects *objects)
{
	struct operation launch = untimed(COMMAND_KERNEL);
	advisor_observe(objects->advisor, &launch);
}

bool objects_write(const struct objects *objects, struct profile *profile, int64_t run)
{
	vec_each (life, &objects->lifetimes)
		profile_write(
			profile,
			"INSERT INTO device_buffer (run, name, bytes, allocated_step, freed_step, uploads, "
			"upload_bytes, downloads, download_bytes) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
			run, life->name, sql_integer_if(life->bytes >= 0, life->bytes),
			sql_id(life->allocated), sql_id(life->freed), life->transfers[TO_DEVICE],
			life->moved[TO_DEVICE], life->transfers[FROM_DEVICE], life->moved[FROM_DEVICE]);
	return objects->lifetimes.count < MOST_LIFETIMES;
}

void drop_objects(struct objects *objects)
{
	drop_advisor(&objects->advisor);
	drop_map_and_values(&objects->by_name);
	vec_free(&objects->lifetimes);
}
