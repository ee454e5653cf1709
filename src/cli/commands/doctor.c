// Tries each thing that tare needs of the machine, rather than guessing from its settings. The parts come
// first, since a part that fails tells the fix; then tare itself is run.
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/shared_memory.h"
#include "base/text.h"
#include "binary/symbols.h"
#include "cli/command.h"
#include "cli/rehearsal.h"
#include "collect/counters/counting.h"
#include "collect/counters/events.h"
#include "collect/counters/libpfm.h"
#include "collect/devices/support.h"
#include "collect/perf/access.h"
#include "collect/perf/ring.h"
#include "launch/proc.h"
#include "launch/scheduler_clocks.h"
#include "report/formats.h"
#include "report/terminal.h"

extern const struct command doctor_command;

// Each trial gives NULL, or what is wrong and how to mend it.

static struct error *rewrite_code(pid_t pid)
{
	scoped(fd) int fd = proc_open_memory(pid, O_RDWR);
	const void *code = rewrite_code;
	if (fd < 0 || pwrite(fd, code, 1, (off_t)code) != 1)
		return error_new("a child's code cannot be written through /proc/PID/mem (%s); boot with "
				 "proc_mem.force_override=ptrace, and mount /proc writable",
				 strerror(errno));
	return NULL;
}

static struct error *try_tracing(void)
{
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, "start a process");
	if (pid == 0) {
		alarm(5);
		pause();
		_exit(0);
	}
	struct error *error =
		ptrace(PTRACE_SEIZE, pid, NULL, NULL)
			? error_new("a child cannot be traced (%s); set kernel.yama.ptrace_scope to 1 or "
				    "less, and in a container allow ptrace (Docker: --cap-add SYS_PTRACE)",
				    strerror(errno))
			: rewrite_code(pid);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return error;
}

static struct error *try_probes(void)
{
	static bool works; // Other trials build on it.
	TRY(works ? NULL : try_tracing() ?: rehearse_probes());
	works = true;
	return NULL;
}

static struct error *try_switching(void)
{
	return try_probes() ?: rehearse_switching();
}

static bool may_trace_anything(void)
{
	enum { CAP_SYS_PTRACE = 19 };
	scoped(mem) char *status = proc_read(getpid(), "status", NULL);
	const char *line = status ? strstr(status, "\nCapEff:") : NULL;
	return line && strtoull(line + strlen("\nCapEff:"), NULL, 16) >> CAP_SYS_PTRACE & 1;
}

static struct error *try_attaching(void)
{
	TRY(try_probes());
	long scope = proc_ptrace_scope();
	if (scope && !may_trace_anything())
		return error_new(
			"kernel.yama.ptrace_scope is %ld; 'sysctl kernel.yama.ptrace_scope=0' allows it",
			scope);
	return rehearse_attaching();
}

static struct error *try_shared_memory(void)
{
	struct shared_memory memory = { 0 };
	TRY(shared_memory_create(&memory, "tare-doctor", 4096, 4096));
	scoped(fd) int fd = open(memory.path, O_RDWR | O_CLOEXEC);
	void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	struct error *error =
		fd < 0 ? error_new("%s cannot be opened; mount /proc", memory.path)
		: code == MAP_FAILED
			? error_new("code cannot run from it (%s); a security policy forbids that",
				    strerror(errno))
			: NULL;
	munmap(code, 4096);
	shared_memory_destroy(&memory);
	return error;
}

static struct error *try_counting(const char *name)
{
	struct event event;
	scoped(fd) int fd = -1;
	TRY(event_find(name, &event));
	return event_open(&event, 0, COUNT_WHEN_ENABLED, &fd);
}

static struct error *try_sampling(void)
{
	scoped(error) struct error *refusal = try_counting("cpu-clock");
	if (refusal)
		return error_new("%s; the timer sampler stands in", error_message(refusal));
	struct perf_event_attr attr = perf_dummy_event();
	scoped(fd) int fd = perf_open(&attr, 0, -1);
	struct perf_ring ring;
	if (fd < 0 || !perf_ring_map(&ring, fd, 128 << 10))
		return error_new(
			"too little memory may be locked; raise 'ulimit -l' or kernel.perf_event_mlock_kb");
	take_fd(&fd);
	perf_ring_close(&ring);
	return rehearse_sampling("perf");
}

static struct error *try_kernel_time(void)
{
	return try_counting("cpu-clock:k");
}

static struct error *try_timer_sampler(void)
{
	return rehearse_sampling("timer");
}

