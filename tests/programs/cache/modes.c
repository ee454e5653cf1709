// modes: calls 32-bit code. modes hidden: runs a loop of 1000 rounds from a page that it cannot read.
// build: gcc -O2 -g -D_GNU_SOURCE -no-pie {src} -o {out}
// lint: -D_GNU_SOURCE
#include "corners.h"

// In 64-bit mode, the bytes of `inc %eax` would be a prefix.
int count_in_32_bits(void);
__asm__("count_in_32_bits: mov %rsp, %rsi; xor %eax, %eax; pushq $0x23; pushq $1f; lretq\n"
	".code32; 1: inc %eax; inc %eax; ljmp $0x33, $2f\n"
	".code64; 2: mov %rsi, %rsp; ret");

int main(int argc, char **argv)
{
	if (argc == 1)
		return count_in_32_bits();
	static const char loop[] = "\xb8\xe8\x03\0\0\xff\xc8\x75\xfc\xc3";
	int (*code)(void) = memcpy(map_pages(NULL, 1, PROT_READ | PROT_WRITE), loop, sizeof(loop));
	mprotect(code, 4096, PROT_EXEC);
	return code();
}
