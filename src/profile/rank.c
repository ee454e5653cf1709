#include "profile/rank.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

enum { LARGEST_ENVIRONMENT = 1 << 26, MOST_RANKS = 1 << 30, MOST_ANCESTORS = 32 };

// Slurm numbers the batch script and the shell of salloc from here, as steps that are not ranks.
#define FIRST_SPECIAL_STEP 0xfffffff0

// A launcher hands down the variables of the job that it runs in, so those that usually run inside others
// come first. PMI's variables are common to several launchers, and a mark tells whose they are.
static const struct launcher {
	const char *name, *rank, *count;
	const char *identity[4]; // variables that differ between launches, and not between ranks
	const char *mark;        // a variable that must be set too
	bool may_be_srun;
} launchers[] = {
	{ "Open MPI",
	  "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE",
	  { "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE" } },
	{ "Intel MPI", "PMI_RANK", "PMI_SIZE", { "I_MPI_HYDRA_UUID" }, .mark = "I_MPI_HYDRA_UUID" },
	{ "MPICH", "PMI_ID", .mark = "MPI_LOCALRANKID" },
	{ "MPICH", "PMI_RANK", "PMI_SIZE", { "PMI_JOBID" }, .mark = "MPI_LOCALRANKID" },
	{ "PMIx", "PMIX_RANK", .identity = { "PMIX_NAMESPACE" }, .may_be_srun = true },
	{ "MPICH", "PMI_RANK", "PMI_SIZE", { "PMI_JOBID" }, .may_be_srun = true },
	{ "MPICH", "PMI_ID", "PMI_SIZE" },
	{ "ALPS", "ALPS_APP_PE", .identity = { "ALPS_APP_ID" } },
	{ "Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", .may_be_srun = true },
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

static long slurm_step_id(const struct words *environment)
{
	long step = number(environment, "SLURM_STEP_ID");
	return step >= 0 ? step : number(environment, "SLURM_STEPID");
}

static long slurm_task_count(const struct words *environment)
{
	long count = number(environment, "SLURM_STEP_NUM_TASKS");
	return count >= 0 ? count : number(environment, "SLURM_NTASKS");
}

static bool writes_to_terminal(pid_t pid)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		scoped(mem) char *link = eformat("/proc/%d/fd/%d", pid, fd);
		char path[16] = "";
		if (readlink(link, path, sizeof(path) - 1) > 0 && starts_with(path, "/dev/pts/"))
			return true;
	}
	return false;
}

// srun --pty sets SLURM_PTY_PORT, but the steps that its shell starts inherit that. They get pipes.
static bool is_in_pty_shell(const struct words *environment)
{
	if (!variable(environment, "SLURM_PTY_PORT"))
		return false;
	return slurm_task_count(environment) <= 1 ||
	       (number(environment, "SLURM_TASK_PID") != environment->pid &&
		writes_to_terminal(environment->pid));
}

// A batch script and an interactive shell have SLURM_PROCID=0 as well.
static bool is_slurm_task(const struct words *environment)
{
	long step = slurm_step_id(environment);
	return number(environment, "SLURM_PROCID") > 0 ||
	       (step >= 0 && step < FIRST_SPECIAL_STEP && !is_in_pty_shell(environment));
}

// srun's plugins name a job JOB.STEP, with a prefix for PMIx. A later step or job inherits that name.
static bool is_left_from_a_shell(const struct words *environment, const struct launcher *launcher)
{
	if (number(environment, "SLURM_PROCID") < 0)
		return false;
	const char *name = variable(environment, launcher->identity[0]);
	if (!name) // A PMIx server always gives one.
		return starts_with(launcher->rank, "PMIX");
	if (starts_with(name, "slurm.pmix."))
		name += strlen("slurm.pmix.");
	if (!strchr(name, '.') || name[strspn(name, "0123456789.-")])
		return false;
	scoped(mem) char *own =
		eformat("%ld.%ld", number(environment, "SLURM_JOB_ID"), slurm_step_id(environment));
	return strcmp(name, own) != 0 || !is_slurm_task(environment);
}

static bool was_launched_by(const struct words *environment, const struct launcher *launcher)
{
	long rank = number(environment, launcher->rank);
	if (rank < 0 || rank >= MOST_RANKS || (launcher->mark && !variable(environment, launcher->mark)))
		return false;
	if (starts_with(launcher->rank, "SLURM"))
		return is_slurm_task(environment);
	return !launcher->may_be_srun || !is_left_from_a_shell(environment, launcher);
}

static const struct launcher *find_launcher(const struct words *environment)
{
	for (size_t i = 0; i < COUNT_OF(launchers); i++)
		if (was_launched_by(environment, &launchers[i]))
			return &launchers[i];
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
	long stated_count = -1;
	if (launcher) {
		rank.launcher = launcher->name;
		rank.number = number(environment, launcher->rank);
		rank.count = stated_count = launcher->count ? number(environment, launcher->count) : -1;
		if (rank.count < 0 && launcher->may_be_srun && is_slurm_task(environment) &&
		    rank.number == number(environment, "SLURM_PROCID"))
			rank.count = slurm_task_count(environment);
		if (rank.count <= rank.number || rank.count > MOST_RANKS)
			rank.count = -1;
		identity = (starts_with(launcher->rank, "PMI_") ? hydra_identity(environment->pid) : 0)
				   ?: hash_variables(environment, launcher->identity)
				   ?: hash_variables(environment, slurm_step);
	}
	// Under a launcher inside a step, only some ranks may take the step's count for theirs.
	uint64_t parts[] = { identity, stated_count, rank.array, rank.array_task };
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
