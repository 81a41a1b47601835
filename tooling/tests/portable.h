// What the selftests' programs need of unistd.h. MinGW's lacks pause().
#pragma once
#include <unistd.h>

#ifdef _WIN32
inline void pause() { sleep(3600); }
#endif
