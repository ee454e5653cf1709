// The ways into the agent. Each keeps every register that the program could rely on: with -fipa-ra a caller
// relies on all that its callee does not use. Hand-written code may pass results in the flags.
#include <sys/syscall.h>

#include "wire/agent.h"
#include "wire/intercept.h"
#include "wire/thread_block.h"

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro move_stack by
	lea -(\by)(%rsp), %rsp
	.cfi_adjust_cfa_offset \by
.endm

.macro push_register register
	push %\register
	.cfi_adjust_cfa_offset 8
.endm

.macro pop_register register
	pop %\register
	.cfi_adjust_cfa_offset -8
.endm

// Several times faster than pushf and popf.
.macro save_flags
	push_register rax
	seto %al
	lahf
	push_register rax
.endm

.macro restore_flags
	pop_register rax
	add $0x7f, %al
	sahf
	pop_register rax
.endm

// With save_flags before it, pushes a struct registers.
.macro save_rest
	.irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push_register \register
	.endr
.endm

.macro restore_rest
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx
	pop_register \register
	.endr
.endm

#define REGISTERS_SIZE 80

// Called by a trampoline at a function's entry; passes a struct entry. The trampoline has put rax in its place
// there, and the flags, if they matter, in ax.
.macro entry_gate name, handler
function \name
	move_stack 16
	push_register rax
	save_rest
	mov %rsp, %rdi
	call \handler
	restore_rest
	restore_flags
	move_stack -8
	ret
end \name
.endm

// Called by a trampoline as a call ends, whose return address lies `depth` bytes above the gate's own. Most
// calls are not being timed, and cost only a look at the top frame.
.macro end_gate name, handler, depth
function \name
	save_flags
	lea 16 + \depth(%rsp), %rax
	add %gs:GS_BLOCK + BLOCK_TOP_AT, %rax
	jc 2f
.if \depth == 0
	incq %gs:GS_BLOCK + BLOCK_IDLE_RETURNS_AT
	mov 16(%rsp), %rax
	mov %rax, %gs:GS_BLOCK + BLOCK_IDLE_POINT_AT
.endif
	.cfi_remember_state
	restore_flags
	ret
	.cfi_restore_state
2:	save_rest
	lea REGISTERS_SIZE + \depth(%rsp), %rdi
	mov REGISTERS_SIZE(%rsp), %rsi
	mov %rbp, %rdx
	call \handler
	restore_rest
	restore_flags
	ret
end \name
.endm

// Around a system call the kernel clobbers rcx and r11, so these gates use them: r11 is where to go on.
.macro system_call_function name
function \name
	.cfi_def_cfa_offset 0
	.cfi_register rip, r11
.endm

// Passes a struct registers, and goes on at its r11. The program may be using the red zone.
.macro handle_below_red_zone handler
	move_stack 128
	save_flags
	save_rest
	.cfi_offset rip, -128 - REGISTERS_SIZE
	mov %rsp, %rdi
	call \handler
	restore_rest
	.cfi_register rip, r11
	restore_flags
	move_stack -128
	jmp *%r11
.endm

	.text

entry_gate enter_gate, on_enter_gate
entry_gate hook_gate, on_hook_gate

end_gate exit_gate, on_exit_gate, 8
end_gate return_gate, on_return_gate, 0

// Jumped to from a function's entry, as wire/intercept.h shows; passes a struct call.
function intercept_gate
	move_stack 16
	save_flags
	save_rest
	.irp register, rbp, rbx, r12, r13, r14, r15
	push_register \register
	.endr
	move_stack CALL_KEPT_AT + 8
	mov %rsp, %rdi
	call on_intercept
	test %al, %al
	jnz 1f
	.cfi_remember_state
	move_stack -CALL_REGISTERS_AT
	restore_rest
	restore_flags
	move_stack -16
	jmp *-16(%rsp)
	.cfi_restore_state
