// With LIBRARY, a stand-in for HIP's DLL. Without, a program that prints which copy it has loaded.
#ifdef LIBRARY
extern "C" __declspec(dllexport) int hipInit(unsigned) { return 0; }
#else
#include <windows.h>

#include <cstdio>

extern "C" __declspec(dllimport) int hipInit(unsigned);

int main() {
  char path[MAX_PATH];
  GetModuleFileNameA(GetModuleHandleA("amdhip64_7.dll"), path, MAX_PATH);
  puts(path);
  return hipInit(0);
}
#endif
