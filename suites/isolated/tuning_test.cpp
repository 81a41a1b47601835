// Each test has cases that contradict each other within one process.
#include "tuning.h"

#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

#include "common/ProcessIsolatedTestRunner.hpp"

namespace {

using Runner = RcclUnitTesting::ProcessIsolatedTestRunner;
using Case = Runner::TestConfig;
using tuning::Protocol;

Case channelsAre(int expected, const std::string& name) {
  return Case(name, [expected] { EXPECT_EQ(tuning::channels(), expected); });
}

TEST(CachedSettings, ChannelsFollowTheVariable) {
  RUN_ISOLATED_TESTS(channelsAre(4, "unset").clearVariable("TUNING_CHANNELS"),
                     channelsAre(1, "fewest").setVariable("TUNING_CHANNELS", "1"),
                     channelsAre(64, "most").setVariable("TUNING_CHANNELS", "64"));
}

TEST(CachedSettings, BadValuesGiveTheDefault) {
  Runner::registerTest(channelsAre(8, "good").setVariable("TUNING_CHANNELS", "8"));
  for (const std::string value : {"", "0", "65", "-2", "8x"}) {
    Runner::registerTest(channelsAre(4, "bad: " + value).setVariable("TUNING_CHANNELS", value));
  }
  EXPECT_TRUE(Runner::executeAllTests());
}

TEST(CachedSettings, LaterChangesAreIgnored) {
  for (const int first : {2, 16}) {
    RUN_ISOLATED_TEST_WITH_ENV("starting at " + std::to_string(first),
                               [first] {
                                 ASSERT_EQ(tuning::channels(), first);
                                 setenv("TUNING_CHANNELS", "32", 1);
                                 EXPECT_EQ(tuning::channels(), first);
                               },
                               {{"TUNING_CHANNELS", std::to_string(first)}});
  }
}

TEST(CachedSettings, ProtocolCanBeForced) {
  const auto around64Kib = [](Protocol below, Protocol from) {
    return [=] {
      EXPECT_EQ(tuning::protocolFor(65535), below);
      EXPECT_EQ(tuning::protocolFor(65536), from);
    };
  };
  RUN_ISOLATED_TESTS(
      Case("by size", around64Kib(Protocol::kLowLatency, Protocol::kSimple)).withCleanEnvironment(),
      Case("simple", around64Kib(Protocol::kSimple, Protocol::kSimple))
          .setVariable("TUNING_PROTOCOL", "simple"),
      Case("low latency", around64Kib(Protocol::kLowLatency, Protocol::kLowLatency))
          .setVariable("TUNING_PROTOCOL", "ll"));
}

TEST(Initialisation, FirstCallDecides) {
  for (const int ranks : {2, 8}) {
    RUN_ISOLATED_TEST(std::to_string(ranks) + " ranks", [ranks] {
      ASSERT_EQ(tuning::rankCount(), 0);
      EXPECT_TRUE(tuning::initialise(ranks));
      EXPECT_TRUE(tuning::initialise(ranks + 1));
      EXPECT_EQ(tuning::rankCount(), ranks);
    });
  }
}

TEST(Initialisation, FailureIsFinalInItsProcessAlone) {
  RUN_ISOLATED_TESTS(Case("bad, then good",
                          [] {
                            EXPECT_FALSE(tuning::initialise(0));
                            EXPECT_FALSE(tuning::initialise(4));
                          }),
                     Case("good", [] { EXPECT_TRUE(tuning::initialise(4)); }));
}

TEST(Initialisation, OneOfManyThreadsWins) {
  for (const int lowest : {10, 20}) {
    RUN_ISOLATED_TEST("from " + std::to_string(lowest), [lowest] {
      std::vector<std::thread> threads;
      for (int ranks = lowest; ranks < lowest + 4; ++ranks) {
        threads.emplace_back([ranks] { EXPECT_TRUE(tuning::initialise(ranks)); });
      }
      for (std::thread& thread : threads) thread.join();
      EXPECT_GE(tuning::rankCount(), lowest);
      EXPECT_LT(tuning::rankCount(), lowest + 4);
    });
  }
}

struct Architecture {
  std::string name;
  std::vector<std::pair<int, size_t>> kibByRanks;
};

void PrintTo(const Architecture& arch, std::ostream* out) { *out << arch.name; }

class ChunkSize : public testing::TestWithParam<Architecture> {};

TEST_P(ChunkSize, SuitsTheJob) {
  const std::string arch = GetParam().name;
  for (const auto& step : GetParam().kibByRanks) {
    Runner::registerTest(Case(std::to_string(step.first) + " ranks", [=] {
                           EXPECT_EQ(tuning::chunkBytes(arch, step.first), 1024 * step.second);
                         }).clearVariable("TUNING_CHUNK_BYTES"));
  }
  Runner::registerTest("overridden", [=] { EXPECT_EQ(tuning::chunkBytes(arch, 8), 12345u); },
                       {{"TUNING_CHUNK_BYTES", "12345"}});
  Runner::ExecutionOptions options;
  options.maxParallelJobs = 2;
  EXPECT_TRUE(Runner::executeAllTests(options));
}

INSTANTIATE_TEST_SUITE_P(
    Architectures, ChunkSize,
    testing::Values(Architecture{"gfx90a", {{2, 64}, {128, 64}}},
                    Architecture{"gfx942:sramecc+:xnack-", {{63, 128}, {64, 512}}},
                    Architecture{"gfx950", {{15, 128}, {16, 256}, {31, 256}, {32, 512}}}),
    [](const auto& tested) { return tested.param.name.substr(0, tested.param.name.find(':')); });

}  // namespace
