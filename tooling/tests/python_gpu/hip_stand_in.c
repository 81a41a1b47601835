/* As awkward as HIP's runtime: it reads its devices at its first call and never again, holds them
 * until the process ends, and fails every call after a fault. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum { SUCCESS = 0, ILLEGAL_ADDRESS = 700 };
static char visible[256];
static int is_open, count, sticky;

static void open_devices(void) {
  if (is_open) return;
  is_open = 1;
  const char* named = getenv("ROCR_VISIBLE_DEVICES");
  snprintf(visible, sizeof visible, "%s", named ? named : "0,1,2,3,4,5,6,7");
  char rest[256], path[4096];
  strcpy(rest, visible);
  for (char* device = strtok(rest, ","); device; device = strtok(NULL, ","), ++count) {
    snprintf(path, sizeof path, "%s/holds.%s", getenv("STAND_IN_FOLDER"), device);
    flock(open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600), LOCK_SH);
  }
}

const char* visibleDevices(void) { return open_devices(), visible; }
int launchFaultyKernel(void) { return sticky = ILLEGAL_ADDRESS, SUCCESS; }
int hipGetDeviceCount(int* found) { return open_devices(), *found = count, SUCCESS; }
int hipGetDevice(int* device) { return *device = 0, SUCCESS; }
int hipSetDevice(int device) { return device < 0; }
int hipDeviceSynchronize(void) { return sticky; }
int hipMalloc(void** memory, size_t size) { return *memory = malloc(size), sticky; }
int hipFree(void* memory) { return free(memory), sticky; }
const char* hipGetErrorName(int error) { return error ? "hipErrorIllegalAddress" : "hipSuccess"; }
