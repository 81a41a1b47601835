// In the parent: one child process, with its output, its deadline and its end.
#pragma once

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "Body.hpp"
#include "Channel.hpp"
#include "Coverage.hpp"
#include "Custody.hpp"

namespace rocmtest::isolated {

using Clock = std::chrono::steady_clock;

// Reads one stream. Of an endless one it keeps the start and the end.
class Capture {
 public:
  Pipe pipe;

  bool read() {
    const bool more = readSome(pipe.reader, bytes_);
    if (bytes_.size() > kMostBytes) {
      bytes_.erase(kMostBytes / 4, kMostBytes / 2);
      dropped_ += kMostBytes / 2;
    }
    return more;
  }

  std::string take() {
    if (dropped_ > 0) {
      bytes_.insert(kMostBytes / 4,
                    "\n[... " + std::to_string(dropped_) + " bytes left out ...]\n");
    }
    return std::move(bytes_);
  }

 private:
  static constexpr size_t kMostBytes = size_t{64} << 20;

  std::string bytes_;
  size_t dropped_ = 0;
};

struct Ending {
  pid_t pid = -1;
  std::optional<int> status;  // from waitpid; nothing if other code in this program took it
  bool timedOut = false;
  std::chrono::milliseconds duration{0};
  std::string output, errors;
  std::vector<Record> records;
};

class Child {
 public:
  ~Child() {
    if (pid_ > 0) finish();
  }

  // `main` runs in the child with the descriptor to report on, and must not return.
  // On failure, errno has the cause.
  bool start(std::chrono::seconds timeout, const std::function<void(int)>& main) {
    if (!output_.pipe.open() || !errors_.pipe.open() || !channel_.open()) return false;
    flushOutput();  // or both processes would write what is in the buffers
    const pid_t parent = ::getpid();
    started_ = Clock::now();
    const std::chrono::seconds century = std::chrono::hours(24 * 365 * 100);
    deadline_ = started_ + (timeout.count() == 0 ? century : std::min(timeout, century));
    pid_ = forkProcess();
    if (pid_ < 0) return false;
    ::setpgid(pid_, pid_);  // in both processes, since either may run first
    if (pid_ == 0) {
      detachFrom(parent);
      main(channel_.writer.number());
    }
    for (Pipe* pipe : {&output_.pipe, &errors_.pipe, &channel_}) pipe->writer.close();
    exit_ = Descriptor(static_cast<int>(::syscall(kPidfdOpen, pid_, 0)));
    return true;
  }

  pid_t pid() const { return pid_; }

  // Adds what to wait on, and returns when to look again if none of it stirs.
  Clock::time_point watch(std::vector<pollfd>& watched) const {
    const auto now = Clock::now(), soon = now + std::chrono::milliseconds(2);
    if (exit_.isOpen()) {
      watched.push_back({exit_.number(), POLLIN, 0});
      // The pipes can wait at first, so that a short case wakes us only once.
      if (now - started_ < std::chrono::milliseconds(2)) return soon;
    }
    for (const Pipe* pipe : {&output_.pipe, &errors_.pipe, &channel_}) {
      if (pipe->reader.isOpen()) watched.push_back({pipe->reader.number(), POLLIN, 0});
    }
    return exit_.isOpen() ? deadline_ : soon;  // before Linux 5.3 no descriptor tells of an exit
  }

  // Does what is due, and returns whether the process has ended.
  bool tend() {
    read();
    siginfo_t ended{};
    // Left unreaped, its id cannot go to another process before we have killed its group.
    if (::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        ended.si_pid != 0) {
      return true;
    }
    if (Clock::now() >= deadline_) {
      signalAll(timedOut_ ? SIGKILL : SIGTERM);
      timedOut_ = true;
      deadline_ = Clock::now() + std::chrono::seconds(2);
    }
    return false;
  }

  // Kills whatever is left of its process group.
  Ending finish() {
    Ending ending;
    signalAll(SIGKILL);
    if (int status = 0; waitFor(pid_, &status) > 0) ending.status = status;
    ending.duration =
        std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_);
    // A stray may still be writing, so stop after the most that a pipe can hold.
    for (int blocks = 0; blocks < 32 && read(); ++blocks) continue;
    ending.pid = std::exchange(pid_, -1);
    ending.timedOut = timedOut_;
    ending.output = output_.take();
    ending.errors = errors_.take();
    ending.records = decode(report_);
    return ending;
  }

 private:
#ifdef SYS_pidfd_open
  static constexpr long kPidfdOpen = SYS_pidfd_open;
#else
  static constexpr long kPidfdOpen = 434;
#endif

  void detachFrom(pid_t parent) {
    ::prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL));
    if (::getppid() != parent) ::_exit(kExitFailed);
    ::dup2(output_.pipe.writer.number(), STDOUT_FILENO);
    ::dup2(errors_.pipe.writer.number(), STDERR_FILENO);
    output_.pipe = Pipe();
    errors_.pipe = Pipe();
    // Reading the terminal from outside its process group would stop the child.
    ::close(STDIN_FILENO);
    static_cast<void>(::open("/dev/null", O_RDONLY));
  }

  void signalAll(int number) const {
    ::kill(-pid_, number);
    if (::getpgid(pid_) != pid_) ::kill(pid_, number);
  }

  bool read() {
    const bool moreOutput = output_.read(), moreErrors = errors_.read();
    return readSome(channel_.reader, report_) || moreOutput || moreErrors;
  }

  pid_t pid_ = -1;
  Capture output_, errors_;
  Pipe channel_;
  std::string report_;
  Descriptor exit_;
  Clock::time_point started_, deadline_;
  bool timedOut_ = false;
};

}  // namespace rocmtest::isolated
