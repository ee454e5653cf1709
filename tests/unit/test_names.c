// Names and quantities, as people write them.
#include "base/units.h"
#include "binary/demangle.h"
#include "collect/groups.h"
#include "unit.h"

static void names_lose_their_types(void **state)
{
	static const char *const cases[][2] = {
		{ "ns::grid<std::pair<int, int> >::relax<2>", "ns::grid::relax" },
		{ "ns::operator<< <char>", "ns::operator<<" },
		{ "ns::pointer<int>::operator->", "ns::pointer::operator->" },
		{ "linear_operator<std::vector<int> >::apply", "linear_operator::apply" },
		{ "m::gen::<u8>", "m::gen" },
		{ "<m::Grid<u64>>::relax", "m::Grid::relax" },
		{ "<m::Grid<fn() -> u8> as m::Step<u8>>::step", "m::Grid::step" },
		{ "open<int", "open" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		scoped(mem) char *bare = name_without_types(cases[i][0]);
		assert_string_equal(bare, cases[i][1]);
	}
}

static void symbols_are_demangled(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN6solver4stepEid", "solver::step(int, double)" },
		{ "__mesh_MOD_refine", "mesh::refine" },
		{ "mesh_mp_refine_", "mesh::refine" },
		{ "_QMmeshPrefine", "mesh::refine" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "dgemm_", "dgemm_" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		scoped(mem) char *name = demangle(cases[i][0], DEMANGLE_PARAMETERS);
		assert_string_equal(name, cases[i][1]);
	}
}

static void groups_hold_their_routines_only(void **state)
{
	static const char *const names[] = { "@blas", "@lapack", "@pblas", "@scalapack", "@fftw", "@mpi" };
	static const char *const cases[][2] = {
		{ "dgemm_", "@blas" },       { "cblas_zdotc_sub", "@blas" }, { "scipy_dgemm_64_", "@blas" },
		{ "idamax_", "@blas" },      { "dgetrf_", "@lapack" },       { "LAPACKE_zheev", "@lapack" },
		{ "pdgemm_", "@pblas" },     { "pdgetrf_", "@scalapack" },   { "fftwf_execute_dft", "@fftw" },
		{ "MPI_Allreduce", "@mpi" }, { "mpi_bcast_", "@mpi" },       { "strlen", "" },
		{ "dgemm_kernel", "" },      { "fftw_plan_awake", "" },
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct group *group = NULL;
		assert_succeeds(group_find(names[i], &group));
		for (size_t k = 0; group && k < COUNT_OF(cases); k++)
			if (group->contains(cases[k][0]) != !strcmp(cases[k][1], names[i]))
				fail_msg("%s and %s", cases[k][0], names[i]);
	}
	assert_fails_with(group_find("@blaz", &(const struct group *){ NULL }), "did you mean @blas");
}

static void quantities_are_taken_as_typed(void **state)
{
	double value = 0;
	uint64_t bytes = 0;
	assert_succeeds(parse_percent("0,5 %", &value));
	assert_near(value, 0.005, 1e-12);
	assert_succeeds(parse_duration("200ms", &value));
	assert_near(value, 0.2, 1e-12);
	assert_succeeds(parse_duration("+2\u00a0minutes", &value));
	assert_near(value, 120, 0);
	assert_succeeds(parse_size("32KiB", &bytes));
	assert_int_equal(bytes, 32768);
	assert_fails_with(parse_percent("-5", &value), "such as 5%");
	assert_fails_with(parse_duration("1,000ms", &value), "such as 200ms");
	assert_string_equal(format_duration(0.00125).text, "1.25 ms");
	assert_string_equal(format_count(-1234567).text, "-1,234,567");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_demangled),
		cmocka_unit_test(names_lose_their_types),
		cmocka_unit_test(groups_hold_their_routines_only),
		cmocka_unit_test(quantities_are_taken_as_typed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