1:	.set at, CALL_REGISTERS_AT
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	mov at(%rsp), %\register
	.set at, at + 8
	.endr
	add $0x7f, %al
	sahf
	mov CALL_REGISTERS_AT + REGISTERS_SIZE - 8(%rsp), %rax
	call *CALL_REGISTERS_AT + REGISTERS_SIZE(%rsp)
	.size intercept_gate, . - intercept_gate
	.type intercept_return, @function
intercept_return: // tare looks for this address on stacks
	save_flags
	save_rest
	lea REGISTERS_SIZE(%rsp), %rdi
	mov %rsp, %rsi
	call on_intercept_return
	restore_rest
	restore_flags
	move_stack -(CALL_REGISTERS_AT + REGISTERS_SIZE + 16)
	ret
end intercept_return

// Where a hook goes to return at once to the function's caller.
function return_gadget
	ret
end return_gadget

// r11 is a `syscall` instruction that goes on as usual; rcx is one that goes on at clone_gate.
system_call_function syscall_gate
	// A system call keeps the flags, so this compares without them.
	xchg %rax, %rcx
	lea -SYS_futex(%rcx), %rcx
	jecxz .Lfutex
	lea SYS_futex - SYS_exit(%rcx), %rcx
	jecxz .Lthread_exit
	lea SYS_exit(%rcx), %rcx
	xchg %rax, %rcx
	handle_below_red_zone on_syscall_gate
.Lfutex:
	mov $SYS_futex, %eax
	jmp *%r11

	// The stack may be unmapped by now, but no register matters any more.
.Lthread_exit:
	lea __ehdr_start + AGENT_STATE_AT(%rip), %rcx
	mov quiet_offset(%rip), %rax
	cmpq $0, (%rcx, %rax)
	jne .Lgo_on
	mov no_clock_offset(%rip), %rax
	cmpl $0, (%rcx, %rax)
	jne .Lgo_on
	cmpl $0, %gs:GS_BLOCK + BLOCK_SHARED_AT
	jne .Lgo_on
	cmpq $0, %gs:GS_BLOCK + BLOCK_ADDRESS_AT
	je .Lgo_on
	mov %rdi, %r8
	mov %r11, %r9
	mov %gs:GS_BLOCK + BLOCK_ADDRESS_AT, %rsi
	add $BLOCK_CPU_TIME_AT, %rsi
	mov $3, %edi // CLOCK_THREAD_CPUTIME_ID
	mov $SYS_clock_gettime, %eax
	syscall
	add $BLOCK_NAME_AT - BLOCK_CPU_TIME_AT, %rsi
	mov $16, %edi // PR_GET_NAME
	mov $SYS_prctl, %eax
	syscall
	rdtsc
	mov %eax, %gs:GS_BLOCK + BLOCK_END_TICKS_AT
	mov %edx, %gs:GS_BLOCK + BLOCK_END_TICKS_AT + 4
	mov %rsp, %gs:GS_BLOCK + BLOCK_END_SP_AT
	movl $BLOCK_ENDED, %gs:GS_BLOCK + BLOCK_STATUS_AT
	mov %r8, %rdi
	mov %r9, %r11
.Lgo_on:
	mov $SYS_exit, %eax
	jmp *%r11
end syscall_gate

// The same, for the system calls by which the dynamic loader gives its work away.
system_call_function loader_gate
	handle_below_red_zone on_loader_gate
end loader_gate

// Parent and child both come here after a clone.
system_call_function clone_gate
	mov %rax, %rcx
	jrcxz 1f
	jmp *%r11
1:	handle_below_red_zone on_new_task
end clone_gate

// After a system call that may sleep.
system_call_function wake_gate
	mov __ehdr_start + AGENT_HELD_AT(%rip), %ecx
	jrcxz 1f
	handle_below_red_zone on_wake_gate
1:	jmp *%r11
end wake_gate

// See cave_bootstrap in patch/cave_code.S.
function start_gate
	.cfi_undefined rip
	call on_start_gate
	.irp register, eax, ebx, ecx, edx, esi, edi, ebp, r8d, r9d, r10d, r11d
	xor %\register, %\register
	.endr
	jmp *%r12
end start_gate

	.section .note.GNU-stack, "", @progbits
