#include "unwind/hotspot/sites.h"

#include <string.h>

#include "base/text.h"
#include "binary/x86_frame.h"
#include "launch/proc.h"
#include "unwind/hotspot/scopes.h"

enum { MOST_SITES = 1 << 18, MOST_INLINED = 128 };

struct query {
	struct java_sites *sites;
	const struct vm *vm;
	uint64_t address;
	bool after_call;
	struct blob blob;
	struct scopes scopes;
	uint64_t frame_complete; // where the prologue ends, or 0
};

static struct java_site *new_site(enum site_kind kind, const int64_t *functions, size_t depth)
{
	struct java_site *site = ecalloc(1, sizeof(*site) + depth * sizeof(*functions));
	site->kind = kind;
	for (; site->depth < depth; site->depth++)
		site->functions[site->depth] = functions[site->depth];
	return site;
}

static struct java_site *named_site(const struct query *query, enum site_kind kind, const char *name)
{
	return new_site(kind, &(int64_t){ codebook_jit_function(query->sites->methods.book, name) }, 1);
}

static bool follows_call(const struct query *query)
{
	uint8_t bytes[LONGEST_CALL];
	vm_read_some(query->vm, query->address - sizeof(bytes), bytes, sizeof(bytes));
	return x86_ends_in_call(bytes + sizeof(bytes));
}

static bool has_whole_frame(const void *context, uint64_t address, bool after_call)
{
	const struct query *query = context;
	bool is_recorded = false;
	if (after_call)
		scopes_find(&query->scopes, address, &is_recorded);
	return query->blob.frame_size && (is_recorded || address == query->frame_complete);
}

static struct frame_rule trace_rule(const struct query *query)
{
	const struct blob *blob = &query->blob;
	struct bare_code code = { query->vm->memory, blob->code, blob->end,
				  has_whole_frame,   query,      blob->frame_size };
	return x86_frame_rule(&code, query->address);
}

static struct java_site *describe_interpreter(const struct query *query)
{
	const struct named_code *codelet = code_cache_codelet(&query->sites->code, query->address);
	if (!codelet)
		return NULL;
	const char *part = codelet->name.text;
	bool calls =
		strstr(part, "invoke") || strstr(part, "return entry") || starts_with(part, "deoptimization");
	bool exits = ends_with(part, "return") || starts_with(part, "return_");
	return named_site(query,
			  strstr(part, "method entry") ? SITE_ENTRY
			  : calls                      ? SITE_CALL
			  : exits                      ? SITE_EXIT
						       : SITE_BYTECODE,
			  "Interpreter");
}

static struct java_site *describe_stub(const struct query *query)
{
	const struct blob *blob = &query->blob;
	if (query->after_call && !follows_call(query))
		return strstr(blob->name.text, "continuation")
			       ? named_site(query, SITE_BARRIER, "[frames on the heap]")
			       : NULL;
	if (!*blob->name.text)
		return NULL;
	if (starts_with(blob->name.text, "I2C/C2I"))
		return named_site(query, SITE_ADAPTER, blob->name.text);
	// All calls from the JVM into Java go through one stub, which says nothing.
	bool is_call_stub = query->address == vm_read(query->vm, 0, VM_CALL_STUB_RETURN);
	const struct named_code *stub = code_cache_stub(&query->sites->code, query->address);
	struct java_site *site =
		is_call_stub ? new_site(SITE_STUB, NULL, 0)
			     : named_site(query, SITE_STUB, stub ? stub->name.text : blob->name.text);
	site->entry = stub ? stub->start : 0;
	bool is_whole = query->after_call && blob->frame_size;
	site->rules[is_whole] = trace_rule(query);
	if (is_whole)
		site->rules[0] = x86_whole_frame_rule(blob->frame_size);
	site->is_sure = is_call_stub;
	return site;
}

