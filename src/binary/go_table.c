// The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's package runtime.
#include "binary/go_table.h"

#include "base/text.h"
#include "base/thread.h"
#include "binary/reader.h"

#define MAGIC_1_18 0x08010000fffffff0 // with the sizes of the shortest instruction and of a pointer
#define MAGIC_1_20 0x08010000fffffff1

// Indices of words.
enum {
	HEADER_FUNCTION_COUNT = 1,
	HEADER_NAMES = 4,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_VALUES,
	HEADER_FUNCTIONS
};
enum { MODULE_INDEX_LENGTH = 17, MODULE_TEXT = 22, MODULE_FIRST_GOFUNC = 38, MODULE_LAST_GOFUNC = 46 };

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { DEEPEST_INLINING = 256 };

struct go_table {
	const struct image *image;
	struct reader names, units, files, values, functions;
	size_t function_count;
	uint64_t text;
	uint64_t gofunc; // what the inline trees' offsets start from; 0 if unknown
	bool is_before_1_20;
};

struct go_function {
	struct address_range extent;
	const char *name;
	uint32_t frame_sizes, files, lines, inline_indices; // each the start of its series in `values`
	uint32_t unit, inline_tree;
	uint8_t flags;
};

static uint32_t item_of(struct reader array, uint64_t index)
{
	take_bytes(&array, sizeof(uint32_t) * index);
	return take_fixed(&array, sizeof(uint32_t));
}

static struct go_function read_function(const struct go_table *table, size_t number)
{
	struct reader record = reader_from(table->functions, item_of(table->functions, 2 * number + 1));
	struct go_function function = {
		.extent = { table->text + item_of(table->functions, 2 * number),
			    table->text + item_of(table->functions, 2 * number + 2) },
		.name = reader_text_at(table->names, item_of(record, 1)) ?: "",
		.frame_sizes = item_of(record, 4),
		.files = item_of(record, 5),
		.lines = item_of(record, 6),
		.unit = item_of(record, 8),
	};
	uint64_t series_count = item_of(record, 7), last = table->is_before_1_20 ? 9 : 10;
	uint32_t data_count = item_of(record, last) >> 24;
	function.flags = item_of(record, last) >> 8;
	if (series_count > PCDATA_INLINE_INDEX && data_count > FUNCDATA_INLINE_TREE) {
		function.inline_tree = item_of(record, last + 1 + series_count + FUNCDATA_INLINE_TREE);
		if (function.inline_tree != UINT32_MAX)
			function.inline_indices = item_of(record, last + 1 + PCDATA_INLINE_INDEX);
	}
	return function;
}

const char *go_function_numbered(const struct go_table *table, size_t number, struct address_range *extent)
{
	if (number >= table->function_count)
		return NULL;
	struct go_function function = read_function(table, number);
	*extent = function.extent;
	return function.name;
}

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *function)
{
	if (!table || !elf_file_is_intact(&table->image->file))
		return false;
	size_t low = 0, high = table->function_count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(table->text + item_of(table->functions, 2 * middle) <= address ? &low : &high) = middle;
	}
	*function = read_function(table, low);
	return function->extent.start <= address && address < function->extent.end;
}

// A series is pairs of changes, to the value and to the address until which it holds. -1 if it has none.
static int32_t value_at(const struct go_table *table, const struct go_function *function, uint32_t series,
			uint64_t address)
{
	struct reader changes = reader_from(table->values, series);
	uint32_t value = UINT32_MAX;
	for (uint64_t until = function->extent.start; series;) {
		uint32_t change = take_leb128(&changes, false);
		bool is_first = until == function->extent.start;
		uint32_t length = change || is_first ? take_leb128(&changes, false) : 0;
		if (!length)
			break;
		value += -(change & 1) ^ change >> 1;
		if ((until += length) > address)
			return (int32_t)value;
	}
	return -1;
}

