// The switches between translated code, the translator and the kernel. Contracts are in context.h.
#include "target/translator/context.h"

#include <asm/unistd.h>

	.intel_syntax noprefix
	.text

.macro label name
	.globl \name
	.hidden \name
\name:
.endm

.macro function name
	.p2align 4
	.type \name, @function
	label \name
.endm

// Applies a macro to each register and its offset, apart from rax, rcx, rsp, rdi and r11.
.macro each_plain_register apply
	\apply rdx, CONTEXT_REGISTERS + 16
	\apply rbx, CONTEXT_REGISTERS + 24
	\apply rbp, CONTEXT_REGISTERS + 40
	\apply rsi, CONTEXT_REGISTERS + 48
	\apply r8, CONTEXT_REGISTERS + 64
	\apply r9, CONTEXT_REGISTERS + 72
	\apply r10, CONTEXT_REGISTERS + 80
	\apply r12, CONTEXT_REGISTERS + 96
	\apply r13, CONTEXT_REGISTERS + 104
	\apply r14, CONTEXT_REGISTERS + 112
	\apply r15, CONTEXT_REGISTERS + 120
.endm

#define SAVED_RAX CONTEXT_REGISTERS
#define SAVED_RCX CONTEXT_REGISTERS + 8
#define SAVED_RSP CONTEXT_REGISTERS + 32
#define SAVED_RDI CONTEXT_REGISTERS + 56
#define SAVED_R11 CONTEXT_REGISTERS + 88

.macro load_through_gs register, offset:vararg
	mov \register, gs:[\offset]
.endm

.macro load_through_rdi register, offset:vararg
	mov \register, [rdi + \offset]
.endm

.macro save_through_gs register, offset:vararg
	mov gs:[\offset], \register
.endm

.macro suspend_host
	push rbx
	push rbp
	push r12
	push r13
	push r14
	push r15
.endm

.macro load_syscall_arguments array
	mov r11, \array
	mov rdi, [r11]
	mov rsi, [r11 + 8]
	mov rdx, [r11 + 16]
	mov r10, [r11 + 24]
	mov r8, [r11 + 32]
	mov r9, [r11 + 40]
.endm

function enter_cache
	suspend_host
	mov gs:[CONTEXT_HOST_STACK], rsp
	mov gs:[CONTEXT_RESUME], rdi
	mov rax, rsi
	mov rcx, rdx
	push qword ptr gs:[CONTEXT_FLAGS]
	each_plain_register load_through_gs
	mov rdi, gs:[SAVED_RDI]
	mov r11, gs:[CONTEXT_CURSOR]
	popfq
	mov rsp, gs:[SAVED_RSP]
	jmp qword ptr gs:[CONTEXT_RESUME]

function leave_cache
	each_plain_register save_through_gs
	mov gs:[SAVED_RAX], rax
	mov gs:[SAVED_RCX], rcx
	mov gs:[SAVED_RSP], rsp
	mov gs:[SAVED_RDI], rdi
	mov gs:[CONTEXT_CURSOR], r11
	mov rsp, gs:[CONTEXT_HOST_STACK]
	pushfq
	pop qword ptr gs:[CONTEXT_FLAGS]
label return_to_host
	push 0 // Clears the direction and alignment-check flags.
	popfq
	pop r15
	pop r14
	pop r13
	pop r12
	pop rbp
	pop rbx
	ret

function step_natively
	suspend_host
	mov [rdi + CONTEXT_HOST_STACK], rsp
	mov eax, ss
	push rax
	push qword ptr [rdi + SAVED_RSP]
	mov rax, [rdi + CONTEXT_FLAGS]
	or eax, 0x100
	push rax
	movzx eax, word ptr [rdi + CONTEXT_CODE_SEGMENT]
	push rax
	push qword ptr [rdi + CONTEXT_PC]
	each_plain_register load_through_rdi
	mov rax, [rdi + SAVED_RAX]
	mov rcx, [rdi + SAVED_RCX]
	mov r11, [rdi + SAVED_R11]
	mov rdi, [rdi + SAVED_RDI]
	iretq

function guest_syscall
	mov rcx, rdi
	mov rax, rsi
	load_syscall_arguments rdx
label guest_syscall_begin
	cmp dword ptr [rcx + CONTEXT_SIGNAL], 0
	jne guest_syscall_restart
	syscall // To restart a call, the kernel steps back to here.
label guest_syscall_end
	ret
label guest_syscall_restart
	mov rax, SYSCALL_RESTART
	ret

function guest_peek
label guest_peek_access
	mov rax, [rsi]
	mov [rdi], rax
	mov eax, 1
	ret

function guest_copy
	mov rcx, rdx
label guest_copy_access
	rep movsb
	mov eax, 1
	ret
label guest_copy_failed
	xor eax, eax
	ret

function clone_and_call
	push rbx
	push rbp
	mov rbx, rdx
	mov rbp, rcx
	mov rax, rdi
	load_syscall_arguments rsi
	syscall
	test rax, rax
	jz 1f
	pop rbp
	pop rbx
	ret
1:	mov rdi, rbp
	call rbx
	ud2

function call_on_stack
	mov rsp, rdi
	mov rdi, rdx
	call rsi
	ud2

function exit_thread_freeing
	mov dword ptr [rdi], 0
	mov rdi, rsi
	mov eax, __NR_exit
	syscall
	ud2

function return_from_handler
	mov r9, [rip + own_call_mark]
	mov eax, __NR_rt_sigreturn
	syscall
	ud2

// The C library's versions of these two would overwrite the program's vector registers.
function memcpy
	mov rax, rdi
	mov rcx, rdx
	rep movsb
	ret

function memset
	mov r8, rdi
	mov eax, esi
	mov rcx, rdx
	rep stosb
	mov rax, r8
	ret

	.section .note.GNU-stack, "", @progbits
