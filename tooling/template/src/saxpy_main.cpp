// saxpy A FILE: prints A * x + y for each line "x y" of the file.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "saxpy.h"

static void require(bool holds, const char* problem) {
  if (holds) return;
  std::fprintf(stderr, "saxpy: %s\n", problem);
  std::exit(1);
}

static void require(hipError_t result) { require(result == hipSuccess, hipGetErrorString(result)); }

static float* on_device(const std::vector<float>& values) {
  float* copy = nullptr;
  require(hipMalloc(&copy, values.size() * sizeof(float)));
  require(hipMemcpy(copy, values.data(), values.size() * sizeof(float), hipMemcpyHostToDevice));
  return copy;
}

int main(int argc, char** argv) {
  float a = 0;
  require(argc == 3 && std::sscanf(argv[1], "%f", &a) == 1, "give a number and a file");
  std::FILE* file = std::fopen(argv[2], "r");
  require(file != nullptr, "cannot open the file");
  std::vector<float> x, y;
  float pair[2];
  int read = 0;
  while ((read = std::fscanf(file, "%f %f", &pair[0], &pair[1])) == 2) {
    x.push_back(pair[0]);
    y.push_back(pair[1]);
  }
  std::fclose(file);
  require(read == EOF && !x.empty(), "the file must hold pairs of numbers");

  float *device_x = on_device(x), *device_y = on_device(y);
  require(saxpy(a, device_x, device_y, y.size()));
  require(hipMemcpy(y.data(), device_y, y.size() * sizeof(float), hipMemcpyDeviceToHost));
  require(hipFree(device_x));
  require(hipFree(device_y));
  for (const float value : y) std::printf("%.9g\n", value);
}
