#include "collect/arguments/routines.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum work { UNKNOWN, LINEAR, SQUARE, RANK_K, SIDED, LU, SOLVE, FORM_Q };

struct operation {
	const char *names; // without their precision; each between spaces
	uint8_t m, n, k;   // which arguments of the Fortran interface, counting from 1
	int8_t fourth;     // the side or, negated, the size of the workspace
	enum work work;
	double factor;
	uint8_t level; // in BLAS; 0 for LAPACK
};

// clang-format off
static const struct operation operations[] = {
	{ " axpy dot dotc dotu nrm2 ",                 0, 1, 0,   0, LINEAR,  2, 1 },
	{ " scal asum ",                               0, 1, 0,   0, LINEAR,  1, 1 },
	{ " gemv ",                                    2, 3, 0,   0, LINEAR,  2, 2 },
	{ " ger gerc geru ",                           1, 2, 0,   0, LINEAR,  2, 2 },
	{ " gbmv ",                                    2, 3, 0,   0, UNKNOWN, 0, 2 },
	{ " symv hemv spmv hpmv syr2 her2 spr2 hpr2 ", 0, 2, 0,   0, SQUARE,  2, 2 },
	{ " syr her spr hpr ",                         0, 2, 0,   0, SQUARE,  1, 2 },
	{ " sbmv hbmv ",                               0, 2, 3,   0, LINEAR,  4, 2 },
	{ " trmv trsv tpmv tpsv ",                     0, 4, 0,   0, SQUARE,  1, 2 },
	{ " tbmv tbsv ",                               0, 4, 5,   0, LINEAR,  2, 2 },
	{ " gemm gemm3m ",                             3, 4, 5,   0, LINEAR,  2, 3 },
	{ " gemmt gemmtr ",                            0, 4, 5,   0, RANK_K,  1, 3 },
	{ " syrk herk ",                               0, 3, 4,   0, RANK_K,  1, 3 },
	{ " syr2k her2k ",                             0, 3, 4,   0, RANK_K,  2, 3 },
	{ " symm hemm ",                               3, 4, 0,   1, SIDED,   2, 3 },
	{ " trmm trsm ",                               5, 6, 0,   1, SIDED,   1, 3 },
	{ " getrf ",                                   1, 2, 0,   0, LU,      1 },
	{ " geqrf gelqf geqlf gerqf ",                 1, 2, 0,  -7, LU,      2 },
	{ " geqp3 ",                                   1, 2, 0,  -8, LU,      2 },
	{ " getri ",                                   0, 1, 0,  -6, LU,      2 },
	{ " potrf pptrf ",                             0, 2, 0,   0, LU,      0.5 },
	{ " sytrf hetrf ",                             0, 2, 0,  -7, LU,      0.5 },
	{ " potri ",                                   0, 2, 0,   0, LU,      1 },
	{ " trtri ",                                   0, 3, 0,   0, LU,      0.5 },
	{ " sytrd hetrd ",                             0, 2, 0,  -9, LU,      2 },
	{ " getrs potrs sytrs hetrs ",                 0, 2, 3,   0, RANK_K,  2 },
	{ " trtrs ",                                   0, 4, 5,   0, RANK_K,  1 },
	{ " gesv ",                                    0, 1, 2,   0, SOLVE,   1 },
	{ " posv ",                                    0, 2, 3,   0, SOLVE,   0.5 },
	{ " sysv hesv ",                               0, 2, 3, -10, SOLVE,   0.5 },
	{ " orgqr ungqr orglq unglq ",                 1, 2, 3,  -8, FORM_Q },
	{ " ormqr unmqr ormlq unmlq ",                 3, 4, 5, -12 },
	{ " gels ",                                    2, 3, 4, -10 },
	{ " gelsd gelss gelsy ",                       1, 2, 3, -12 },
	{ " syev heev syevd heevd ",                   0, 3, 0,  -8 },
	{ " sygv hegv sygvd hegvd ",                   0, 4, 0, -11 },
	{ " syevr heevr syevx heevx ",                 0, 4, 0 },
	{ " sygvx hegvx ",                             0, 5, 0 },
	{ " geev ggev spev hpev spevd hpevd ",         0, 3, 0 },
	{ " gesvd ",                                   3, 4, 0, -13 },
	{ " gesdd ",                                   2, 3, 0, -12 },
	{ " gbsv gtsv ptsv gttrf pttrf ",              0, 1, 0 },
	{ " gbtrf gebrd ",                             1, 2, 0 },
	{ " gbtrs gttrs pbsv pbtrf pbtrs stev stevd stedc steqr gecon pocon ", 0, 2, 0 },
};

// LAPACK's other drivers and factorisations, whose calls of BLAS must not pass for the application's.
static const char *const unshaped[] = {
	"*sv", "*sv[xd]*", "*ev", "*ev[cdrx]", "*gv", "*gv[dx]", "*gst", "*es", "*esx", "*tr[fsid]", "*rfs", "*con",
	"*[bh]rd", "*eqr", "*eqz", "*emr", "*ein", "*ebz", "?[ou][rn][gm][bht]r", "?tr[se][yex][lnc]", "*qrt", "*lse",
	"*glm", NULL,
};
// clang-format on

// Any other of BLAS's first level.
static const struct operation of_vectors = { .n = 1, .level = 1 };

// What their longest lists of arguments put on the stack, with Fortran's hidden lengths of strings.
enum { BLAS_STACK_WORDS = 12, LAPACK_STACK_WORDS = 40, PLANNER_STACK_WORDS = 8 };

static const struct operation *find_operation(const char *name)
{
	char spaced[LONGEST_ROUTINE + 3];
	snprintf(spaced, sizeof(spaced), " %s ", name + 1);
	for (size_t i = 0; strchr("sdcz", *name) && i < COUNT_OF(operations); i++)
		if (strstr(operations[i].names, spaced))
			return &operations[i];
	return NULL;
}

