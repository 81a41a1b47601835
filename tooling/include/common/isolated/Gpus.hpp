// Finds the GPUs that parallel cases may share out, and lends each to one case at a time.
#pragma once

#include <dirent.h>
#include <glob.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "Types.hpp"

namespace rocmtest::isolated {

// Entries of a *_VISIBLE_DEVICES list: numbers or UUIDs.
using Devices = std::vector<std::string>;

inline constexpr const char* kDeviceVariables[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"};
// Applied first. HIP numbers the devices that it leaves.
inline constexpr const char* kRocrVariable = "ROCR_VISIBLE_DEVICES";

inline Devices parseDevices(const std::string& list) {
  Devices devices;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    std::string device;
    std::istringstream(entry) >> device;
    if (device.empty() || device[0] == '-') break;  // as in the runtimes, a bad entry ends the list
    if (std::count(devices.begin(), devices.end(), device) == 0) devices.push_back(device);
  }
  return devices;
}

inline std::vector<std::string> filesMatching(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

// AMD's emulator answers opendir and fopen, but not glob.
inline std::vector<std::string> filesIn(const std::string& folder) {
  std::vector<std::string> paths;
  DIR* listing = ::opendir(folder.c_str());
  if (!listing) return paths;
  while (const dirent* entry = ::readdir(listing)) {
    if (entry->d_name[0] != '.') paths.push_back(folder + "/" + entry->d_name);
  }
  ::closedir(listing);
  return paths;
}

// Asks the drivers, because starting a GPU runtime here would spoil it for forked children.
inline size_t installedGpuCount(const std::string& root) {
  size_t count = 0;
  for (const auto& node : filesIn(root + "/sys/class/kfd/kfd/topology/nodes")) {
    // The id is 0 for a CPU, and cannot be read for a GPU that a container may not use.
    if (std::FILE* file = std::fopen((node + "/gpu_id").c_str(), "r")) {
      const int first = std::fgetc(file);
      if (first >= '1' && first <= '9') ++count;
      std::fclose(file);
    }
  }
  return count > 0 ? count : filesMatching(root + "/dev/nvidia[0-9]*").size();
}

inline Devices findDevices(const std::vector<int>& named, const std::string& root = "") {
  std::string list;
  for (int device : named) list += std::to_string(device) + ",";
  if (!named.empty()) return parseDevices(list);
  for (const char* variable : kDeviceVariables) {
    if (const char* visible = std::getenv(variable)) return parseDevices(visible);
  }
  const char* rocr = std::getenv(kRocrVariable);
  Devices devices(rocr ? parseDevices(rocr).size() : installedGpuCount(root));
  for (size_t i = 0; i < devices.size(); ++i) devices[i] = std::to_string(i);
  return devices;
}

class GpuPool {
 public:
  explicit GpuPool(const Devices& devices) : size_(devices.size()), free_(devices) {}

  size_t size() const { return size_; }

  // Writes the loan into the case's variables. Nothing, if too few devices are free just now.
  std::optional<Devices> lend(TestConfig& config) {
    if (config.numGpus == TestConfig::kCpuOnly) return Devices();
    Variables& variables = config.environmentVariables;
    // A case that picks its own devices could be using any of them.
    const bool picks = variables.count(kDeviceVariables[0]) ||
                       variables.count(kDeviceVariables[1]) || variables.count(kRocrVariable);
    const size_t wanted = picks ? size_ : std::min(config.numGpus, size_);
    if (wanted > free_.size()) return std::nullopt;
    const auto end = free_.begin() + static_cast<std::ptrdiff_t>(wanted);
    const Devices lent(free_.begin(), end);
    free_.erase(free_.begin(), end);
    if (picks) return lent;
    std::string list;
    for (const std::string& device : lent) list += (list.empty() ? "" : ",") + device;
    for (const char* variable : kDeviceVariables) variables[variable] = list;
    // rocprofiler-sdk aborts if this one disagrees with the others.
    if (std::getenv("GPU_DEVICE_ORDINAL")) variables["GPU_DEVICE_ORDINAL"] = list;
    if (const char* rocr = std::getenv(kRocrVariable)) variables[kRocrVariable] = rocr;
    return lent;
  }

  void takeBack(const Devices& lent) { free_.insert(free_.end(), lent.begin(), lent.end()); }

 private:
  size_t size_;
  Devices free_;
};

}  // namespace rocmtest::isolated
