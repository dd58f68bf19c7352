// Everything that knows the processor, apart from the runtimes' frame layouts and the decoding of instructions.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

#ifndef __x86_64__
#error "loopspy runs on x86-64 only; a port starts in this file"
#endif

// DWARF register numbers.
enum {
  REGISTER_FP = 6,
  REGISTER_SP = 7,
  REGISTER_R9 = 9,
  REGISTER_R12 = 12,
  REGISTER_R13 = 13,
  REGISTER_PC = 16,
  REGISTER_COUNT
};

// Bytes below sp that a leaf function may use.
enum { RED_ZONE_SIZE = 128 };

// What __builtin_frame_address points at. The caller's sp is the end of it.
typedef struct {
  uint64_t caller_fp;
  uint64_t return_address;
} FrameRecord;

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64

// The kernel's name for the clock that cycle_counter reads.
#define CYCLE_CLOCKSOURCE "tsc"

static inline uint64_t cycle_counter(void) {
  return __builtin_ia32_rdtsc();
}

// Returns -errno on failure. Unlike libc's, it leaves errno alone, passes no hook and is no cancellation point.
static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

static inline __attribute__((always_inline)) char *stack_pointer(void) {
  char *sp;
  __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
  return sp;
}

// A signal frame ends with this word (FP_XSTATE_MAGIC2), just under the red zone, and stays when the handler returns.
#define SIGNAL_FRAME_MARK 0x46505845U

typedef struct user_regs_struct ThreadRegisters;

static inline void registers_in_dwarf_order(const ThreadRegisters *from, uint64_t to[REGISTER_COUNT]) {
  const uint64_t ordered[REGISTER_COUNT] = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
                                            from->rbp, from->rsp, from->r8,  from->r9,  from->r10, from->r11,
                                            from->r12, from->r13, from->r14, from->r15, from->rip};
  for (size_t i = 0; i < REGISTER_COUNT; i++)
    to[i] = ordered[i];
}

// Negative unless the thread stopped on its way out of a system call.
static inline long registers_syscall(const ThreadRegisters *registers, uint64_t arguments[3]) {
  arguments[0] = registers->rdi;
  arguments[1] = registers->rsi;
  arguments[2] = registers->rdx;
  return (long)registers->orig_rax;
}

static inline long registers_result(const ThreadRegisters *registers) {
  return (long)registers->rax;
}

static inline void registers_set_result(ThreadRegisters *registers, long result) {
  registers->rax = (uint64_t)result;
}

// glibc's versions of the hooked functions that have several; preload/versions.map repeats them for the linker.
#define COND_WAIT_VERSION "GLIBC_2.3.2"
#define POSIX_SPAWN_VERSION "GLIBC_2.15"

// The registers that a call preserves, a bit for each: rbx, rbp and r12 to r15.
enum { CALLEE_SAVED_REGISTERS = 1 << 3 | 1 << REGISTER_FP | 0xf << REGISTER_R12 };

// EM_X86_64.
enum { ELF_MACHINE = 62 };
