// See tuning.h.
#include "tuning.h"

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace tuning {
namespace {

std::atomic<int> initialisedRanks{0};

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

long numberSetting(const char* name, long most, long fallback) {
  const std::string text = setting(name);
  char* end = nullptr;
  const long number = std::strtol(text.c_str(), &end, 10);
  return *end == '\0' && number >= 1 && number <= most ? number : fallback;
}

long chunkKibFor(const std::string& arch, int ranks) {
  const std::string base = arch.substr(0, arch.find(':'));  // without features such as xnack-
  if (base == "gfx942") return ranks >= 64 ? 512 : 128;
  if (base == "gfx950") return ranks >= 32 ? 512 : ranks >= 16 ? 256 : 128;
  return 64;
}

}  // namespace

int channels() {
  static const long count = numberSetting("TUNING_CHANNELS", 64, 4);
  return static_cast<int>(count);
}

Protocol protocolFor(size_t messageBytes) {
  static const std::string forced = setting("TUNING_PROTOCOL");
  const bool lowLatency = forced.empty() ? messageBytes < 64 * 1024 : forced == "ll";
  return lowLatency ? Protocol::kLowLatency : Protocol::kSimple;
}

size_t chunkBytes(const std::string& arch, int ranks) {
  static const long bytes =
      numberSetting("TUNING_CHUNK_BYTES", 1L << 30, 1024 * chunkKibFor(arch, ranks));
  return static_cast<size_t>(bytes);
}

bool initialise(int ranks) {
  static std::once_flag once;
  std::call_once(once, [ranks] { initialisedRanks = ranks > 0 ? ranks : 0; });
  return initialisedRanks > 0;
}

int rankCount() { return initialisedRanks; }

}  // namespace tuning