bool go_rule_at(const struct go_table *table, uint64_t address, struct frame_rule *rule)
{
	struct go_function function;
	if (!find_function(table, address, &function))
		return false;
	int32_t size = value_at(table, &function, function.frame_sizes, address);
	// These two read the clock through the vDSO on the system's stack, and keep their own sp in r12.
	bool reads_clock =
		starts_with(function.name, "runtime.nanotime1") || starts_with(function.name, "time.now");
	// Any other that switches stacks is the root of all that can be seen on the new one.
	if (function.flags & FLAG_TOP_FRAME || (function.flags & FLAG_WRITES_SP && !reads_clock))
		*rule = (struct frame_rule){ .kind = RULE_OUTERMOST };
	else if (size < 0 || size > INT32_MAX - 8)
		return false;
	else
		*rule = (struct frame_rule){ .kind = RULE_OFFSETS,
					     .cfa_register = DWARF_RSP,
					     .cfa_offset = size + 8,
					     .saved_at = { -8 },
					     .is_signal_frame =
						     starts_with(function.name, "runtime.asyncPreempt") &&
						     !starts_with(function.name, "runtime.asyncPreempt2") };
	if (reads_clock && size > 0)
		*rule = (struct frame_rule){ .kind = RULE_OFFSETS,
					     .cfa_register = DWARF_RBP,
					     .cfa_offset = 16,
					     .saved_at = { -8, 0, -16 } };
	return true;
}

static struct source_line line_at(const struct go_table *table, const struct go_function *function,
				  uint64_t address)
{
	int32_t file = value_at(table, function, function->files, address);
	return (struct source_line){
		.file = file < 0 ? NULL
				 : reader_text_at(table->files,
						  item_of(table->units, (uint64_t)function->unit + file)),
		.line = value_at(table, function, function->lines, address)
	};
}

bool go_line_at(const struct go_table *table, uint64_t address, struct source_line *line)
{
	struct go_function function;
	if (!find_function(table, address, &function))
		return false;
	*line = line_at(table, &function, address);
	return line->file && line->line > 0;
}

// Gives the callee's name, or NULL if that is not the start of one. `*address` becomes that of the call.
static const char *step_out(const struct go_table *table, const struct go_function *function, int32_t index,
			    uint64_t *address)
{
	size_t size = table->is_before_1_20 ? 20 : 16, name_at = table->is_before_1_20 ? 3 : 1;
	const uint8_t *bytes =
		image_bytes_at(table->image, table->gofunc + function->inline_tree + size * index, size);
	struct reader entry = { bytes, bytes ? bytes + size : NULL };
	uint32_t name = item_of(entry, name_at);
	const char *before = name ? reader_text_at(table->names, name - 1) : "";
	*address = function->extent.start + item_of(entry, name_at + 1);
	return bytes && before && !*before && *address < function->extent.end
		       ? reader_text_at(table->names, name)
		       : NULL;
}

bool go_inlined_calls(const struct go_table *table, uint64_t address, inlined_calls_t *calls)
{
	struct go_function function;
	if (!find_function(table, address, &function))
		return false;
	struct inlined_call found[DEEPEST_INLINING];
	size_t depth = 0;
	while (table->gofunc && depth < DEEPEST_INLINING) {
		int32_t index = value_at(table, &function, function.inline_indices, address);
		const char *name = index < 0 ? NULL : step_out(table, &function, index, &address);
		if (!name)
			break;
		struct source_line line = line_at(table, &function, address);
		found[depth++] = (struct inlined_call){ name, .file = line.file, .line = line.line };
	}
	while (depth)
		vec_push(calls, found[--depth]);
	return true;
}

// A position-independent file may hold a pointer only as a relocation.
struct pointers {
	const struct image *image;
	struct reader relocations;
};

static uint64_t pointer_at(const struct pointers *pointers, uint64_t address)
{
	uint64_t word = 0;
	memcpy(&word, image_bytes_at(pointers->image, address, sizeof(word)) ?: (uint8_t[8]){ 0 },
	       sizeof(word));
	Elf64_Rela relocation;
	for (struct reader rest = pointers->relocations;
	     !word && take_into(&rest, &relocation, sizeof(relocation));)
		if (relocation.r_offset == address)
			word = relocation.r_addend;
	return word;
}

static bool is_module(const struct pointers *pointers, uint64_t address, const struct go_table *table)
{
	return pointer_at(pointers, address + 8 * MODULE_INDEX_LENGTH) == table->function_count + 1;
}

