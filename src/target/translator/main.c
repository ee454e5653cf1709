// The translator is an ordinary executable that loads the program into its own process and hands it the
// stack that the kernel made. From then on it uses the C library only underneath Zydis.
//
// `tare cache` starts it as `tare-translator OFFER PATH ARG0 [ARG...]`, and it then execs PATH just
// as it would for a program that asked to.
#include "target/translator/channel.h"
#include "target/translator/code_cache.h"
#include "target/translator/counters.h"
#include "target/translator/dispatch.h"
#include "target/translator/exec.h"
#include "target/translator/fpu.h"
#include "target/translator/loader.h"
#include "target/translator/memory_limits.h"
#include "target/translator/notes.h"
#include "target/translator/own_memory.h"
#include "target/translator/recorder.h"
#include "target/translator/sandbox.h"
#include "target/translator/signals.h"
#include "target/translator/store.h"
#include "target/translator/threads.h"
#include "target/translator/watch.h"

#include <stdio.h>
#include <sys/prctl.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, INITIAL_FLAGS = 0x202 };

static struct handover handover;

static struct thread *create_first_thread(void)
{
	own_memory_init();
	segment_bases_init();
	threads_init();
	struct thread *thread = threads_add(NULL);
	if (!thread)
		sys_give_up("out of memory for the translator", "");
	thread->run = dispatch;
	watch_reset(thread);
	thread_adopt(thread);
	signals_init(thread->process);
	return thread;
}

static int launch(int argc, char **argv, char **environment)
{
	if (argc < 4)
		sys_give_up("the translator is started by 'tare cache', not by hand", "");
	const char *path = argv[2];
	struct limit limits[LIMIT_COUNT] = { 0 };
	limits_make_room(limits);
	if (!channel_connect(argv[1], 0))
		sys_give_up("the translator cannot map ", argv[1]);
	struct exec_call call = { AT_FDCWD, (uint64_t)path, (uint64_t)&argv[3], (uint64_t)environment, 0 };
	struct thread *thread = create_first_thread();
	limits_adopt(thread->process->limits, limits);
	long error = -exec_run(thread, call);
	fprintf(stderr, "tare: run %s: %s\n", path, strerror((int)error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

// Taking the handover left a gap between the environment and the auxiliary vector.
static Elf64_auxv_t *close_gap(char **environment)
{
	while (*environment)
		environment++;
	Elf64_auxv_t *vector = (Elf64_auxv_t *)(environment + 1), *to = vector;
	const Elf64_auxv_t *from = (Elf64_auxv_t *)(environment + 2);
	for (bool more = true; more; to++, from++) {
		Elf64_auxv_t entry = *from;
		*to = entry;
		more = entry.a_type != AT_NULL;
	}
	return vector;
}

static void take_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	sys(SYS_prctl, PR_SET_NAME, slash ? slash + 1 : path);
}

static void start_program(void *thread)
{
	fpu_reset();
	set_fs_base(0);
	dispatch(thread);
}

int main(int argc, char **argv, char **environment)
{
	if (!exec_take_handover(environment, &handover))
		return launch(argc, argv, environment);
	sandbox_has_filter = handover.has_filter;
	bool is_connected = channel_connect(handover.offer, handover.mark);
	sys(SYS_prctl, PR_SET_TSC, handover.counter_mode);
	if (!is_connected) { // The collector has just gone.
		struct limit limits[LIMIT_COUNT] = { 0 };
		limits_adopt(limits, handover.limits);
		limits_remove_allowance(limits, true);
		sys(SYS_fcntl, handover.program, F_SETFD, FD_CLOEXEC);
		sys(SYS_execveat, handover.program, "", argv, environment, AT_EMPTY_PATH);
		sys_give_up("cannot run ", handover.name);
	}
	struct thread *thread = create_first_thread();
	limits_adopt(thread->process->limits, handover.limits);
	if (!recorder_new_image() || !store_reserve() || (options.counts_only && !counters_init()))
		sys_give_up("no address space for translated code (see 'ulimit -v') in ", handover.name);
	thread->context.pc = loader_load(handover.program, handover.name, argv, close_gap(environment));
	if (!thread->context.pc || !code_cache_init())
		sys_give_up("cannot map the segments of ", handover.name);
	exec_set_own_program(handover.program);
	sys(SYS_close, handover.program);
	take_name(handover.name);
	recorder_announce_self(thread, handover.replaces);
	thread->context.registers[RSP] = (uint64_t)(argv - 1);
	thread->context.flags = INITIAL_FLAGS;
	notes_main_stack(thread);
	call_on_stack(thread_stack_top(thread), start_program, thread);
}
