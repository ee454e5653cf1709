// Code that moves, changes or uses odd instructions, and the ways to start threads and programs.
// build: gcc -O2 -g -D_GNU_SOURCE -mno-red-zone -pthread {src} -o {out}
// lint: -D_GNU_SOURCE
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/shm.h>

#include "corners.h"

enum { RWX = PROT_READ | PROT_WRITE | PROT_EXEC };

static const char *own_path;

static long call(const void *code)
{
	return ((long (*)(void))code)();
}

static void write_constant(uint8_t *code, int value)
{
	code[0] = 0xb8;
	memcpy(code + 1, &value, sizeof(value));
	code[5] = 0xc3;
}

static long forty_two(void)
{
	return 42;
}

static bool gs_is_the_program_s(void)
{
	static long area[3] = { 5 };
	long first, result, base = 0;
	area[2] = (long)forty_two;
	syscall(SYS_arch_prctl, ARCH_SET_GS, area);
	__asm__ volatile("mov %%gs:0, %0; mov $8, %%r11d; incq %%gs:(%%r11); call *%%gs:16"
			 : "=b"(first), "=a"(result)
			 :
			 : "r11", "memory");
	syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
	bool good = first == 5 && area[1] == 1 && result == 42 && base == (long)area;
	if (!(getauxval(AT_HWCAP2) & 2))
		return good;
	__asm__ volatile("wrgsbase %2; mov %%gs:0, %0; rdgsbase %1"
			 : "=&r"(first), "=r"(base)
			 : "r"(area + 1)
			 : "memory");
	return good && first == 1 && base == (long)(area + 1);
}

// mov r11, [rip + ...]; add dword [rip + ...], 5; lea rax, [rip + ...]; add r11, [rax]; mov rax, r11; ret
static bool data_is_reached_from_anywhere(void)
{
	static const char code[] = "\x4c\x8b\x1d\xf9\x0f\0\0\x83\x05\xf2\x0f\0\0\x05\x48\x8d\x05\xeb\x0f\0\0"
				   "\x4c\x03\x18\x4c\x89\xd8\xc3";
	void *places[] = { (void *)0x20000000, (void *)0x200000000000, NULL };
	bool good = true;
	for (int i = 0; i < 3; i++) {
		uint8_t *page = map_pages(places[i], 2, PROT_READ | PROT_WRITE);
		memcpy(page, code, sizeof(code));
		page[4096] = 100;
		mprotect(page, 4096, PROT_READ | PROT_EXEC);
		good &= call(page) == 205;
	}
	return good;
}

static bool code_changes_through_a_second_mapping(void)
{
	int fd = memfd_create("code", 0);
	bool good = !ftruncate(fd, 4096);
	uint8_t *writable = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	uint8_t *runnable = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	for (int i = 0; i < 50; i++) {
		write_constant(writable, i);
		good &= call(runnable) == i;
	}
	return good;
}

// inc byte [rip + 1]; mov eax, 0; ret
static bool code_changes_its_own_next_instruction(void)
{
	uint8_t *page = map_pages(NULL, 1, RWX);
	memcpy(page, "\xfe\x05\x01\0\0\0\xb8\0\0\0\0\xc3", 13);
	long first = call(page);
	return first == 1 && call(page) == 2;
}

static bool an_instruction_spans_two_mappings(void)
{
	uint8_t *pages = map_pages(NULL, 2, RWX), *code = pages + 4094;
	write_constant(code, 1);
	mprotect(pages, 4096, PROT_READ | PROT_EXEC);
	long first = call(code);
	code[2] = 1;
	return first == 1 && call(code) == 257;
}

static sigjmp_buf after_fault;
static const void *volatile fault_pc;

static void note_fault_pc(int signal, siginfo_t *info, void *context)
{
	fault_pc = (void *)REGISTERS(context)[REG_RIP];
	siglongjmp(after_fault, 1);
}

