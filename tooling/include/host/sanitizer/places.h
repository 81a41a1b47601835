// Turns addresses of code into the user's file and line.
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <vector>

namespace hip_host::gpu {
namespace {

// Return addresses, the innermost first.
using Frames = std::array<uintptr_t, 8>;

[[gnu::format(printf, 1, 2)]] std::string text(const char* format, ...) {
  char buffer[2048];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(buffer, sizeof buffer, format, arguments);
  va_end(arguments);
  return buffer;
}

// Follows the frame pointers, which our hipcc keeps, for as long as they stay on this stack.
Frames callers(const void* own_frame, uintptr_t stack_end) {
  Frames frames{};
  auto frame = static_cast<const uintptr_t*>(own_frame);
  for (uintptr_t& each : frames) {
    each = frame[1];
    const uintptr_t next = frame[0];
    if (next <= reinterpret_cast<uintptr_t>(frame) || next >= stack_end - 16 || next % 8) break;
    frame = reinterpret_cast<const uintptr_t*>(next);
  }
  return frames;
}

// This is far slower, but works from anywhere. It starts at `code` if that is among the callers.
Frames callers_for_report(uintptr_t code = 0) {
  uintptr_t all[32] = {};
  backtrace(reinterpret_cast<void**>(all), 16);
  const uintptr_t* const first = code ? std::find(all, all + 16, code) : all;
  Frames frames{code};
  if (first != all + 16) std::copy_n(first, frames.size(), frames.begin());
  return frames;
}

// What addr2line prints: for each offset its own line, and one for each function it is inlined into.
std::string ask_addr2line(const std::string& module, const std::vector<std::string>& offsets) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::vector<const char*> words = {"addr2line", "-i", "-e", module.c_str()};
  for (const std::string& offset : offsets) words.push_back(offset.c_str());
  words.push_back(nullptr);
  pid_t child = 0;
  const bool started = posix_spawnp(&child, words[0], &actions, nullptr,
                                    const_cast<char**>(words.data()), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string said;
  char buffer[1024];
  for (ssize_t got; (got = read(ends[0], buffer, sizeof buffer)) > 0;) said.append(buffer, got);
  close(ends[0]);
  if (started) waitpid(child, nullptr, 0);
  return said;
}

bool is_library_code(const std::string& line) {
  for (const char* part : {"/hip/host/", "/host/hip/", "/host/sanitizer/", "/include/c++/"}) {
    if (line.find(part) != std::string::npos) return true;
  }
  return false;
}

const link_map* object_at(uintptr_t code) {
  Dl_info symbol;
  void* object = nullptr;
  const bool found = dladdr1(reinterpret_cast<void*>(code), &symbol, &object, RTLD_DL_LINKMAP);
  return found ? static_cast<link_map*>(object) : nullptr;
}

// The innermost line that is the user's. Without debugging information, it is a module's offset.
std::string place_of(const Frames& frames) {
  std::string fallback;
  for (auto frame = frames.begin(); frame != frames.end();) {
    const link_map* const object = object_at(*frame);
    if (!object) break;
    std::vector<std::string> offsets;
    for (; frame != frames.end() && object_at(*frame) == object; ++frame) {
      offsets.push_back(text("%#zx", *frame - 1 - object->l_addr));
    }
    const bool is_program = !*object->l_name;
    const std::string said =
        ask_addr2line(is_program ? text("/proc/%d/exe", getpid()) : object->l_name, offsets);
    for (size_t start = 0, end; (end = said.find('\n', start)) != said.npos; start = end + 1) {
      std::string line = said.substr(start, end - start);
      line = line.substr(0, line.find(" (discriminator"));
      if (line[0] == '?' || line.back() == '?') continue;
      if (!is_library_code(line)) return line;
      if (fallback.empty()) fallback = line;
    }
    if (!fallback.empty()) continue;
    fallback = is_program ? program_invocation_name : object->l_name;
    for (const std::string& offset : offsets)
      fallback += (&offset == &offsets[0] ? "+" : ",") + offset;
  }
  return fallback.empty() ? "an unknown line" : fallback;
}

}  // namespace
}  // namespace hip_host::gpu
