// Copied into other processes, and never run in tare. See code_cave.h.
#include <sys/syscall.h>

#include "patch/code_cave.h"
#include "wire/agent.h"

.macro label name
	.globl \name
	.hidden \name
\name:
.endm

	.section .rodata
label cave_start

// These two call the function in rcx, or make a system call. The stack pointer is at a struct errand.
label cave_routine
	push %rbp
	mov %rsp, %rbp
	and $-16, %rsp
	cld
	call *%rcx
	leave
	jmp 1f
label cave_call
	syscall
1:	mov %rax, ERRAND_RESULT_AT(%rsp)
	incl ERRAND_IS_DONE_AT(%rsp)
	// tare takes the thread back from this wait. nanosleep() would make the kernel forget how to restart the
	// program's own call.
	.irp register, edi, esi, edx, r10d
	xor %\register, %\register
	.endr
	lea ERRAND_PATIENCE_AT(%rsp), %r8
	lea SYS_select(%rdi), %eax
	syscall
label cave_leave
	add $ERRAND_WAY_BACK_AT, %rsp
	mov $2, %dil // SIG_SETMASK
	mov %rsp, %rsi
	mov $8, %r10b
	mov $SYS_rt_sigprocmask, %eax
	syscall
	.irp register, r11, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	popfq
	ret $128

// Does the rest of an interrupted system call, by a struct resumption. The kernel keeps the flags in r11.
0:	btsq $62, RESUMPTION_NEXT_AT(%rsp) // There is no third call.
	mov RESUMPTION_NEXT_AT + 8(%rsp), %rcx
	mov %rcx, RESUMPTION_DONE_AT(%rsp)
	.set at, RESUMPTION_NEXT_AT + 16
	.irp register, rax, rdi, rsi, rdx
	mov at(%rsp), %\register
	.set at, at + 8
	.endr
	push %r11
	popfq
label cave_resume
	syscall
	cmp RESUMPTION_NEXT_AT(%rsp), %rax
	je 0b
	mov RESUMPTION_DONE_AT(%rsp), %rcx
	test %rax, %rax
	jns 1f
	test %rcx, %rcx
	jle 2f
	xor %eax, %eax
1:	add %rcx, %rax
2:	push %r11
	popfq
	.set at, RESUMPTION_ORIGINAL_AT
	.irp register, rdi, rsi, rdx, r10, r8, rcx
	mov at(%rsp), %\register
	.set at, at + 8
	.endr
	lea RESUMPTION_SIZE + 128(%rsp), %rsp
	jmp *%rcx

// Maps the agent in a program that has just been executed. The offset of its start_gate is in rbp, and the
// program's entry point in r12.
label cave_bootstrap
	lea .Lpath(%rip), %rdi
	mov $02000002, %esi // O_RDWR | O_CLOEXEC
	mov $SYS_open, %eax
	syscall
	mov %rax, %r8
	xor %edi, %edi
	mov $AGENT_SIZE, %esi
	mov $5, %edx    // PROT_READ | PROT_EXEC
	mov $2, %r10d   // MAP_PRIVATE
	xor %r9d, %r9d
	mov $SYS_mmap, %eax
	syscall
	mov %r8, %rdi
	test %rax, %rax
	js 1f
	add %rbp, %rax
	jmp *%rax
1:	mov $SYS_close, %eax
	syscall
	xor %edx, %edx
	jmp *%r12

// Of the shared file.
	.org CAVE_SIZE - CAVE_PATH_SIZE
label cave_path
.Lpath:	.skip CAVE_PATH_SIZE

	.section .note.GNU-stack, "", @progbits
