#include "profile/rank.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

enum { LARGEST_ENVIRONMENT = 1 << 26, MOST_RANKS = 1 << 30, MOST_ANCESTORS = 32 };

// Slurm numbers the batch script and the shell of salloc from here, as steps that are not ranks.
#define FIRST_SPECIAL_STEP 0xfffffff0

// A launcher inside a Slurm job hands down Slurm's variables too, so Slurm comes last.
static const struct launcher {
	const char *name, *rank, *count;
	const char *identity[4]; // variables that differ between launches, and not between ranks
} launchers[] = {
	{ "Open MPI",
	  "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE",
	  { "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE" } },
	{ "PMIx", "PMIX_RANK", "SLURM_STEP_NUM_TASKS", { "PMIX_NAMESPACE" } },
	{ "MPICH", "PMI_RANK", "PMI_SIZE", { "PMI_JOBID" } },
	{ "MPICH", "PMI_ID", "PMI_SIZE" },
	{ "Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
};

static const char *const slurm_step[] = { "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", NULL };

static const struct scheduler {
	const char *array, *task;
	long first_task; // LSF gives index 0 to a job that is no array
} schedulers[] = {
	{ "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID" },
	{ "PBS_JOBID", "PBS_ARRAY_INDEX" },
	{ "PBS_JOBID", "PBS_ARRAYID" },
	{ "LSB_JOBID", "LSB_JOBINDEX", 1 },
	{ "JOB_ID", "SGE_TASK_ID" },
};

// NUL-separated strings from /proc/PID. For tare's own variables, `bytes` is NULL.
struct words {
	pid_t pid;
	char *bytes;
	size_t size;
};

static void drop_words(struct words *words)
{
	free(words->bytes);
}

static struct words read_words(pid_t pid, const char *name)
{
	struct words words = { .pid = pid };
	scoped(mem) char *path = eformat("/proc/%d/%s", pid, name);
	error_free(file_read(path, LARGEST_ENVIRONMENT, &words.bytes, &words.size));
	words.bytes = words.bytes ?: estrdup("");
	return words;
}

// The first for NULL, and NULL after the last.
static const char *next_word(const struct words *words, const char *word)
{
	word = word ? word + strlen(word) + 1 : words->bytes;
	return word < words->bytes + words->size ? word : NULL;
}

static const char *variable(const struct words *environment, const char *name)
{
	if (!environment->bytes)
		return getenv(name);
	size_t length = strlen(name);
	for (const char *word = NULL; (word = next_word(environment, word));)
		if (!strncmp(word, name, length) && word[length] == '=')
			return word + length + 1;
	return NULL;
}

// The number that the variable starts with, or -1.
static long number(const struct words *environment, const char *name)
{
	const char *text = variable(environment, name);
	return text && isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : -1;
}

// A batch script and an interactive shell have SLURM_PROCID=0 as well.
static bool is_slurm_task(const struct words *environment)
{
	long step = number(environment, "SLURM_STEP_ID");
	if (step < 0)
		step = number(environment, "SLURM_STEPID");
	return number(environment, "SLURM_PROCID") > 0 ||
	       (step >= 0 && step < FIRST_SPECIAL_STEP && !variable(environment, "SLURM_PTY_PORT"));
}

static const struct launcher *find_launcher(const struct words *environment)
{
	for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers);
	     launcher++) {
		long rank = number(environment, launcher->rank);
		if (rank >= 0 && rank < MOST_RANKS &&
		    (!starts_with(launcher->rank, "SLURM") || is_slurm_task(environment)))
			return launcher;
	}
	return NULL;
}

static pid_t parent_of(pid_t pid)
{
	scoped(words) struct words status = read_words(pid, "status");
	const char *line = strstr(status.bytes, "\nPPid:");
	return line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

static uint64_t mix(uint64_t hash, const char *text)
{
	return hash_number(hash + 1) ^ hash_text(text);
}

// MPICH's launcher names its job in no variable. But its proxy on every node has mpiexec's address as an
// argument. 0 if there is no such ancestor.
static uint64_t hydra_identity(pid_t pid)
{
	for (int depth = 0; depth < MOST_ANCESTORS && (pid = parent_of(pid)) > 1; depth++) {
		scoped(words) struct words command = read_words(pid, "cmdline");
		if (strcmp(base_name(command.bytes), "hydra_pmi_proxy") != 0)
			continue;
		for (const char *word = NULL; (word = next_word(&command, word));)
			if (!strcmp(word, "--control-port"))
				return mix(0, next_word(&command, word) ?: "");
	}
	return 0;
}

// 0 if none of them is set.
static uint64_t hash_variables(const struct words *environment, const char *const *names)
{
	uint64_t hash = 0;
	for (; *names; names++)
		if (variable(environment, *names))
			hash = mix(hash, variable(environment, *names));
	return hash;
}

static void find_array(const struct words *environment, struct rank *rank)
{
	for (size_t i = 0; i < COUNT_OF(schedulers) && rank->array_task < 0; i++) {
		long task = number(environment, schedulers[i].task),
		     array = number(environment, schedulers[i].array);
		if (task >= schedulers[i].first_task) {
			rank->array_task = task;
			rank->array = array < 0 ? 0 : array;
		}
	}
}

static struct rank rank_by(const struct words *environment)
{
	struct rank rank = { .number = -1, .count = -1, .array = -1, .array_task = -1 };
	find_array(environment, &rank);
	const struct launcher *launcher = find_launcher(environment);
	uint64_t identity = 0;
	if (launcher) {
		rank.launcher = launcher->name;
		rank.number = number(environment, launcher->rank);
		rank.count = number(environment, launcher->count);
		if (rank.count < 0 && rank.number == number(environment, "SLURM_PROCID") &&
		    !variable(environment, "HYDI_CONTROL_FD"))
			rank.count = number(environment, "SLURM_NTASKS");
		if (rank.count <= rank.number || rank.count > MOST_RANKS)
			rank.count = -1;
		identity = (starts_with(launcher->rank, "PMI_") ? hydra_identity(environment->pid) : 0)
				   ?: hash_variables(environment, launcher->identity)
				   ?: hash_variables(environment, slurm_step);
	}
	uint64_t parts[] = { identity, rank.count, rank.array, rank.array_task };
	snprintf(rank.launch, sizeof(rank.launch), "%012" PRIx64, hash_bytes(parts, sizeof(parts)) >> 16);
	return rank;
}

struct rank rank_of_self(void)
{
	return rank_by(&(struct words){ .pid = getpid() });
}

struct rank rank_of_process(pid_t pid)
{
	scoped(words) struct words environment = read_words(pid, "environ");
	return rank_by(&environment);
}

void profile_add_job(struct profile *profile, int64_t run, const struct rank *rank)
{
	profile_write(profile, "INSERT OR IGNORE INTO job VALUES (?, ?, ?, ?, ?)", run, rank->launch,
		      rank->launcher, sql_integer_if(rank->count >= 0, rank->count),
		      sql_integer_if(rank->array_task >= 0, rank->array_task));
}
