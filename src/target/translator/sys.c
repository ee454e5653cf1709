#include "target/translator/sys.h"

enum { STATUS_TARE_FAILED = 125 };
enum { UNLOCKED, LOCKED, CONTENDED };

uint64_t own_call_mark;

void sys_discard(void *memory, size_t bytes)
{
	if (sys(SYS_madvise, memory, bytes, MADV_DONTNEED) != 0) // Locked memory refuses.
		memset(memory, 0, bytes);
}

void sys_give_up(const char *what, const char *detail)
{
	const char *parts[] = { "tare: ", what, detail, "\n" };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		sys(SYS_write, 2, parts[i], text_length(parts[i]));
	for (;;)
		sys(SYS_exit_group, STATUS_TARE_FAILED);
}

void lock_acquire(struct lock *lock)
{
	uint32_t expected = UNLOCKED;
	if (atomic_compare_exchange_strong(&lock->state, &expected, LOCKED))
		return;
	while (atomic_exchange(&lock->state, CONTENDED) != UNLOCKED)
		sys(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void lock_release(struct lock *lock)
{
	if (atomic_exchange(&lock->state, UNLOCKED) == CONTENDED)
		sys(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

char *append_text(char *to, const char *text)
{
	while ((*to = *text++))
		to++;
	return to;
}

char *append_number(char *to, uint64_t number, unsigned radix)
{
	char digits[24], *first = digits + sizeof(digits) - 1;
	*first = '\0';
	do
		*--first = "0123456789abcdef"[number % radix];
	while (number /= radix);
	return append_text(to, first);
}

uint64_t scan_number(const char **text, unsigned radix)
{
	uint64_t number = 0;
	for (char c; (c = **text);) {
		++*text;
		unsigned digit = c >= 'a' ? c - 'a' + 10U : c <= '9' ? (unsigned)(c - '0') : radix;
		if (digit >= radix)
			break;
		number = number * radix + digit;
	}
	return number;
}

bool starts_with(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return false;
	return true;
}

bool same_text(const char *a, const char *b)
{
	return starts_with(a, b) && !a[text_length(b)];
}

size_t text_length(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}
