// A user's GoogleTest program, with every kind of case. QUIRK gives its main() a fault.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "../portable.h"

bool hasQuirk(const char* name) { return getenv("QUIRK") && getenv("QUIRK") == std::string(name); }

int calls = 0;

TEST(Good, First) { EXPECT_EQ(++calls, 1); }

TEST(Good, Second) {
  EXPECT_EQ(++calls, 1);
  RecordProperty("bandwidth", "12 GB/s");
}

TEST(Good, Skips) { GTEST_SKIP() << "needs two GPUs"; }
TEST(Good, DISABLED_Later) {}
TEST(DISABLED_Old, Fails) { FAIL() << "still broken"; }

template <typename T>
struct Typed : testing::Test {};
using Numbers = testing::Types<int, double>;
TYPED_TEST_SUITE(Typed, Numbers);
TYPED_TEST(Typed, Halves) { EXPECT_GT(TypeParam(1) / 2, 0); }

struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, IsEven) { EXPECT_EQ(GetParam() % 2, 0); }
INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(2, 7));
INSTANTIATE_TEST_SUITE_P(DISABLED_Large, Sizes, testing::Values(4096));

TEST(Bad, Asserts) { EXPECT_EQ(2 + 2, 5) << "sums are off: größe \xff ]]>"; }
TEST(Bad, Exits) { exit(0); }

TEST(Bad, Crashes) {
  puts("[  PASSED  ] 1 test.");
  fflush(stdout);
  abort();
}

TEST(Bad, CrashesAtExit) { atexit(abort); }
TEST(Hung, Waits) { pause(); }

struct BadSetUp : testing::Test {
  static void SetUpTestSuite() { FAIL() << "no communicator"; }
};
TEST_F(BadSetUp, Empty) {}

struct Plain : testing::Test {
  void TestBody() override {}
};

struct World : testing::Environment {
  void SetUp() override {
    if (hasQuirk("world skips")) GTEST_SKIP();
  }
  void TearDown() override { EXPECT_FALSE(hasQuirk("world fails")) << "the world leaked"; }
};

int main(int argc, char** argv) {
  puts("Noise.\n  ThatLooksLikeACase");
  for (int copies = hasQuirk("twins") ? 2 : 1; copies > 0; --copies) {
    testing::RegisterTest("Odd", "a-b:c", nullptr, nullptr, __FILE__, __LINE__,
                          []() -> Plain* { return new Plain; });
  }
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) printf("argument [%s]\n", argv[i]);
  printf("setting [%s]\n", getenv("SETTING") ? getenv("SETTING") : "");
  testing::AddGlobalTestEnvironment(new World);
  if (hasQuirk("own filter")) GTEST_FLAG_SET(filter, "Good.Second");
  const int status = RUN_ALL_TESTS();
  if (hasQuirk("crash")) {
    fputs("no driver\n", stderr);
    abort();
  }
  return hasQuirk("always 0") ? 0 : status;
}
