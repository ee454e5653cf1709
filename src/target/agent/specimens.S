// Functions that tare probes in its own process, to learn what a probe costs on this processor.
// They have the shape of compiled code: a prologue, a little work, an epilogue.

.macro function name
	.type \name, @function
	.p2align 4
\name:
.endm

.macro specimen
function specimen_\@
	push %r12
	push %rbp
	push %rbx
	mov %rdi, %rbx
	lea 3(%rbx, %rbx, 2), %rbp
	mov -64(%rsp), %r12
	xor %rbp, %r12
	test %rbx, %rbx
	js 1f
	add $\@, %r12
	mov %r12, -72(%rsp)
1:	lea (%r12, %rbp), %rax
	pop %rbx
	pop %rbp
	pop %r12
	ret
	.size specimen_\@, . - specimen_\@
	.subsection 1
	mov %rsp, %rdi
	call specimen_\@
	.subsection 0
.endm

	.text

function specimen_empty
	ret
	.size specimen_empty, . - specimen_empty

// void call_specimens(void): calls each of them once.
	.subsection 1
function call_specimens
	push %rbx
	call specimen_empty
	.subsection 0
	.rept 63
	specimen
	.endr
	.subsection 1
	pop %rbx
	ret
	.size call_specimens, . - call_specimens

	.section .note.GNU-stack, "", @progbits