static bool half_an_instruction_stops_being_code(void)
{
	uint8_t *pages = map_pages(NULL, 2, RWX), *code = pages + 4094;
	write_constant(code, 1);
	mprotect(pages, 4096, PROT_READ | PROT_EXEC);
	call(code);
	mprotect(pages + 4096, 4096, PROT_READ);
	handle(SIGSEGV, note_fault_pc, 0);
	if (!sigsetjmp(after_fault, 1))
		call(code);
	return fault_pc == code;
}

// mov rdx, rsp; lea rsp, [rip + 11]; push rdi; mov rax, 0; mov rsp, rdx; ret
static bool a_push_changes_the_next_instruction(void)
{
	static const char code[] =
		"\x48\x89\xe2\x48\x8d\x25\x0b\0\0\0\x57\x48\xb8\0\0\0\0\0\0\0\0\x48\x89\xd4\xc3";
	long (*identity)(long) = memcpy(map_pages(NULL, 1, RWX), code, sizeof(code));
	return identity(7) == 7 && identity(8) == 8;
}

static uint8_t *faulting_code;

static void rewrite_to_read_carry(int signal, siginfo_t *info, void *context)
{
	mprotect(faulting_code, 4096, PROT_READ | PROT_WRITE);
	memcpy(faulting_code, "\x48\x19\xc0\xc3", 4); // sbb rax, rax; ret
	mprotect(faulting_code, 4096, PROT_READ | PROT_EXEC);
}

static bool code_that_a_handler_writes_gets_the_flags(void)
{
	bool good = true;
	handle(SIGSEGV, rewrite_to_read_carry, 0);
	for (long carry = 0; carry < 2; carry++) {
		faulting_code = map_pages(NULL, 1, PROT_READ | PROT_WRITE);
		memcpy(faulting_code, "\x8b\x04\x25\0\0\0\0\x31\xc0\xc3",
		       10); // mov eax, [0]; xor eax, eax; ret
		mprotect(faulting_code, 4096, PROT_READ | PROT_EXEC);
		long result = carry;
		__asm__ volatile("neg %0; call *%1" : "+a"(result) : "r"(faulting_code) : "memory");
		good &= result == -carry;
	}
	return good;
}

static bool code_changes_through_the_memory_file(void)
{
	uint8_t *page = map_pages(NULL, 1, PROT_READ | PROT_EXEC), code[6];
	int fd = open("/proc/self/mem", O_RDWR);
	bool good = true;
	for (int i = 0; i < 6; i++) {
		write_constant(code, i);
		lseek(fd, i % 2 ? 0 : (off_t)page, SEEK_SET);
		if ((i % 2 ? pwrite(fd, code, sizeof(code), (off_t)page) : write(fd, code, sizeof(code))) < 0)
			return i == 0; // Some kernels let only a tracer do this.
		good &= call(page) == i;
	}
	return good;
}

static bool a_tracer_changes_code(void)
{
	uint8_t *page = map_pages(NULL, 1, PROT_READ | PROT_WRITE);
	write_constant(page, 1);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	pid_t child = fork();
	if (!child) {
		long first = call(page);
		if (ptrace(PTRACE_TRACEME, 0, 0, 0)) // Some containers refuse.
			_exit(3);
		raise(SIGSTOP);
		_exit((int)(first + call(page)));
	}
	int status = status_of(child);
	if (WIFSTOPPED(status)) {
		ptrace(PTRACE_POKETEXT, child, page, 0xc300000002b8);
		ptrace(PTRACE_DETACH, child, 0, 0);
		status = status_of(child);
	}
	return WEXITSTATUS(status) == 3;
}

static bool code_ends_with_its_file(void)
{
	int fd = memfd_create("code", 0);
	return pwrite(fd, "\xb8\x05\0\0\0\xc3", 6, 4090) == 6 &&
	       call((char *)mmap(NULL, 8192, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0) + 4090) == 5;
}

