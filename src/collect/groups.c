#include "collect/groups.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/suggest.h"
#include "base/text.h"

struct routine routine_of(const char *symbol)
{
	static const char *const suffixes[] = { "_64_", "64_", "_64", "_" };
	struct routine routine = { 0 };
	symbol += starts_with(symbol, "scipy_") ? strlen("scipy_") : 0;
	size_t length = strlen(symbol);
	for (size_t i = 0; i < COUNT_OF(suffixes) && !routine.from_fortran; i++)
		if ((routine.from_fortran = ends_with(symbol, suffixes[i])))
			length -= strlen(suffixes[i]);
	if (length <= LONGEST_ROUTINE)
		memcpy(routine.name, symbol, length);
	return routine;
}

// `words` has a space before and after each.
static bool is_among(const char *words, const char *word, size_t length)
{
	char spaced[LONGEST_ROUTINE + 3];
	snprintf(spaced, sizeof(spaced), " %.*s ", (int)length, word);
	return length && strstr(words, spaced);
}

static bool has_precision(const char *name)
{
	return *name && strchr("sdcz", *name);
}

static bool is_blas_routine(const char *name)
{
	static const char operations[] = " asum axpy axpby copy dot dotc dotu nrm2 rot rotg rotm rotmg scal "
					 "swap gbmv gemv ger gerc geru hbmv hemv"
					 " her her2 hpmv hpr hpr2 sbmv spmv spr spr2 symv syr syr2 tbmv tbsv "
					 "tpmv tpsv trmv trsv gemm gemm3m gemmt"
					 " gemmtr hemm her2k herk symm syr2k syrk trmm trsm ";
	static const char mixed[] = " isamax idamax icamax izamax scasum dzasum scnrm2 dznrm2 csrot zdrot "
				    "csscal zdscal sdsdot dsdot ";
	return (has_precision(name) && is_among(operations, name + 1, strlen(name + 1))) ||
	       is_among(mixed, name, strlen(name));
}

// A precision, a kind of matrix and an operation.
static bool is_lapack_routine(const char *name)
{
	static const char matrices[] =
		" bb bd db di dt gb ge gg gt hb he hf hg hp hs la op or pb pf po pp ps pt sb sf sp st sy tb"
		" tf tg tp tr tz un up ";
	return has_precision(name) && strlen(name) >= 5 && is_among(matrices, name + 1, 2) &&
	       !is_blas_routine(name);
}

bool is_blas(const char *symbol)
{
	struct routine routine = routine_of(symbol);
	if (!starts_with(routine.name, "cblas_"))
		return is_blas_routine(routine.name);
	if (ends_with(routine.name, "_sub"))
		routine.name[strlen(routine.name) - strlen("_sub")] = '\0';
	return is_blas_routine(routine.name + strlen("cblas_"));
}

// So loose a shape needs the Fortran underscore, or `strlen` would be a triangular routine.
bool is_lapack(const char *symbol)
{
	struct routine routine = routine_of(symbol);
	if (starts_with(routine.name, "LAPACKE_"))
		return is_lapack_routine(routine.name + strlen("LAPACKE_")) &&
		       !ends_with(routine.name, "check");
	return routine.from_fortran && is_lapack_routine(routine.name);
}

static bool is_pblas_routine(const char *name)
{
	return is_blas_routine(name) ||
	       (has_precision(name) && is_among(" amax agemv ahemv asymv atrmv geadd tradd tran tranc tranu ",
						name + 1, strlen(name + 1)));
}

static bool is_pblas(const char *symbol)
{
	struct routine routine = routine_of(symbol);
	return routine.name[0] == 'p' && is_pblas_routine(routine.name + 1);
}

static bool is_scalapack(const char *symbol)
{
	struct routine routine = routine_of(symbol);
	return routine.from_fortran && routine.name[0] == 'p' && is_lapack_routine(routine.name + 1) &&
	       !is_pblas(symbol);
}

// FFTW exports its internals too.
bool is_fftw(const char *symbol)
{
	static const char *const interface[] = { "execute*",   "plan_dft*",    "plan_r2r*",
						 "plan_many*", "plan_guru*",   "destroy_plan*",
						 "mpi_plan_*", "mpi_execute*", NULL };
	const char *stem = strstr(symbol, "fftw"), *underscore = strchr(symbol, '_');
	return stem && stem - symbol <= 1 && underscore && underscore - symbol <= 5 &&
	       matches_any(underscore + 1, interface);
}

static bool is_mpi(const char *symbol)
{
	return matches_any(symbol, (const char *const[]){ "MPI_[A-Z][a-z_]*", "mpi_*_", NULL });
}

static const struct group groups[] = {
	{ "@blas", is_blas },   { "@lapack", is_lapack }, { "@scalapack", is_scalapack },
	{ "@pblas", is_pblas }, { "@fftw", is_fftw },     { "@mpi", is_mpi },
};

struct error *group_find(const char *name, const struct group **group)
{
	struct suggester near = { .wanted = name };
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		if (!strcasecmp(groups[i].name, name)) {
			*group = &groups[i];
			return NULL;
		}
		suggester_offer(&near, groups[i].name);
	}
	return error_new("there is no group %s%s", name,
			 near.count ? suggester_text(&near)
				    : "; there are @blas, @lapack, @scalapack, @pblas, @fftw and @mpi");
}