static bool fftw_routine_of(const char *symbol, struct shaped_routine *routine)
{
	static const char *const planners[] = { "plan_many_", "plan_guru_", "plan_guru64_" };
	bool is_fortran = !starts_with(symbol, "fftw");
	const char *action = strchr(symbol, '_') + 1;
	unsigned step = is_fortran ? EXECUTES_FROM_FORTRAN : EXECUTES;
	for (unsigned i = 0; i < COUNT_OF(planners); i++)
		if (!is_fortran && starts_with(action, planners[i]))
			step = PLANS_MANY + i +
			       (strstr(action, "r2") || strstr(action, "2r") ? OF_REAL_DATA : 0);
	*routine = (struct shaped_routine){ .recipe = { .form = OF_PLAN, .operands = step },
					    .stack_words = step < PLANS_MANY ? 0 : PLANNER_STACK_WORDS };
	return step >= PLANS_MANY || starts_with(action, "execute");
}

static unsigned pack_operands(const struct operation *operation, bool is_c)
{
	// From its second level on, CBLAS takes the order of the elements first.
	unsigned shift = is_c && operation->level > 1, packed = 0;
	const unsigned positions[] = { operation->m, operation->n, operation->k, abs(operation->fourth) };
	for (int i = 0; i < OPERANDS; i++)
		packed |= (positions[i] ? positions[i] + shift : 0) << 4 * i;
	return packed;
}

bool shaped_routine_of(const char *symbol, struct shaped_routine *routine)
{
	if (is_fftw(symbol))
		return fftw_routine_of(symbol, routine);
	struct routine stem = routine_of(symbol);
	bool is_c = starts_with(stem.name, "cblas_"),
	     in_blas = (is_c || stem.from_fortran) && is_blas(symbol);
	const char *name = stem.name + (is_c ? strlen("cblas_") : 0);
	bool in_lapack =
		stem.from_fortran && !strchr(name, '_') && !starts_with(name + 1, "la") && is_lapack(symbol);
	if ((!in_blas && !in_lapack) || strstr(name, "rotg") || strstr(name, "rotmg"))
		return false;
	*routine = (struct shaped_routine){ .stack_words = in_blas ? BLAS_STACK_WORDS : LAPACK_STACK_WORDS,
					    .is_complex = strchr("cz", *name) };
	snprintf(routine->name, sizeof(routine->name), "%.*s", (int)strcspn(name, "_"), name);
	const struct operation *operation = find_operation(routine->name) ?: in_blas ? &of_vectors : NULL;
	if (!operation)
		return strlen(name) <= strlen("dgesvxx") && matches_any(name, unshaped);
	// Some libraries return a complex number through a hidden first argument.
	if (!is_c && routine->is_complex && starts_with(name + 1, "dot"))
		return true;
	routine->operation = operation;
	routine->recipe = (union shape_recipe){ .form = is_c                   ? BY_VALUE
							: strstr(symbol, "64") ? BY_WIDE_REFERENCE
									       : BY_REFERENCE,
						.operands = pack_operands(operation, is_c),
						.fourth_is_side = operation->fourth > 0 };
	return true;
}

static double real_flops(const struct operation *operation, double m, double n, double k,
			 bool is_on_the_right)
{
	double least = fmin(m, n), most = fmax(m, n);
	switch (operation->work) {
	case LINEAR:
		return operation->factor * (operation->m ? m : 1) * n * (operation->k ? k : 1);
	case SQUARE:
		return operation->factor * n * n;
	case RANK_K:
		return operation->factor * n * n * k;
	case SIDED:
		return operation->factor * m * n * (is_on_the_right ? n : m);
	case LU:
		return operation->factor * least * least * (most - least / 3);
	case SOLVE:
		return operation->factor * 2 / 3 * n * n * n + 2 * n * n * k;
	case FORM_Q:
		return 4 * m * n * k - 2 * (m + n) * k * k + 4.0 / 3 * k * k * k;
	default:
		return NAN;
	}
}

// FFTW's own measure: 5 N log2(N), and half of that for real data.
static struct call_shape shape_of_plan(const struct shaped_routine *routine, const double *sizes,
				       uint64_t fourth)
{
	struct call_shape shape = { sizes[0] ?: NAN, sizes[1] ?: NAN, sizes[2] ?: NAN,
				    (double)(fourth >> 1) ?: NAN, NAN };
	double points = shape.m * fmax(shape.n, 1) * fmax(shape.k, 1);
	if (routine->recipe.operands < PLANS_MANY)
		shape.flops = (fourth & 1 ? 2.5 : 5) * points * log2(points) * shape.batch;
	return shape;
}

struct call_shape shape_of(const struct shaped_routine *routine, const double sizes[static 3],
			   uint64_t fourth)
{
	const struct operation *operation = routine->operation;
	if (routine->recipe.form == OF_PLAN)
		return shape_of_plan(routine, sizes, fourth);
	if (!operation)
		return (struct call_shape){ NAN, NAN, NAN, NAN, NAN };
	struct call_shape shape = { operation->m ? sizes[0] : NAN, operation->n ? sizes[1] : NAN,
				    operation->k ? sizes[2] : NAN, NAN };
	// A complex multiplication takes six operations, and with its addition eight.
	double times = !routine->is_complex ? 1 : strstr(routine->name, "scal") ? 6 : 4;
	shape.flops = fourth == SHAPE_ONLY_A_QUERY ? NAN
						   : times * real_flops(operation, shape.m, shape.n, shape.k,
									fourth == SHAPE_ON_THE_RIGHT);
	return shape;
}
