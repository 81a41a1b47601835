# CMake loads this for the language HIP. There is no library to link, as the runtime is in headers.
