// call_with_words(function, words, count) calls a function with any number of arguments.
	.text
	.globl call_with_words
	.hidden call_with_words
	.type call_with_words, @function
call_with_words:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	mov %rdi, %r11
	mov %rsi, %r10
	test $1, %dl
	jz 2f
	push %rdx // so that the stack is aligned at the call
	jmp 2f
1:	dec %rdx
	push (%r10, %rdx, 8)
2:	cmp $6, %rdx
	ja 1b
	and $-16, %rsp // if nothing was pushed but the padding
	.set at, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9
	mov at(%r10), %\register
	.set at, at + 8
	.endr
	call *%r11
	leave
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	.size call_with_words, . - call_with_words

	.section .note.GNU-stack, "", @progbits
