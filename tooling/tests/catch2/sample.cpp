// A user's Catch2 program, with awkward names and every way to end. A case says that it has run.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "../portable.h"

struct Noisy {
  Noisy() { puts("  Looks like a case\n      [noise]"); }
} noisy;

#ifndef _WIN32
// As in hip-tests of ROCm 6, a case is disabled only if its name is the one argument.
__attribute__((constructor)) static void obey_the_list(int count, char** words) {
  if (count == 2 && getenv("HIP_CATCH_EXCLUDE_FILE") && std::string(words[1]) == "hangs") {
    puts("HIP_SKIP_THIS_TEST");
    exit(0);
  }
}
#endif

#define NAMED(name, tags) \
  TEST_CASE(name, tags) { printf("ran <%s>\n", name); }

NAMED("copy - int, float", "[name]")
NAMED("copy - int", "[name]")
NAMED("fill [2D] <a::b>", "[name]")
NAMED("~Stream", "[name]")
NAMED("Stream", "[name]")
NAMED("void*", "[name]")
NAMED("void**", "[name]")
NAMED("void* again", "[name]")
NAMED("*ptr", "[name]")
NAMED("a *ptr", "[name]")
NAMED("-1 \"quoted\" back\\slash größe", "[name]")
NAMED("exclude:nothing", "[name]")
NAMED(" indented", "[name]")
NAMED("#42", "[name]")
NAMED("twin", "[name][lower]")
NAMED("Twin", "[name]")
NAMED("a name that is too long for one line of the list which version two prints for people",
      "[name][a-long-tag-number-one][a-long-tag-number-two][a-long-tag-number-three][quick]")

TEST_CASE("size 4\xb5", "[bytes]") { puts("ran the size"); }
TEST_CASE("bell \a", "[bytes]") { puts("ran the bell"); }

bool spoilt = false;
TEST_CASE("spoils, and passes", "[order]") { spoilt = true; }
TEST_CASE("is between", "[order]") { std::cout << "said between\n"; }
TEST_CASE("is the victim", "[order]") { CHECK(!spoilt); }
TEST_CASE("skips through the stream", "[order]") { std::cout << "HIP_SKIP_THIS_TEST\n"; }

TEST_CASE("passes", "[end][quick]") { REQUIRE(1 + 1 == 2); }
TEST_CASE("fails", "[end]") { CHECK(1 + 1 == 3); }
TEST_CASE("crashes", "[end]") { abort(); }
TEST_CASE("hangs", "[end]") { pause(); }
TEST_CASE("crashes at exit", "[end]") { atexit(abort); }
TEST_CASE("hidden", "[end][.]") { CHECK(false); }
TEST_CASE("should fail", "[end][!shouldfail]") { CHECK(false); }
TEST_CASE("should have failed", "[end][!shouldfail]") { CHECK(true); }

TEST_CASE("exits", "[end]") {
  if (getenv("SILENTLY")) exit(0);
  puts("===============================\nAll tests passed (1 assertion in 1 test case)\n");
  exit(0);
}

TEST_CASE("fails in a section", "[end]") {
  SECTION("good") { CHECK(true); }
  SECTION("bad") { CHECK(2 < 1); }
}

void skip() {
  puts("Skipping test. Reason: needs two GPUs\nHIP_SKIP_THIS_TEST");
  fflush(stdout);
}

TEST_CASE("skips", "[end]") { skip(); }

TEST_CASE("skips and fails", "[end]") {
  CHECK(false);
  skip();
}

TEST_CASE("skips and crashes", "[end]") {
  skip();
  abort();
}

TEST_CASE("skips by the macro", "[end]") {
#ifdef SKIP
  SKIP("needs two GPUs");
#else
  skip();
#endif
}
