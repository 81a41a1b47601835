// Stands in for any program. A copy NAME.exe prints the file NAME.exe.txt if there is one.
// Otherwise its first argument says what to do.
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <string>

std::wstring self() {
  wchar_t path[MAX_PATH];
  return {path, GetModuleFileNameW(nullptr, path, MAX_PATH)};
}

// In UTF-8, and ended by a NUL.
void show(const wchar_t* text) {
  char bytes[1 << 15];
  fwrite(bytes, 1, WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, sizeof bytes, 0, 0), stdout);
}

// It adds its id to the file that PIDS names, and so does a child that it leaves behind.
void leaveAChild(bool sharesOutput) {
  std::wstring line = L"child sleep";
  STARTUPINFOW start{sizeof start};
  start.dwFlags = STARTF_USESTDHANDLES;
  if (sharesOutput) start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
  PROCESS_INFORMATION child;
  if (!CreateProcessW(self().c_str(), line.data(), nullptr, nullptr, sharesOutput,
                      DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP, nullptr, nullptr, &start,
                      &child)) {
    exit(99);
  }
  FILE* pids = _wfopen(_wgetenv(L"PIDS"), L"a");
  fprintf(pids, "%lu %lu\n", GetCurrentProcessId(), child.dwProcessId);
  fclose(pids);
}

int wmain(int argc, wchar_t** argv) {
  if (FILE* file = _wfopen((self() + L".txt").c_str(), L"rb")) {
    for (int each; (each = fgetc(file)) != EOF;) putchar(each);
    return _wgetenv(L"TOOL_STATUS") ? _wtoi(_wgetenv(L"TOOL_STATUS")) : 0;
  }
  for (int i = 1; i < argc; ++i) {
    const std::wstring action = argv[i];
    if (action == L"child" || action == L"child-with-output") leaveAChild(action != L"child");
    if (action == L"sleep") Sleep(600'000);
    if (action == L"crash") *static_cast<volatile int*>(nullptr) = 1;
    if (action == L"exit") ExitProcess(wcstoul(argv[i + 1], nullptr, 0));
    if (action == L"say") printf("%ls\n", argv[++i]), fflush(stdout);
    if (action == L"variable") show(_wgetenv(argv[++i]) ? _wgetenv(argv[i]) : L"unset");
    if (action == L"echo") {
      while (++i < argc) show(argv[i]);
      return 7;
    }
  }
  return 0;
}
