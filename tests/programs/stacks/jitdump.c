// Runs generated code, moves it, runs it as long again, and tells of both in a jitdump file.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// 1: dec %rdi; jnz 1b; ret
static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

#define RECORD(kind, fields, ...)                                                                            \
	do {                                                                                                 \
		struct __attribute__((packed)) {                                                             \
			uint32_t id, size;                                                                   \
			uint64_t time;                                                                       \
			fields                                                                               \
		} record = { kind, sizeof(record), 0, __VA_ARGS__ };                                         \
		if (write(fd, &record, sizeof(record)) < 0)                                                  \
			return 1;                                                                            \
	} while (0)

int main(void)
{
	char path[32];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	int fd = open(path, O_CREAT | O_RDWR, 0600);
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	if (write(fd, header, sizeof(header)) < 0)
		return 1;
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t first = (uint64_t)memcpy(code, loop, sizeof(loop)),
		 second = (uint64_t)memcpy(code + 64, loop, sizeof(loop));

	RECORD(2, uint64_t words[3]; uint32_t line[2]; char file[11];
	       , { first, 1, first }, { 42 }, "count.lisp");
	RECORD(0, uint64_t words[5]; char name[11]; char code[6];
	       , { 0, first, first, sizeof(loop), 7 }, "count-down");
	((void (*)(long))first)(300000000);
	RECORD(1, uint64_t words[6];, { 0, second, first, second, sizeof(loop), 7 });
	((void (*)(long))second)(300000000);
}