static uint8_t *patched_code;
static _Atomic int patch_number;

static void *patch_on_and_on(void *unused)
{
	for (int i = 1;; i++) {
		*(volatile int *)(patched_code + 12) = i;
		patch_number = i;
		for (volatile int wait = 0; wait < 100000; wait++)
			;
	}
}

// Whoever reads the number and then serializes must run that patch or a later one.
// xchg r8, rbx; cpuid; nop; mov esi, [rdi]; cpuid; mov eax, PATCH; xchg r8, rbx; sub eax, esi; ret
static bool cpuid_fetches_what_another_thread_wrote(void)
{
	static const char code[] =
		"\x49\x87\xd8\x0f\xa2\x66\x90\x8b\x37\x0f\xa2\xb8\0\0\0\0\x49\x87\xd8\x29\xf0\xc3";
	patched_code = memcpy(map_pages(NULL, 1, RWX), code, sizeof(code));
	pthread_t thread;
	pthread_create(&thread, NULL, patch_on_and_on, NULL);
	bool good = true;
	for (int i = 0; i < 2000 || patch_number < 200; i++)
		good &= ((int (*)(void *))patched_code)(&patch_number) >= 0;
	return good;
}

static bool a_shared_segment_replaces_code(void)
{
	uint8_t *pages = map_pages(NULL, 2, PROT_READ | PROT_WRITE), *code = pages + 4096;
	write_constant(code, 1);
	mprotect(code, 4096, PROT_READ | PROT_EXEC);
	long first = call(code);
	int segment = shmget(IPC_PRIVATE, 8192, 0700);
	bool attached = shmat(segment, pages, SHM_REMAP | SHM_EXEC) == pages;
	shmctl(segment, IPC_RMID, NULL);
	write_constant(code, 2);
	return attached && first == 1 && call(code) == 2;
}

static void *call_until_stopped(void *code)
{
	while (call(code) != 0)
		usleep(10);
	return code;
}

// Enough mappings of a file to fill the translator's table of them, while another thread keeps running.
static bool the_code_cache_is_flushed_under_a_thread(void)
{
	uint8_t *flag = map_pages(NULL, 1, RWX), code[6];
	write_constant(flag, 1);
	write_constant(code, 77);
	pthread_t thread;
	pthread_create(&thread, NULL, call_until_stopped, flag);
	int fd = open("code.bin", O_RDWR | O_CREAT, 0600);
	bool good = write(fd, code, sizeof(code)) == sizeof(code);
	for (int i = 0; i < 2100; i++) {
		void *page = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
		good &= call(page) == 77;
		munmap(page, 4096);
	}
	flag[1] = 0;
	return !pthread_join(thread, NULL) && good;
}

// As the JVM does to tell processors apart.
static bool alignment_checks_can_be_turned_on(void)
{
	uint8_t *code = map_pages(NULL, 1, RWX) + 1;
	long result;
	write_constant(code, 5);
	__asm__ volatile("pushf; orl $0x40000, (%%rsp); popf; call *%1; pushf; andl $~0x40000, (%%rsp); popf"
			 : "=a"(result)
			 : "r"(code)
			 : "memory");
	return result == 5;
}

static bool code_need_not_be_readable(void)
{
	uint8_t *page = map_pages(NULL, 1, PROT_READ | PROT_WRITE);
	write_constant(page, 5);
	return !pkey_mprotect(page, 4096, PROT_READ | PROT_EXEC, pkey_alloc(0, PKEY_DISABLE_ACCESS)) &&
	       call(page) == 5;
}

static bool rare_branches_work(void)
{
	long result;
	__asm__ volatile("xor %%eax, %%eax; xor %%ecx, %%ecx; jrcxz 1f; ud2\n"
			 "1: mov $3, %%ecx; 2: inc %%rax; cmp $2, %%rax; loopne 2b\n"
			 "push %%rax; call 3f; jmp 4f; 3: add 8(%%rsp), %%rax; ret $8\n"
			 "4: lea 5f(%%rip), %%r11; push %%r11; call *(%%rsp); ud2; 5: pop %%r11; pop %%r11"
			 : "=a"(result)
			 :
			 : "rcx", "r11");
	return result == 4;
}

