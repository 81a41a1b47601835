// While a batch runs, makes this process answer for everything that its cases start.
#pragma once

#include <dirent.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <set>
#include <vector>

#include "Channel.hpp"

namespace rocmtest::isolated {

// Our children outside our own process group, where no case or descendant of one ever is.
inline std::set<pid_t> detachedChildren() {
  std::set<pid_t> children;
  siginfo_t ignored;
  // Having no children at all is usual, and spares reading /proc.
  if (::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0) return children;
  DIR* processes = ::opendir("/proc");
  if (!processes) return children;
  while (const dirent* entry = ::readdir(processes)) {
    const pid_t pid = std::atoi(entry->d_name);
    const bool ours = pid > 0 && ::waitid(P_PID, static_cast<id_t>(pid), &ignored,
                                          WEXITED | WNOHANG | WNOWAIT) == 0;
    if (ours && ::getpgid(pid) != ::getpgrp()) children.insert(pid);
  }
  ::closedir(processes);
  return children;
}

inline pid_t waitFor(pid_t pid, int* status = nullptr) {
  pid_t ended;
  do ended = ::waitpid(pid, status, 0);
  while (ended < 0 && errno == EINTR);
  return ended;
}

class Custody {
 public:
  // Killing a process group misses a descendant that left it. As a "subreaper" we inherit those.
  Custody() : bystanders_(detachedChildren()), alarm_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    ::prctl(PR_GET_CHILD_SUBREAPER, &wasSubreaper_);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    alarmNumber = alarm_.number();
    caught = 0;
    // Cases are outside our process group, so a Ctrl-C or a cancelled job would not reach them.
    for (int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) replace(number, SIG_DFL, onSignal);
    replace(SIGCHLD, SIG_IGN, SIG_DFL);  // ignoring it discards exit statuses
  }

  ~Custody() {
    killStrays({});
    ::prctl(PR_SET_CHILD_SUBREAPER, static_cast<unsigned long>(wasSubreaper_));
    restoreSignals();
    if (caught == 0) return;
    ::raise(caught);
    ::_exit(128 + caught);  // a container's first process survives the signal
  }

  // The signal that is to end this process once its cases are gone, or 0.
  int interruption() const { return caught; }

  // Readable after an interruption, which may have been delivered to another thread.
  int alarm() const { return alarm_.number(); }

  void restoreSignals() const {
    for (const Replaced& old : replaced_) ::sigaction(old.number, &old.action, nullptr);
  }

  // Each death hands us the victim's own children.
  void killStrays(const std::set<pid_t>& runningCases) {
    for (bool found = true; found;) {
      found = false;
      for (pid_t pid : detachedChildren()) {
        if (runningCases.count(pid) || bystanders_.count(pid)) continue;
        if (::kill(pid, SIGKILL) != 0 || waitFor(pid) < 0) bystanders_.insert(pid);
        found = true;
      }
    }
  }

 private:
  struct Replaced {
    int number;
    struct sigaction action;
  };

  static inline std::atomic<int> caught{0}, alarmNumber{-1};

  static void onSignal(int number) {
    caught = number;
    ::eventfd_write(alarmNumber, 1);
  }

  // A handler of the program's own stays.
  void replace(int number, sighandler_t expected, sighandler_t handler) {
    Replaced old{number, {}};
    if (::sigaction(number, nullptr, &old.action) != 0 || old.action.sa_handler != expected) return;
    ::signal(number, handler);
    replaced_.push_back(old);
  }

  std::set<pid_t> bystanders_;
  Descriptor alarm_;
  int wasSubreaper_ = 0;
  std::vector<Replaced> replaced_;
};

}  // namespace rocmtest::isolated
