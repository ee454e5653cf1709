#include "unwind/hotspot/scopes.h"

#include "base/search.h"

enum { MOST_POINTS = 1 << 16 };

// These parts followed the code until Java 23 moved most of them out of the code cache, and 25 the rest.
struct scopes scopes_of(const struct vm *vm, const struct blob *blob)
{
	const struct vm_object *header = &blob->header;
	bool has_moved = vm_has(vm, NMETHOD_IMMUTABLE_DATA);
	uint64_t base = has_moved ? vm_field(vm, header, NMETHOD_IMMUTABLE_DATA) : blob->address;
	struct scopes scopes = { vm, blob->code };
	scopes.data =
		vm_field(vm, header, NMETHOD_SCOPES) ?: base + vm_field(vm, header, NMETHOD_SCOPES_OFFSET);
	if (vm_has(vm, BLOB_MUTABLE_DATA))
		scopes.metadata =
			vm_field(vm, header, BLOB_MUTABLE_DATA) + vm_field(vm, header, BLOB_RELOCATION_SIZE);
	else
		scopes.metadata = blob->address + vm_field(vm, header, NMETHOD_METADATA_OFFSET) +
				  (has_moved ? vm_field(vm, header, BLOB_DATA_OFFSET) : 0);

	uint64_t start = base + vm_field(vm, header, NMETHOD_POINTS_OFFSET);
	uint64_t end = has_moved ? scopes.data : base + vm_field(vm, header, NMETHOD_DEPENDENCIES_OFFSET);
	uint64_t count = (end - start) / sizeof(struct scope_point);
	if (count && count <= MOST_POINTS) {
		vec_reserve(&scopes.points, scopes.points.count = count);
		vm_read_some(vm, start, scopes.points.items, count * sizeof(struct scope_point));
	}
	return scopes;
}

uint32_t scopes_find(const struct scopes *scopes, uint64_t address, bool *is_exact)
{
	int64_t offset = (int64_t)(address - scopes->code);
	size_t next = COUNT_LEADING(i, scopes->points.count, scopes->points.items[i].offset < offset);
	const struct scope_point *point = next < scopes->points.count ? &scopes->points.items[next] : NULL;
	*is_exact = point && point->offset == offset && point->scope;
	return point ? point->scope : 0;
}

struct scope scopes_read(const struct scopes *scopes, uint32_t scope)
{
	const struct vm *vm = scopes->vm;
	uint8_t bytes[16];
	vm_read_some(vm, scopes->data + scope, bytes, sizeof(bytes));
	struct vm_stream stream = { bytes, bytes + sizeof(bytes) };
	uint32_t caller = vm_next_number(vm, &stream), method = vm_next_number(vm, &stream);
	uint32_t index = vm_next_number(vm, &stream);
	// Both count from 1, and index 0 is the method's entry.
	return (struct scope){ caller, method ? vm_word(vm, scopes->metadata + 8 * (method - 1ULL)) : 0,
			       index - (index > 0) };
}

void drop_scopes(struct scopes *scopes)
{
	vec_free(&scopes->points);
}
