#include "target/sde/window.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "target/shared_file.h"

struct sde_session *sde_session;
struct sde_window *sde_window;

static struct shared_file file = { SDE_LAYOUT };
static bool wants_changes;
static pid_t owner;
static volatile uint64_t token;

// Kept here and copied to the window, which the program could overwrite.
static _Atomic size_t heap_used;
static _Atomic uint32_t mirror_count;
static uint32_t entry_count;

enum { HEAP_ALIGNMENT = 8 };

bool sde_window_is_offered(void)
{
	const char *value = file.offer[0] ? NULL : secure_getenv(SDE_SESSION_VARIABLE);
	if (value) {
		wants_changes = *value == '+';
		shared_file_note_offer(&file, value + wants_changes);
	}
	return file.offer[0];
}

bool sde_window_wants_changes(void)
{
	return wants_changes;
}

static struct sde_window *claim_window(int fd, void *address)
{
	uint64_t index = fd < 0 ? UINT32_MAX : sde_session->windows++;
	struct sde_window *window = NULL;
	if (index < sde_session->window_limit)
		window = shared_file_map((uintptr_t)address, sizeof(*window), address ? MAP_FIXED : 0, fd,
					 (index + 1) * SDE_WINDOW_SIZE);
	if (!window) {
		sde_session->unrecorded++;
		return NULL;
	}
	owner = getpid();
	token = SDE_LAYOUT + index;
	window->token = token;
	window->token_address = (uintptr_t)&token;
	window->mirror_count = mirror_count;
	window->pid = pid_for_tare(&file) ?: (uint32_t)owner;
	return window;
}

void sde_window_open(void)
{
	int fd = sde_window_is_offered() ? shared_file_open(&file, sizeof(*sde_session)) : -1;
	sde_session = fd < 0 ? NULL : shared_file_map(0, sizeof(*sde_session), 0, fd, 0);
	if (sde_session) {
		heap_used = HEAP_ALIGNMENT;
		sde_window = claim_window(fd, NULL);
	}
	shared_file_close(&file, fd);
}

void sde_window_reopen(void)
{
	int saved_errno = errno, fd = shared_file_open(&file, sizeof(*sde_session));
	heap_used = HEAP_ALIGNMENT;
	entry_count = 0;
	// Failing that, the child's writes must still not reach the parent's window.
	if (!claim_window(fd, sde_window))
		(void)mmap(sde_window, sizeof(*sde_window), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	shared_file_close(&file, fd);
	errno = saved_errno;
}

bool sde_window_is_ours(void)
{
	return sde_window && owner == getpid();
}

_Atomic int64_t *sde_window_claim_mirror(void)
{
	uint32_t index = mirror_count;
	do {
		if (index == SDE_MAX_MIRRORS)
			return NULL;
	} while (!atomic_compare_exchange_weak(&mirror_count, &index, index + 1));
	uint32_t shown = sde_window->mirror_count;
	while (shown <= index && !atomic_compare_exchange_weak(&sde_window->mirror_count, &shown, index + 1))
		;
	return sde_window->mirrors[index];
}

uint32_t sde_window_allocate(size_t bytes)
{
	size_t offset = heap_used;
	bytes = (bytes + HEAP_ALIGNMENT - 1) & -(size_t)HEAP_ALIGNMENT;
	do {
		if (bytes > SDE_HEAP_SIZE - offset) {
			sde_window->lost++;
			return 0;
		}
	} while (!atomic_compare_exchange_weak(&heap_used, &offset, offset + bytes));
	return (uint32_t)offset;
}

uint32_t sde_window_add_string(const char *string)
{
	size_t size = strlen(string) + 1;
	uint32_t offset = sde_window_allocate(size);
	if (offset)
		memcpy(sde_window_at(offset), string, size);
	return offset;
}

struct sde_entry *sde_window_next_entry(void)
{
	if (entry_count < SDE_MAX_ENTRIES)
		return &sde_window->entries[entry_count];
	sde_window->lost++;
	return NULL;
}

void sde_window_commit_entry(void)
{
	sde_window->entry_count = ++entry_count;
}

uint64_t sde_now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void sde_window_charge(uint64_t start_ns)
{
	sde_window->cost_ns += sde_now_ns() - start_ns;
}
