# See ci/windows-programs.
TESTS := $(dir $(lastword $(MAKEFILE_LIST)))..
GOOGLETEST := /usr/src/googletest/googletest
CXX := x86_64-w64-mingw32-g++-posix -std=c++17 -I$(GOOGLETEST)/include -Iinclude
LINK := $(CXX) -static -s

all: catch2-2.exe gtest-sample.exe gtest-scripted.exe stand-in.exe needs-runtime.exe

gtest-%.exe: $(TESTS)/gtest/%.cpp gtest.o
	$(LINK) $^ -o $@

gtest.o:
	$(CXX) -I$(GOOGLETEST) -c $(GOOGLETEST)/src/gtest-all.cc -o $@

catch2-2.exe: $(TESTS)/catch2/sample.cpp catch2.o
	$(LINK) $^ -o $@

# The rest of /usr/include is Linux's.
catch2.o:
	mkdir -p include && ln -sfn /usr/include/catch2 include/catch2
	$(CXX) -DCATCH_CONFIG_MAIN -include catch2/catch.hpp -x c++ -c /dev/null -o $@

stand-in.exe: $(TESTS)/windows/stand_in.cpp
	$(LINK) -municode $^ -o $@

amdhip64_7.dll: $(TESTS)/windows/runtime.cpp
	$(LINK) -shared -DLIBRARY $^ -o $@

needs-runtime.exe: $(TESTS)/windows/runtime.cpp amdhip64_7.dll
	$(LINK) $^ -o $@
