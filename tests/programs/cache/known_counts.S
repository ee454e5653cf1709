// Functions whose counts can be worked out by hand, for 64-byte lines and an 8-way D1 of 32 KiB.
// build: gcc -g -nostdlib -static {src} -o {out}
// Each `counts` line gives a function and then its events.
	.intel_syntax noprefix

.macro function name
	.p2align 6
	.globl \name
	.type \name, @function
\name:
.endm

.macro end name
	ret
	.size \name, . - \name
.endm

	.bss
	.p2align 12
sweep:	.zero 65536
ways:	.zero 9 * 4096
small:	.zero 4096
copy:	.zero 8192
	.zero 2048
stack_top:

	.text
// Twice through twice the cache: D1 misses each time, the last level only the first.
// counts: read_twice Ir=8202 Dr=2049 D1mr=2049 DLmr=1024 Dw=0 Bc=2050
function read_twice
	mov edx, 2
1:	lea rsi, [rip + sweep]
	mov ecx, 1024
2:	mov rax, [rsi]
	add rsi, 64
	dec ecx
	jnz 2b
	dec edx
	jnz 1b
end read_twice

// Nine lines of one set always miss.
// counts: thrash Ir=4002 Dw=900 D1mw=900 DLmw=9
function thrash
	mov edx, 100
1:	lea rsi, [rip + ways]
	mov ecx, 9
2:	mov [rsi], eax
	add rsi, 4096
	dec ecx
	jnz 2b
	dec edx
	jnz 1b
end thrash

// A reference across two lines is one miss, and brings in both.
// counts: straddle Ir=4 Dw=3 D1mw=1 DLmw=1
function straddle
	mov [rip + small + 60], rax
	mov [rip + small], al
	mov [rip + small + 127], al
end straddle

// Read-modify-write is one read, and hints are no reference.
// counts: modify Ir=8 Dr=4 Dw=0
function modify
	add [rip + small], eax
	lock inc dword ptr [rip + small]
	xchg [rip + small], eax
	prefetcht0 [rip + copy]
	nop dword ptr [rax]
	lea rax, [rsp + 8]
	bt eax, ecx
end modify

// counts: use_stack Ir=9 Dr=5 Dw=3
function use_stack
	push rbp
	mov rbp, rsp
	push qword ptr [rbp]
	pushfq
	popfq
	pop rax
	nop
	leave
end use_stack

// n elements are n + 1 instructions.
// counts: repeat Ir=1027 Dr=1001 Dw=1016 D1mw=18 Bc=1019
function repeat
	lea rsi, [rip + sweep]
	lea rdi, [rip + copy]
	mov ecx, 1000
	rep movsb
	rep stosq
	lea rdi, [rip + copy + 4096 + 120]
	mov ecx, 16
	std
	rep stosq
	cld
end repeat

// A comparison that ends early, at the third element, needs no extra round.
// counts: compare Ir=8 Dr=7 Dw=1
function compare
	lea rsi, [rip + copy]
	lea rdi, [rip + copy + 64]
	mov byte ptr [rsi + 2], 1
	mov ecx, 50
	repe cmpsb
end compare

// A target that alternates is never predicted.
// counts: jump_about Ir=354 Bi=100 Bim=100 Bc=100
function jump_about
	mov ecx, 100
	lea rax, [rip + 2f]
	lea rdx, [rip + 3f]
1:	xchg rax, rdx
	jmp rax
2:	nop
3:	loop 1b
end jump_about

// 1024 bytes of straight code and a return: 17 lines.
// counts: long_code Ir=1025 I1mr=17 ILmr=17
function long_code
	.fill 1024, 1, 0x90
end long_code

// No register is free for the translator, and r11 points to a line that nothing else touches.
// counts: use_all_registers Ir=1503 Dr=1301 D1mr=1
function use_all_registers
	lea r11, [rip + small + 1024]
	mov ecx, 100
1:
	.irp register, rax, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r12, r13, r14, r15
	mov \register, [r11]
	.endr
	dec ecx
	jnz 1b
end use_all_registers

function _start
	lea rsp, [rip + stack_top]
	call read_twice
	call thrash
	call straddle
	call modify
	call use_stack
	call repeat
	call compare
	call jump_about
	call long_code
	call use_all_registers
	mov eax, 60
	xor edi, edi
	syscall
end _start
