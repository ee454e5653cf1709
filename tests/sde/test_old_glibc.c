// Before glibc 2.35 libsde has no _dl_find_object, and searches the modules instead. Both must agree.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define _dl_find_object absent_function
#include "target/sde/module.c" // NOLINT(bugprone-suspicious-include)

static int variable;

static void tells_the_program_from_the_stack(void **state)
{
	assert_true(sde_module_of(&variable).is_program);
	assert_null(sde_module_of(&state).inside);
}

static void notices_an_unloaded_library(void **state)
{
	void *library = dlopen("libresolv.so.2", RTLD_NOW), *function = dlsym(library, "ns_get16");
	Dl_info truth;
	assert_true(dladdr(function, &truth));
	struct module module = sde_module_of(function);
	assert_false(module.is_program || module.is_permanent);
	assert_true(sde_module_of(dlsym(RTLD_NEXT, "_cmocka_run_group_tests")).is_permanent);
	assert_int_equal(module.start, (uintptr_t)truth.dli_fbase);
	assert_true(sde_module_is_loaded(&module));
	dlclose(library);
	assert_false(sde_module_is_loaded(&module));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(tells_the_program_from_the_stack),
					    cmocka_unit_test(notices_an_unloaded_library) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
