// Keeps a child's gcov and LLVM coverage data, which _exit would lose.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>

// Each is null unless the program was built for coverage.
extern "C" {
__attribute__((weak)) void __gcov_dump();
__attribute__((weak)) int __llvm_profile_write_file();
__attribute__((weak)) void __llvm_profile_reset_counters();
__attribute__((weak)) void __llvm_profile_set_filename(const char*);
}

namespace rocmtest::isolated {

inline constexpr const char* kProfileVariable = "LLVM_PROFILE_FILE";

// In a coverage build GCC wraps these builtins, even under -std=c++17. That starts a child's counts
// from zero, and brings __gcov_dump into the program.
#if defined(__clang__) || defined(__CUDACC__)
inline pid_t forkProcess() { return ::fork(); }
inline int execProgram(const char* path, char* const* words) { return ::execv(path, words); }
#else
inline pid_t forkProcess() { return __builtin_fork(); }
inline int execProgram(const char* path, char* const* words) {
  return __builtin_execv(path, words);
}
#endif

inline bool usesLlvmCoverage() {
  return __llvm_profile_write_file != nullptr || std::getenv(kProfileVariable) != nullptr;
}

// Unless the name has %p (process) or %m (merge), the parent's data would replace its children's.
inline std::string profileOfChild() {
  const char* named = std::getenv(kProfileVariable);
  if (!named || !*named) return "rccl_tests_%p_%m.profraw";
  std::string pattern = named;
  if (pattern.find("%p") != pattern.npos || pattern.find("%m") != pattern.npos) return pattern;
  return pattern.insert(pattern.rfind('/') + 1, "%p_");
}

// A forked child has its parent's counts, and the file name worked out for its parent.
inline void restartCoverage() {
  if (__llvm_profile_reset_counters != nullptr) __llvm_profile_reset_counters();
  if (__llvm_profile_set_filename != nullptr) {
    __llvm_profile_set_filename(profileOfChild().c_str());
  }
}

inline void saveCoverage() {
  if (__gcov_dump != nullptr) __gcov_dump();
  if (__llvm_profile_write_file != nullptr) __llvm_profile_write_file();
}

}  // namespace rocmtest::isolated
