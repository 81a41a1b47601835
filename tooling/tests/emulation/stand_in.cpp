// Stands in for librocjitsu.so. It shows the driver's files of a made-up machine, and like the
// real one it answers open, opendir and stat, but not access or glob.
#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string textOf(const std::string& path) {
  char text[4096] = "";
  if (FILE* file = next<decltype(fopen)>("fopen")(path.c_str(), "r")) {
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
  }
  return text;
}

// The configuration names a folder, which holds a machine for each number of GPUs.
std::string redirected(const char* path) {
  const char* runtime = getenv("ROCJITSU_INVOCATION_DIR");
  if (!runtime) runtime = getenv("ROCJITSU_RUNTIME_DIR");
  // A daemon shows nothing until the driver has been opened.
  static bool connected = !getenv("RJ_AS_A_DAEMON");
  if (strcmp(path, "/dev/kfd") == 0) connected = true;
  if (!connected) return path;
  if (!runtime || !(strstr(path, "/kfd") || strstr(path, "/dev/dri"))) return path;
  if (strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/dev/", 5) != 0) return path;
  const std::string pointer = textOf(runtime + std::string("/config_path"));
  const std::string config = textOf(pointer.substr(0, pointer.find('\n')));
  const size_t count = config.find("\"num_gpus\": "), folder = config.find("\"machines\": \"") + 13;
  const int gpus = count == config.npos ? 1 : atoi(config.c_str() + count + 12);
  return config.substr(folder, config.find('"', folder) - folder) + "/" + std::to_string(gpus) +
         path;
}

}  // namespace

#define OPEN(name)                                                                         \
  extern "C" int name(const char* path, int flags, ...) {                                  \
    va_list more;                                                                          \
    va_start(more, flags);                                                                 \
    const int mode = va_arg(more, int);                                                    \
    va_end(more);                                                                          \
    return next<int(const char*, int, ...)>(#name)(redirected(path).c_str(), flags, mode); \
  }
#define STAT(name)                                                                 \
  extern "C" int name(const char* path, void* status) {                            \
    return next<int(const char*, void*)>(#name)(redirected(path).c_str(), status); \
  }

OPEN(open)
OPEN(open64)
STAT(stat)
STAT(stat64)

extern "C" FILE* fopen(const char* path, const char* mode) {
  return next<decltype(fopen)>("fopen")(redirected(path).c_str(), mode);
}

extern "C" void* opendir(const char* path) {
  return next<void*(const char*)>("opendir")(redirected(path).c_str());
}
