// Runs a batch of cases: as many at once as the options and the free GPUs allow.
#pragma once

#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "Body.hpp"
#include "Child.hpp"
#include "Custody.hpp"
#include "Environment.hpp"
#include "Gpus.hpp"
#include "Reexec.hpp"
#include "Registry.hpp"
#include "Report.hpp"
#include "Verdict.hpp"

namespace rocmtest::isolated {

struct Case {
  TestConfig config;
  CaseId id;
  std::optional<Verdict> verdict;  // nothing if it was not run
};

inline size_t usableCpuCount() {
  cpu_set_t usable;
  const long count = ::sched_getaffinity(0, sizeof usable, &usable) == 0
                         ? CPU_COUNT(&usable)
                         : ::sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<size_t>(std::max(count, 1L));
}

class Batch {
 public:
  Batch(Place place, const ExecutionOptions& options)
      : place_(place),
        options_(options),
        parallel_(options.maxParallelJobs != 1),
        pool_(parallel_ ? findDevices(options.gpuPool) : Devices()) {}

  // Cases start in order, so one that needs many GPUs is not starved by later, smaller ones.
  void run(std::vector<Case>& cases) {
    size_t jobs = options_.maxParallelJobs;
    if (jobs == ExecutionOptions::kAutoParallelism) {
      jobs = pool_.size() > 0 ? pool_.size() : usableCpuCount();
    }
    for (auto next = cases.begin(); custody_.interruption() == 0;) {
      while (next != cases.end() && !stopping_ && running_.size() < jobs && tryToStart(*next))
        ++next;
      if (running_.empty()) return;
      waitForNews();
      for (auto job = running_.begin(); job != running_.end();) {
        job = job->child.tend() ? finish(job) : std::next(job);
      }
    }
    while (!running_.empty()) {
      announce("interrupted during " + running_.front().subject->config.name);
      finish(running_.begin());
    }
  }

 private:
  struct Job {
    Case* subject = nullptr;
    Devices gpus;
    Child child;
  };

  std::string obstacleTo(const TestConfig& config) const {
    if (config.useExec && (currentTestName().empty() || Reporter::current)) {
      return "Test cannot be re-executed from outside a GoogleTest test, or from inside another "
             "case";
    }
    if (parallel_ && config.numGpus != TestConfig::kCpuOnly && pool_.size() == 0) {
      return "Test needs a GPU, but none is in gpuPool, visible or installed";
    }
    return objectionTo(config);
  }

  // False if the case must wait for running ones to give up GPUs, descriptors or processes.
  bool tryToStart(Case& subject) {
    if (const std::string obstacle = obstacleTo(subject.config); !obstacle.empty()) {
      conclude(subject, refusal(subject.config, obstacle));
      return true;
    }
    const Variables ownVariables = subject.config.environmentVariables;
    const std::optional<Devices> gpus = parallel_ ? pool_.lend(subject.config) : Devices();
    if (!gpus) return false;
    Job& job = running_.emplace_back();
    job.subject = &subject;
    job.gpus = *gpus;
    if (!job.child.start(subject.config.timeout, [&](int channel) { become(subject, channel); })) {
      const std::string cause = std::strerror(errno);
      pool_.takeBack(*gpus);
      subject.config.environmentVariables = ownVariables;
      running_.pop_back();
      if (!running_.empty()) return false;
      conclude(subject, refusal(subject.config, "Test could not be started: " + cause));
    }
    return true;
  }

  [[noreturn]] void become(const Case& subject, int channel) {
    custody_.restoreSignals();
    // Holding its own orphans keeps them alive when a neighbour ends and we kill strays.
    if (parallel_) ::prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    enterEnvironment(subject.config);
    if (subject.config.useExec) reexecute(subject.id, registry()->history, channel);
    restartCoverage();
    registry() = new Registry;
    runBody(subject.config, channel);
  }

  void waitForNews() const {
    std::vector<pollfd> watched = {{custody_.alarm(), POLLIN, 0}};
    Clock::time_point until = Clock::now() + std::chrono::hours(1);
    for (const Job& job : running_) until = std::min(until, job.child.watch(watched));
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
    ::poll(watched.data(), watched.size(), wait > 0 ? static_cast<int>(wait) : 0);
  }

  std::list<Job>::iterator finish(std::list<Job>::iterator job) {
    const Ending ending = job->child.finish();
    std::set<pid_t> others;
    for (const Job& other : running_) others.insert(other.child.pid());
    custody_.killStrays(others);  // before its GPUs go to another case
    pool_.takeBack(job->gpus);
    show(stdout, ending.output);
    if (!ending.output.empty() && ending.output.back() != '\n') show(stdout, "\n");
    show(stderr, ending.errors);
    conclude(*job->subject, judge(job->subject->config, ending));
    return running_.erase(job);
  }

  void conclude(Case& subject, Verdict verdict) {
    stopping_ |= options_.stopOnFirstFailure && failed(verdict.result);
    reportFailures(verdict, place_);
    if (options_.verboseLogging || !verdict.result.passed) announce(describe(verdict));
    subject.verdict = std::move(verdict);
  }

  const Place place_;
  const ExecutionOptions& options_;
  const bool parallel_;
  GpuPool pool_;
  Custody custody_;  // before running_, so that it outlives the children
  std::list<Job> running_;
  bool stopping_ = false;
};

}  // namespace rocmtest::isolated
