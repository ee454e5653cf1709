// Routines without types or sizes, each with a loop of its own length. `main` calls them all.
// build: gcc {src} -o {out}
.macro spin rounds, label
	mov $\rounds * 1000000, %ecx
\label:	imul %rax, %rax
	dec %ecx
	jnz \label
	ret
.endm
	.text
.Lnameless: // right after the C runtime's unsized frame_dummy
	.cfi_startproc
	spin 10, .L1
	.cfi_endproc
	.globl exported
exported:
	spin 20, exported.loop
private:
	test %rsp, %rsp
	jnz private.later
	ret
private.later:
	spin 30, private.loop
	.type unsized, @function
unsized:
	spin 40, unsized.loop
.Lnameless_too:
	.cfi_startproc
	spin 50, .L2
	.cfi_endproc
	.globl table
table:	.quad 0x9090909090909090, 0xc3

	.globl main
	.type main, @function
main:
	call .Lnameless
	call exported
	call private
	call unsized
	call .Lnameless_too
	movabs $0x9090909090909090, %rcx
	xor %eax, %eax
	cmp table(%rip), %rcx
	setne %al
	ret
	.size main, . - main
	.section .note.GNU-stack, "", @progbits
