// two_sqlites PROBED.so PLAIN.so REPEATS [watch]: runs a workload with phases on two copies of SQLite, taking
// turns statement by statement, so that the machine's drift hits both alike. Prints the CPU seconds of each.
// With `watch` it also watches the clock between turns, and prints for how long, and for how much of that
// something else had its core.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char *const phases[] = {
	"INSERT INTO orders (customer, note) WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM "
	"n LIMIT 40)"
	" SELECT (i * 37 + last_insert_rowid()) % 811, format('order %d of %x', i, i * 40503) FROM n",
	"SELECT count(*) FROM orders WHERE id < 1500 AND note GLOB '*3 of *a*'",
	"SELECT customer, note FROM orders WHERE id < 600 ORDER BY note, customer DESC",
	"SELECT count(b.note) FROM orders a JOIN orders b ON b.id = a.customer * 3 WHERE a.id < 900",
	"SELECT customer % 7, max(replace(note, ' ', '_')), avg(customer) FROM orders WHERE id < 500 GROUP "
	"BY 1",
};

struct sqlite {
	int (*exec)(void *, const char *, void *, void *, char **);
	void *database;
	double seconds;
};

static double seconds_on(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double watched, stolen;

static void watch(double seconds)
{
	const double shortest_theft = 1e-6;
	double before = seconds_on(CLOCK_MONOTONIC);
	for (double own = 0; own < seconds;) {
		double step = seconds_on(CLOCK_MONOTONIC) - before;
		*(step < shortest_theft ? &own : &stolen) += step;
		before += step;
	}
	watched += seconds;
}

static void execute(struct sqlite *sqlite, const char *sql)
{

	char *error = NULL;
	double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	if (sqlite->exec(sqlite->database, sql, NULL, NULL, &error)) {
		fprintf(stderr, "%s\n", error);
		exit(1);
	}
	sqlite->seconds += seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
}

static struct sqlite load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	struct sqlite sqlite = { .exec = dlsym(library, "sqlite3_exec") };
	((int (*)(const char *, void **))dlsym(library, "sqlite3_open"))(":memory:", &sqlite.database);
	execute(&sqlite, "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer, note); CREATE INDEX who ON "
			 "orders (customer)");
	return sqlite;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	struct sqlite copies[] = { load(argv[1]), load(argv[2]) };
	for (size_t phase = 0; phase < sizeof(phases) / sizeof(*phases); phase++)
		for (long i = strtol(argv[3], NULL, 10); i > 0; i--) {
			execute(&copies[i % 2], phases[phase]);
			execute(&copies[!(i % 2)], phases[phase]);
			if (argc > 4)
				watch(2 * copies[1].seconds - watched);
		}
	printf("%f %f %f %f\n", copies[0].seconds, copies[1].seconds, watched, stolen);
}
