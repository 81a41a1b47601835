// Says which kernel and thread caused a memory fault, and what the address belongs to.
#pragma once

#include <signal.h>

#include "shared.h"

namespace hip_host {

inline struct sigaction earlier_action;

inline void on_memory_fault(int number, siginfo_t* info, void* context) {
  HIP_HOST_TELL(set_mode(gpu::Mode::kOff));
  const bool was_sent = info->si_code <= 0;
  const Allocation near = was_sent ? Allocation{} : allocations().around(info->si_addr);
  const Pages& pages = near.pages;
  if (pages.guarded && !near.holds(info->si_addr, 1)) {
    const auto offset = static_cast<long long>(address_of(info->si_addr) - address_of(pages.data));
    fault(Blame::kThread, "%s%s a %s allocation of %zu bytes%s, at byte %lld",
          running ? "" : "the host ",
          near.freed   ? "used"
          : offset < 0 ? "went before the start of"
                       : "went past the end of",
          near.kind(), pages.bytes, near.freed ? " after it was freed" : "", offset);
  }
  if (running && !was_sent) {
    for (auto* piece = shared_memory ? shared_memory->pieces : nullptr; piece;
         piece = piece->next) {
      if (address_of(info->si_addr) - address_of(piece->pages.low) >= piece->pages.extent) continue;
      fault(Blame::kThread, "went outside %s%s",
            piece->name ? "the __shared__ variable " : "dynamic shared memory",
            piece->name ? piece->name : "");
    }
    name_culprit(Blame::kThread);
    std::fprintf(stderr, "used the invalid address %p\n", info->si_addr);
  }
  // What happens next is for the program, a sanitizer or the system to say.
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
    sigaction(number, &earlier_action, nullptr);
    if (was_sent) raise(number);
    return;
  }
  if (earlier_action.sa_flags & SA_RESETHAND) signal(number, SIG_DFL);
  if (earlier_action.sa_flags & SA_SIGINFO)
    return earlier_action.sa_sigaction(number, info, context);
  earlier_action.sa_handler(number);
}

HIP_HOST_OUT_OF_LINE void catch_memory_faults() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    allocations();
    allowed("");  // A misspelt variable is reported whether or not a check fails.
    struct sigaction action{};
    action.sa_sigaction = on_memory_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlier_action);
#ifdef HIP_HOST_ASAN
    __asan_set_error_report_callback([](const char*) {
      if (!running) return;
      name_culprit(Blame::kThread);
      std::fputs("did what AddressSanitizer reports above\n", stderr);
    });
#endif
  });
}

}  // namespace hip_host
