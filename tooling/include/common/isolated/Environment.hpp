// Checks a case's settings, and gives a child the environment that they describe.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "Coverage.hpp"
#include "Types.hpp"

namespace rocmtest::isolated {

// Why the case cannot run, or nothing.
inline std::string objectionTo(const TestConfig& config) {
  if (config.name.empty()) return "Test has an empty name";
  if (!config.testLogic) return "Test has no body";
  if (config.timeout.count() < 0) return "Test has a negative timeout";
  std::vector<std::string> names = config.clearEnvVars;
  for (const auto& [name, value] : config.environmentVariables) {
    if (value.find('\0') != value.npos) return "Test has a NUL byte in the value of " + name;
    names.push_back(name);
  }
  for (const std::string& name : names) {
    if (name.empty() || name.find('=') != name.npos || name.find('\0') != name.npos) {
      return "Test has an invalid variable name: \"" + name + "\"";
    }
  }
  return "";
}

// Empties the environment, but for what the child needs in order to load, to save coverage
// and to find an emulated GPU.
inline void cleanEnvironment(const TestConfig& config) {
  std::vector<const char*> needed = {kProfileVariable, "GCOV_PREFIX", "GCOV_PREFIX_STRIP"};
  needed.insert(needed.end(),
                {"ROCJITSU_RUNTIME_DIR", "ROCJITSU_INVOCATION_DIR", "DEBUG_CLR_BLIT_KERNARG_OPT"});
  if (config.useExec) needed.insert(needed.end(), {"LD_LIBRARY_PATH", "LD_PRELOAD"});
  Variables kept;
  for (const char* name : needed) {
    if (const char* value = std::getenv(name)) kept[name] = value;
  }
  ::clearenv();
  for (const auto& [name, value] : kept) ::setenv(name.c_str(), value.c_str(), 1);
}

inline void enterEnvironment(const TestConfig& config) {
  if (!config.inheritParentEnv) cleanEnvironment(config);
  for (const std::string& name : config.clearEnvVars) ::unsetenv(name.c_str());
  for (const auto& [name, value] : config.environmentVariables) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
}

}  // namespace rocmtest::isolated
