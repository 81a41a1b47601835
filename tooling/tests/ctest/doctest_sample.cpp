// A user's doctest program, with a case for each way to end.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <cstdlib>

TEST_CASE("passes") { CHECK(1 + 1 == 2); }
TEST_CASE("fails") { CHECK(1 + 1 == 3); }
TEST_CASE("exits") { std::exit(0); }
TEST_CASE("may fail" * doctest::may_fail()) { CHECK(false); }
