// Which system calls of this very program get a hook before them, or a gate after.
#include "patch/syscall_sites.h"
#include "unit.h"

#define FUNCTION(name, code)                                                                                 \
	__asm__(".text; .p2align 4; .type " #name ", @function; " #name ": .cfi_startproc;" code             \
		".cfi_endproc; .size " #name ", . - " #name "; .p2align 4")

// As from glibc 2.41, where a signal handler compares its context with the address after the call.
FUNCTION(cancellable, "mov %rdi, %r11; mov %rsi, %rax; mov %r11, 8(%rsp); syscall; cancellable_end: ret;");
FUNCTION(resumable, "mov %rdi, %r11; mov %rsi, %rax; syscall; resumable_end: ret;");
FUNCTION(plain, "mov %rdi, %r11; mov %rsi, %rax; syscall; ret;");
FUNCTION(takes_addresses, "lea cancellable_end(%rip), %rax; lea resumable_end(%rip), %rdx; ret;");

// A bit for each kind of patch in the function.
static unsigned patches_in(const char *function)
{
	scoped(image) struct image *image = NULL;
	assert_succeeds(image_open("/proc/self/exe", &image));
	scoped(code_scan) struct code_scan scan;
	scan_init(&scan, image);
	assert_true(scan_module(&scan, (struct scan_order){ 0 }));
	const struct symbol *symbol = image_symbol_named(image, function);
	scoped(vec) syscall_sites_t sites = find_syscall_sites(&scan, false);
	unsigned kinds = 0;
	vec_each (patch, &sites)
		kinds |= (patch->site.address - symbol->address < symbol->size) << patch->kind;
	return kinds;
}

static void a_call_of_any_number_has_a_hook_and_a_gate(void **state)
{
	assert_int_equal(patches_in("plain"), 1 << PATCH_SYSCALL | 1 << PATCH_WAKE);
}

static void a_cancellable_call_stays_in_place_and_has_a_gate(void **state)
{
	assert_int_equal(patches_in("cancellable"), 1 << PATCH_WAKE);
}

static void no_gate_lies_where_other_code_may_jump(void **state)
{
	assert_int_equal(patches_in("resumable"), 1 << PATCH_SYSCALL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_of_any_number_has_a_hook_and_a_gate),
		cmocka_unit_test(a_cancellable_call_stays_in_place_and_has_a_gate),
		cmocka_unit_test(no_gate_lies_where_other_code_may_jump),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