// Without a scope, the code is taken for the compiled method's own.
static struct java_site *name_scopes(const struct query *query, uint32_t innermost)
{
	struct java_methods *methods = &query->sites->methods;
	uint64_t compiled = vm_field(query->vm, &query->blob.header, NMETHOD_METHOD);
	int64_t functions[MOST_INLINED];
	size_t depth = 0;
	struct sampled_site *line = NULL;
	struct scope scope = { .caller = innermost, .method = compiled };
	do {
		if (scope.caller)
			scope = scopes_read(&query->scopes, scope.caller);
		const struct java_method *method = java_method_at(methods, scope.method);
		if (!method || depth == MOST_INLINED)
			return NULL;
		if (!depth && !query->after_call)
			line = java_method_line(methods, method, scope.bytecode_index);
		functions[depth++] = method->function;
	} while (scope.caller);
	if (scope.method != compiled)
		return NULL;
	struct java_site *site = new_site(SITE_COMPILED, functions, depth);
	site->line = line;
	return site;
}

static struct java_site *describe_method(struct query *query)
{
	const struct vm *vm = query->vm;
	const struct blob *blob = &query->blob;
	query->scopes = scopes_of(vm, blob);
	query->frame_complete = blob->code + vm_field(vm, &blob->header, BLOB_FRAME_COMPLETE);
	bool is_native = starts_with(blob->name.text, "native"), is_recorded;
	bool in_stubs = query->address >= blob->address + vm_field(vm, &blob->header, NMETHOD_STUB_OFFSET);
	uint32_t scope = scopes_find(&query->scopes, query->address + !query->after_call, &is_recorded);
	is_recorded &= query->after_call;
	if (query->after_call && !is_recorded && in_stubs && !is_native) {
		struct java_site *site = new_site(SITE_DEOPTIMISED, NULL, 0);
		site->original_pc_at = vm_field(vm, &blob->header, NMETHOD_ORIGINAL_PC);
		return site;
	}
	if (query->after_call && !is_recorded && !follows_call(query))
		return NULL;
	bool in_prologue = query->address < query->frame_complete && !query->after_call;
	struct java_site *site = name_scopes(query, in_prologue ? 0 : scope);
	if (!site)
		return NULL;
	site->is_sure = is_recorded || (is_native && query->after_call);
	if (!site->is_sure)
		site->rules[0] = trace_rule(query);
	if (blob->frame_size && !in_prologue)
		site->rules[!site->is_sure] = x86_whole_frame_rule(blob->frame_size);
	return site;
}

static struct java_site *describe(struct java_sites *sites, uint64_t address, bool after_call)
{
	const struct vm *vm = sites->code.vm;
	struct query query = { sites, vm, address, after_call };
	if (!code_cache_find(&sites->code, address, &query.blob))
		return NULL;
	const char *name = query.blob.name.text;
	bool is_method = ends_with(name, "nmethod");
	struct java_site *site = is_method                      ? describe_method(&query)
				 : !strcmp(name, "Interpreter") ? describe_interpreter(&query)
								: describe_stub(&query);
	drop_scopes(&query.scopes);
	if (site) {
		enum vm_field stamp = is_method ? NMETHOD_ID : BLOB_NAME;
		site->stamp_address = vm_address(vm, query.blob.address, stamp);
		site->stamp = vm_field(vm, &query.blob.header, stamp);
	}
	return site;
}

// Freed code keeps its stamp until other code takes its place, and that of a process that is gone for ever.
static bool is_replaced(const struct vm *vm, const struct java_site *site)
{
	uint32_t stamp;
	return remote_read(vm->memory, site->stamp_address, &stamp, sizeof(stamp)) && stamp != site->stamp;
}

const struct java_site *java_site_at(struct java_sites *sites, uint64_t address, bool after_call)
{
	const struct vm_moment *moment = sites->methods.moment;
	uint64_t key = 2 * address + after_call;
	struct java_site *site = map_pointer(&sites->by_address, key);
	bool is_stale =
		site && freshness_wants_check(&site->freshness, moment) && is_replaced(sites->code.vm, site);
	if (is_stale) {
		free(take(site));
		map_remove(&sites->by_address, key);
	}
	if (!site && (site = describe(sites, address, after_call))) {
		if (sites->by_address.count >= MOST_SITES)
			drop_map_and_values(&sites->by_address);
		if (site->kind == SITE_COMPILED)
			site->freshness = freshness_now(moment, is_stale);
		map_insert(&sites->by_address, key)->pointer = site;
	}
	return site && freshness_is_sure(site->freshness, moment) ? site : NULL;
}

void drop_java_sites(struct java_sites *sites)
{
	drop_map_and_values(&sites->by_address);
	drop_java_methods(&sites->methods);
	drop_code_cache(&sites->code);
}