static struct error *try_thread_clocks(void)
{
	return scheduler_clocks_of(getpid(), gettid()).timeslices
		       ? NULL
		       : error_new("the kernel keeps none; use one with CONFIG_SCHED_INFO");
}

static struct error *try_software_counters(void)
{
	return try_counting("page-faults");
}

static struct error *try_hardware_counters(void)
{
	return try_counting("instructions");
}

static struct error *try_libpfm(void)
{
	return libpfm_is_usable() ? NULL : error_new("install libpfm4-dev, and build tare again");
}

static int find_libc(struct dl_phdr_info *library, size_t size, void *image)
{
	if (!starts_with(base_name(library->dlpi_name), "libc.so"))
		return 0;
	error_free(image_open(library->dlpi_name, image));
	return 1;
}

static struct error *try_libc_names(void)
{
	scoped(image) struct image *libc = NULL;
	dl_iterate_phdr(find_libc, &libc);
	return libc && !image_symbols(libc)->stripped
		       ? NULL
		       : error_new("they show as libc.so.6+OFFSET; install libc6-dbg (glibc-debuginfo)");
}

static const struct trial {
	const char *name, *gives;
	struct error *(*run)(void);
} trials[] = {
	{ "probes", "calls and times of functions", try_probes },
	{ "live patching", "switching probes to hold the budget", try_switching },
	{ "attaching", "record -p, for your running processes", try_attaching },
	{ "shared memory", "what probes and libraries write to", try_shared_memory },
	{ "sampling", "call stacks, by perf events", try_sampling },
	{ "kernel time", "samples and counts inside system calls", try_kernel_time },
	{ "timer sampler", "call stacks without perf events", try_timer_sampler },
	{ "translator", "tare cache", rehearse_cache },
	{ "thread clocks", "time spent ready and blocked", try_thread_clocks },
	{ "software counters", "page faults and CPU time", try_software_counters },
	{ "hardware counters", "cycles, instructions and misses", try_hardware_counters },
	{ "libpfm4", "the processor's own event names", try_libpfm },
	{ "libc names", "names of the C library's inner functions", try_libc_names },
};

enum { NAME, WORKS, GIVES, FIX };

static void add_row(void *context, const char *name, const char *gives, const char *fix)
{
	struct table *table = context;
	table_add_text(table, name);
	table_add_integer(table, !fix);
	table_add_text(table, gives);
	table_add_text(table, fix);
}

static void examine(struct table *table)
{
	static const char *const columns[] = {
		[NAME] = "name", [WORKS] = "works", [GIVES] = "gives", [FIX] = "fix"
	};
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		table_add_column(table, columns[i]);
	table->columns.items[WORKS].is_flag = true;
	for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
		scoped(error) struct error *fault = trial->run();
		add_row(table, trial->name, trial->gives, fault ? error_message(fault) : NULL);
	}
	devices_describe_support(add_row, table);
}

static void write_checklist(const struct table *table)
{
	for (size_t row = 0; row < table_rows(table); row++) {
		bool works = table_cell(table, row, WORKS)->integer;
		printf("%-4s %-18s %s\n", works ? "ok" : "NO", table_cell(table, row, NAME)->text,
		       table_cell(table, row, GIVES)->text);
		if (!works) {
			int indent = printf("     -> ");
			terminal_write_wrapped(table_cell(table, row, FIX)->text, indent, indent, stdout);
		}
	}
}

static struct error *doctor(char **arguments)
{
	const struct format *format = NULL;
	TRY(command_parse(&doctor_command, arguments, &format));
	if (arguments[0])
		return error_new("doctor takes no operands; 'tare list functions %s' looks at a program",
				 arguments[0]);
	scoped(table) struct table table = { 0 };
	examine(&table);
	if (format && format->write != table_write_text)
		format->write(&table, stdout);
	else
		write_checklist(&table);
	return finish_stream(stdout, "the list");
}

static int run(char **arguments)
{
	return fail_with(EXIT_ERROR, doctor(arguments));
}

const struct command doctor_command = {
	.name = "doctor",
	.position = 110,
	.operands = "",
	.summary = "Say what this machine allows, and the fix for what it does not",
	.examples = "  tare doctor\n"
		    "  srun tare doctor --format csv\n",
	.flags =
		(const struct flag[]){ { "format", 0, "FORMAT", set_format, 0, "text, csv or json" }, { 0 } },
	.run = run,
};