// No symbol is left to name the runtime's description of the module, but it starts with the table's address.
static uint64_t find_module(const struct pointers *pointers, uint64_t header, const struct go_table *table)
{
	Elf64_Rela relocation;
	for (struct reader rest = pointers->relocations; take_into(&rest, &relocation, sizeof(relocation));)
		if ((uint64_t)relocation.r_addend == header &&
		    is_module(pointers, relocation.r_offset, table))
			return relocation.r_offset;
	const struct image *image = pointers->image;
	for (size_t i = image->segments.count; i--;) {
		const struct segment *segment = &image->segments.items[i];
		const uint8_t *start = image->bytes + segment->offset, *end = start + segment->file_size;
		for (const uint8_t *at = start; (at = memmem(at, end - at, &header, sizeof(header))); at++)
			if (is_module(pointers, segment->address + (at - start), table))
				return segment->address + (at - start);
	}
	return 0;
}

// Zeros make sense too: they all name the first function.
static bool trees_make_sense(const struct go_table *table)
{
	enum { ENOUGH = 16 };
	size_t seen = 0, of_first = 0;
	for (size_t i = 0; i < table->function_count && seen < ENOUGH; i++) {
		struct go_function function = read_function(table, i);
		if (!function.inline_indices)
			continue;
		const char *callee = step_out(table, &function, 0, &(uint64_t){ 0 });
		if (!callee)
			return false;
		seen++;
		of_first += callee == reader_text_at(table->names, 0);
	}
	return of_first <= seen / 2;
}

// Releases keep adding fields before it.
static void find_gofunc(struct go_table *table, const struct pointers *pointers, uint64_t module)
{
	for (uint64_t word = MODULE_FIRST_GOFUNC; word <= MODULE_LAST_GOFUNC; word++) {
		table->gofunc = pointer_at(pointers, module + 8 * word);
		if (trees_make_sense(table))
			return;
	}
	table->gofunc = 0;
}

static struct reader section_bytes(const struct image *image, const char *name, uint64_t *address)
{
	GElf_Shdr header = { 0 };
	gelf_getshdr(elf_section_named(image->elf, name), &header);
	const uint8_t *bytes = header.sh_size ? image_bytes_at(image, header.sh_addr, header.sh_size) : NULL;
	*address = header.sh_addr;
	return (struct reader){ bytes, bytes ? bytes + header.sh_size : NULL };
}

static bool read_table(struct go_table *table, struct reader bytes, uint64_t address)
{
	uint64_t header[HEADER_FUNCTIONS + 1];
	struct reader start = bytes;
	if (!take_into(&start, header, sizeof(header)))
		return false;
	table->is_before_1_20 = header[0] == MAGIC_1_18;
	table->function_count = header[HEADER_FUNCTION_COUNT];
	table->names = reader_from(bytes, header[HEADER_NAMES]);
	table->units = reader_from(bytes, header[HEADER_UNITS]);
	table->files = reader_from(bytes, header[HEADER_FILES]);
	table->values = reader_from(bytes, header[HEADER_VALUES]);
	table->functions = reader_from(bytes, header[HEADER_FUNCTIONS]);
	if (!table->function_count || table->function_count >= reader_left(table->functions) / 8)
		return false;
	uint64_t unused;
	struct pointers pointers = { table->image, section_bytes(table->image, ".rela.dyn", &unused) };
	if (!pointers.relocations.at)
		pointers.relocations = section_bytes(table->image, ".rela", &unused);
	uint64_t module = find_module(&pointers, address, table);
	if (!module)
		return false;
	table->text = pointer_at(&pointers, module + 8 * MODULE_TEXT);
	find_gofunc(table, &pointers, module);
	return true;
}

// A C linker merges the table's section into a larger one.
static struct go_table *find_table(const struct image *image)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro" };
	if (!elf_section_named(image->elf, ".go.buildinfo"))
		return NULL;
	scoped(mem) struct go_table *table = ecalloc(1, sizeof(*table));
	table->image = image;
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		uint64_t address;
		for (struct reader rest = section_bytes(image, sections[i], &address); reader_left(rest);
		     address += 8) {
			struct reader here = rest;
			uint64_t magic = take_fixed(&rest, 8);
			if ((magic == MAGIC_1_18 || magic == MAGIC_1_20) && read_table(table, here, address))
				return take(table);
		}
	}
	return NULL;
}

const struct go_table *image_go_table(struct image *image)
{
	LOCKED(&image->go_lock);
	if (!image->sought_go_table)
		image->go_table = find_table(image);
	image->sought_go_table = true;
	return image->go_table;
}
