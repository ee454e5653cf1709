#include "patch/runtime.h"

#include <string.h>

#include "base/text.h"

enum runtime runtime_of(struct image *image)
{
	bool is_go =
		elf_section_named(image->elf, ".go.buildinfo") || elf_section_named(image->elf, ".gopclntab");
	return is_go ? RUNTIME_GO : RUNTIME_NATIVE;
}

// OpenSSL switches only by plain calls, whose return addresses no patch covers.
bool imports_context_switch(const struct image *image)
{
	return !matches_any(image->name, (const char *const[]){ "libc.*", "libcrypto.*", NULL }) &&
	       (image_section_holds(image, ".dynstr", "swapcontext") ||
		image_section_holds(image, ".dynstr", "setcontext"));
}

bool may_park_threads(struct image *image)
{
	bool has_own = !elf_section_named(image->elf, ".dynstr") &&
		       (image_symbol_named(image, "swapcontext") || image_symbol_named(image, "setcontext"));
	return has_own || runtime_of(image) == RUNTIME_GO;
}

// f3, a REX prefix, 0f ae, and a register with extension 3.
bool seems_to_write_gs(const struct image *image)
{
	vec_each (segment, &image->segments) {
		if (!segment->executable || segment->file_size < 5)
			continue;
		const uint8_t *at = image->bytes + segment->offset, *last = at + segment->file_size - 1;
		for (at += 3; (at = memchr(at, 0xae, last - at)); at++)
			if (at[-3] == 0xf3 && (at[-2] & 0xf6) == 0x40 && at[-1] == 0x0f && at[1] >> 3 == 0x1b)
				return true;
	}
	return false;
}

bool is_dynamic_loader(const struct image *image)
{
	return matches_any(image->name, (const char *const[]){ "ld-linux*", "ld-2.*.so", "ld.so", NULL });
}

bool is_musl(const struct image *image)
{
	return matches_any(image->name, (const char *const[]){ "ld-musl*", "libc.so", NULL });
}

const char *const hook_names[] = { [HOOK_FIND_OBJECT] = "_dl_find_object",
				   [HOOK_ITERATE_PHDR] = "dl_iterate_phdr",
				   [HOOK_DLADDR] = "dladdr",
				   [HOOK_DLADDR1] = "dladdr1",
				   [HOOK_BACKTRACE] = "_Unwind_Backtrace" };

bool is_hooked(const struct symbol *symbol)
{
	for (uint32_t i = 0; i < symbol->name_count; i++)
		for (enum hook hook = HOOK_FIND_OBJECT; hook <= HOOK_BACKTRACE; hook++)
			if (symbol->names[i][0] == hook_names[hook][0] &&
			    !strcmp(symbol->names[i], hook_names[hook]))
				return true;
	return false;
}

bool is_startup_helper(const struct symbol *symbol)
{
	return !strcmp(symbol->names[0], "frame_dummy") || ends_with(symbol->names[0], "register_tm_clones");
}

bool is_copied_by_runtime(const struct symbol *symbol)
{
	return starts_with(symbol->names[0], "Builtins_");
}

bool has_reserved_name(const struct symbol *symbol)
{
	const char *last = symbol->names[symbol->name_count - 1];
	return last[0] == '_' && last[1] != 'Z';
}

bool is_fragment(const struct symbol *symbol)
{
	static const char *const suffixes[] = { "cold", "warm", "eh", "__part" }; // gcc's, BOLT's and LLVM's
	for (const char *dot = strchr(symbol->names[0], '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0, length = strcspn(dot + 1, "./"); i < COUNT_OF(suffixes); i++)
			if (strlen(suffixes[i]) == length && starts_with(dot + 1, suffixes[i]))
				return true;
	return false;
}

bool is_glue(const struct symbol *symbol)
{
	static const char *const prefixes[] = {
		"__restore_rt",         "_dl_runtime_", "_dl_tlsdesc_",    "__x86_",
		"__llvm_retpoline",     "__morestack",  "__start_context", "runtime.sig",
		"runtime.asyncPreempt", "runtime.duff", "runtime.goexit",  "runtime.gcWriteBarrier"
	};
	const char *name = symbol->names[0];
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (name[0] == prefixes[i][0] && name[1] == prefixes[i][1] && starts_with(name, prefixes[i]))
			return true;
	return false;
}
