// Suspending one call stack and resuming another.
//
// swapcontext makes a system call at every switch, and a barrier switches once per GPU thread, so
// x86-64 has a switch of its own. Define HIP_HOST_UCONTEXT to use the portable one there too, as
// hardware shadow stacks require.
#pragma once

#include <cstddef>

#include "sanitizer.h"

#if defined(__x86_64__) && !defined(HIP_HOST_UCONTEXT)

// The COMDAT group leaves one copy per program. A sampling profiler may unwind from any
// instruction: the CFI holds on both stacks, and marks where a new stack ends.
asm(R"(
  .ifndef hip_host_switch
  .pushsection .text.hip_host_switch,"axG",@progbits,hip_host_switch,comdat
  .weak hip_host_switch, hip_host_stack_root
  .hidden hip_host_switch, hip_host_stack_root
  .type hip_host_switch, @function
hip_host_switch:
  .cfi_startproc
  .irp saved, rbp, rbx, r12, r13, r14, r15
  pushq %\saved
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %\saved, 0
  .endr
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
  popq %\saved
  .cfi_adjust_cfa_offset -8
  .cfi_restore %\saved
  .endr
  ret
  .cfi_endproc
  .size hip_host_switch, . - hip_host_switch

  .cfi_startproc
  .cfi_undefined %rip
  nop  # Unwinders look up the byte before a return address.
hip_host_stack_root:
  callq *%rbx
  ud2
  .cfi_endproc
  .popsection
  .endif
)");

extern "C" void hip_host_switch(void** suspended, void* resumed);
extern "C" void hip_host_stack_root();

namespace hip_host {

class Registers {
 public:
  // `entry` must never return. The stack's end must be aligned to 16 bytes.
  void prepare(char* stack, size_t bytes, void (*entry)()) {
    // What hip_host_switch pops: r15, r14, r13, r12, rbx, rbp and a return address.
    void** frame = reinterpret_cast<void**>(stack + bytes) - 7;
    frame[4] = reinterpret_cast<void*>(entry);
    frame[5] = nullptr;
    frame[6] = reinterpret_cast<void*>(hip_host_stack_root);
    stack_pointer_ = frame;
  }

  void switch_to(Registers& next) { hip_host_switch(&stack_pointer_, next.stack_pointer_); }

 private:
  void* stack_pointer_ = nullptr;
};

}  // namespace hip_host

#else

#include <ucontext.h>

namespace hip_host {

class Registers {
 public:
  void prepare(char* stack, size_t bytes, void (*entry)()) {
    getcontext(&state_);
    state_.uc_stack.ss_sp = stack;
    state_.uc_stack.ss_size = bytes;
    makecontext(&state_, entry, 0);
  }

  void switch_to(Registers& next) { swapcontext(&state_, &next.state_); }

 private:
  ucontext_t state_{};
};

}  // namespace hip_host

#endif

namespace hip_host {

// A call stack. One that was never prepared is the host thread's own.
class Context {
 public:
  // `entry` must call entered() first, and never return.
  void prepare(char* stack, size_t bytes, void (*entry)()) {
    registers_.prepare(stack, bytes, entry);
    stack_ = stack;
    bytes_ = bytes;
  }

#ifdef HIP_HOST_ASAN
  void switch_to(Context& next) {
    left_ = this;
    __sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.bytes_);
    registers_.switch_to(next.registers_);
    entered(fake_stack_);
  }

  // This is also how the bounds of the host thread's stack become known.
  static void entered(void* fake_stack = nullptr) {
    __sanitizer_finish_switch_fiber(fake_stack, &left_->stack_, &left_->bytes_);
  }
#elif defined(HIP_HOST_TSAN)
  ~Context() {
    if (stack_ && fiber_) __tsan_destroy_fiber(fiber_);
  }

  // A switch orders the two, so the threads of a block never race with each other.
  void switch_to(Context& next) {
    fiber_ = __tsan_get_current_fiber();
    if (!next.fiber_) next.fiber_ = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(next.fiber_, 0);
    registers_.switch_to(next.registers_);
  }
  static void entered() {}
#else
  void switch_to(Context& next) { registers_.switch_to(next.registers_); }
  static void entered() {}
#endif

 private:
  Registers registers_;
  const void* stack_ = nullptr;
  size_t bytes_ = 0;
#ifdef HIP_HOST_ASAN
  void* fake_stack_ = nullptr;
  static inline thread_local Context* left_ = nullptr;
#elif defined(HIP_HOST_TSAN)
  void* fiber_ = nullptr;
#endif
};

}  // namespace hip_host