static bool clone3_works_and_fails_as_it_should(void)
{
	struct clone_args bad = { .flags = CLONE_VM | CLONE_THREAD, .stack = 4096, .stack_size = 4096 };
	struct clone_args plain = { .exit_signal = SIGCHLD };
	if (syscall(SYS_clone3, &bad, sizeof(bad)) >= 0 || errno == ENOSYS)
		return errno == ENOSYS;
	bool refused = errno == EINVAL && syscall(SYS_clone3, 8, sizeof(bad)) < 0 && errno == EFAULT;
	long child = syscall(SYS_clone3, &plain, sizeof(plain));
	if (!child)
		_exit(7);
	return refused && WEXITSTATUS(status_of(child)) == 7;
}

static bool the_process_knows_itself(void)
{
	char link[4096] = "", name[16] = "";
	prctl(PR_GET_NAME, name);
	return readlink("/proc/self/exe", link, sizeof(link) - 1) > 0 &&
	       !strcmp(link, realpath(own_path, NULL)) && !strcmp(name, "code_corners") &&
	       !strcmp((char *)getauxval(AT_EXECFN), own_path);
}

static bool a_failed_exec_returns(void)
{
	char *arguments[] = { "x", NULL };
	return execv("/no/such/file", arguments) < 0 && errno == ENOENT &&
	       execv("/etc/passwd", arguments) < 0 && errno == EACCES &&
	       syscall(SYS_execve, own_path, 8, 8) < 0 && errno == EFAULT;
}

static void *exec_self(void *unused)
{
	signal(SIGSEGV, SIG_IGN);
	fexecve(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), (char *[]){ "other name", "again", NULL },
		(char *[]){ "LD_BIND_NOW=1", "LAST=1", NULL });
	_exit(1);
}

static bool a_thread_execs_with_its_own_environment(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, exec_self, NULL);
	for (;;)
		__asm__ volatile("pause");
}

static bool came_through_exec(char **argv)
{
	return !strcmp(argv[0], "other name") && !strcmp(environ[0], "LD_BIND_NOW=1") &&
	       !strcmp(environ[1], "LAST=1") && !environ[2] && signal(SIGSEGV, SIG_DFL) == SIG_IGN &&
	       getauxval(AT_PAGESZ) == 4096;
}

int main(int argc, char **argv)
{
	own_path = argv[0];
	if (argc > 1)
		return !came_through_exec(argv);
	return run_corners((const struct corner[]){
		CORNER(gs_is_the_program_s),
		CORNER(data_is_reached_from_anywhere),
		CORNER(code_changes_through_a_second_mapping),
		CORNER(code_changes_its_own_next_instruction),
		CORNER(an_instruction_spans_two_mappings),
		CORNER(half_an_instruction_stops_being_code),
		CORNER(a_push_changes_the_next_instruction),
		CORNER(code_that_a_handler_writes_gets_the_flags),
		CORNER(code_changes_through_the_memory_file),
		CORNER(a_tracer_changes_code),
		CORNER(code_ends_with_its_file),
		CORNER(cpuid_fetches_what_another_thread_wrote),
		CORNER(a_shared_segment_replaces_code),
		CORNER(the_code_cache_is_flushed_under_a_thread),
		CORNER(alignment_checks_can_be_turned_on),
		CORNER(code_need_not_be_readable),
		CORNER(rare_branches_work),
		CORNER(clone3_works_and_fails_as_it_should),
		CORNER(the_process_knows_itself),
		CORNER(a_failed_exec_returns),
		CORNER(a_thread_execs_with_its_own_environment),
		{ 0 },
	});
}
