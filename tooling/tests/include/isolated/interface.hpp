// The interface as RCCL's tests use it, the environment, and forgotten cases.

TEST(Holds, DefaultsAreRccls) {
  const Case config("name", nothing);
  EXPECT_EQ(config.timeout, 300s);
  EXPECT_TRUE(config.inheritParentEnv);
  EXPECT_EQ(config.numGpus, Case::kCpuOnly);
  EXPECT_EQ(Case::kCpuOnly, 0u);
  const Runner::ExecutionOptions options;
  EXPECT_FALSE(options.stopOnFirstFailure);
  EXPECT_TRUE(options.verboseLogging);
  EXPECT_EQ(options.maxParallelJobs, 1u);
  EXPECT_EQ(Runner::ExecutionOptions::kAutoParallelism, 0u);
  const Runner::TestResult result;
  EXPECT_FALSE(result.passed || result.skipped);
  EXPECT_EQ(result.exitCode, -1);
  EXPECT_EQ(result.processId, -1);
  EXPECT_STREQ(Runner::kReexecMarkerEnvVar, "RCCL_PIT_REEXEC_TEST");
}

TEST(Holds, MacrosAreStatementsAndTakeCommas) {
  const int one = 1, two = 2;
  if (one == 1)
    RUN_ISOLATED_TEST("commas",
                      [one, two] { EXPECT_EQ((std::pair<int, int>{one, two}).second, 2); });
  else
    FAIL();
  RUN_ISOLATED_TEST_WITH_ENV("commas",
                             [one, two] { EXPECT_EQ(variable("A"), std::to_string(one + two)); },
                             {{"A", "3"}, {"B", "4"}});
  RUN_ISOLATED_TEST_WITH_ENV("one", [] { EXPECT_EQ(variable("A"), "B"); }, {{"A", "B"}});
  RUN_ISOLATED_TEST_WITH_ENV("none", nothing, {});
  RUN_ISOLATED_TESTS({"braces", nothing}, Case("trailing comma", nothing), );
  EXPECT_EQ(Runner::getTestResults().size(), 2u);
}

TEST(Holds, ResultsStayReadable) {
  Runner::registerTest("first", [] { cached = 1; });
  Runner::registerTest("second", [] { EXPECT_EQ(cached, 0); }, {{"A", "1"}});
  Runner::registerTest(Case("third", [] { std::this_thread::sleep_for(20ms); }));
  EXPECT_EQ(Runner::getTestCount(), 3u);
  EXPECT_TRUE(Runner::executeAllTests());
  EXPECT_EQ(Runner::getTestCount(), 0u);
  EXPECT_EQ(cached, 0);
  const auto results = Runner::getTestResults();
  ASSERT_EQ(results.size(), 3u);
  EXPECT_EQ(results[1].testName, "second");
  EXPECT_TRUE(results[1].passed);
  EXPECT_EQ(results[1].exitCode, 0);
  EXPECT_EQ(results[1].environment.at("A"), "1");
  EXPECT_GT(results[1].processId, 0);
  EXPECT_NE(results[1].processId, getpid());
  EXPECT_GE(results[2].duration, 20ms);
  EXPECT_TRUE(Runner::generateReport({}));
  Runner::clear();
  EXPECT_TRUE(Runner::getTestResults().empty());
}

TEST(Holds, EnvironmentIsBuiltInOrder) {
  setenv("INHERITED", "parent", 1);
  const auto sees = [](std::string inherited, std::string own) {
    return Case("sees " + inherited + " and " + own, [=] {
      EXPECT_EQ(variable("INHERITED"), inherited);
      EXPECT_EQ(variable("OWN"), own);
    });
  };
  RUN_ISOLATED_TESTS(
      sees("parent", "a=b c").setVariable("OWN", "a=b c"),
      sees("(unset)", "(unset)").clearVariable("INHERITED"),
      sees("set", "(unset)").setVariable("INHERITED", "set").clearVariable("INHERITED"),
      sees("", "(unset)").setVariable("OWN", "x").withEnvironment({{"INHERITED", ""}}),
      sees("(unset)", "x").withCleanEnvironment().setVariable("OWN", "x"),
      sees("parent", "(unset)").withCleanEnvironment(false));
  EXPECT_EQ(variable("OWN"), "(unset)");
}

TEST(Holds, CasesNest) {
  RUN_ISOLATED_TEST("outer", [] {
    cached = 1;
    RUN_ISOLATED_TEST("inner", [] { EXPECT_EQ(cached++, 1); });
    EXPECT_EQ(cached, 1);
  });
}

TEST(Holds, DeathTestsWorkInACase) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  RUN_ISOLATED_TEST("dies", [] { EXPECT_EXIT(_exit(7), testing::ExitedWithCode(7), ""); });
}

TEST(Holds, FailuresCanBeExpected) {
  EXPECT_NONFATAL_FAILURE(RUN_ISOLATED_TEST("bad", [] { ADD_FAILURE() << "as planned"; }),
                          "as planned");
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(
      RUN_ISOLATED_TEST("bad", [] { std::thread([] { ADD_FAILURE() << "as planned"; }).join(); }),
      "as planned");
}

TEST(Interface, BadSettings) {
  RUN_ISOLATED_TESTS(Case("", nothing), Case("no body", nullptr),
                     Case("negative", nothing).withTimeout(-1s),
                     Case("name", nothing).setVariable("A=B", "1"),
                     Case("value", nothing).setVariable("A", std::string("a\0b", 3)));
  showResults();
}

TEST(Interface, NothingRegistered) {
  const bool passed = Runner::executeAllTests();
  std::cout << "RETURNED " << passed << "\n";
}

TEST(Interface, OwnResult) {
  Runner::TestResult own;
  own.testName = "own";
  own.errorMessage = "it broke";
  Runner::recordTestResult(own);
  RUN_ISOLATED_TEST("good", nothing);
  showResults();
}

TEST(Interface, StopOnFirstFailure) {
  Runner::ExecutionOptions options;
  options.stopOnFirstFailure = true;
  options.verboseLogging = false;
  RUN_ISOLATED_TESTS_WITH_OPTIONS(
      options, Case("quiet", nothing), Case("skips", [] { GTEST_SKIP(); }),
      Case("fails", [] { FAIL(); }), Case("later", [] { leaveFile("later"); }));
  showResults();
}

TEST(Forgotten, Registers) {
  Runner::registerTest("left behind", [] { leaveFile("ran"); });
  Runner::registerTest("also left", nothing);
}

TEST(Forgotten, NextTest) {
  RUN_ISOLATED_TEST("own", nothing);
  showResults();
}

TEST(Cleared, Warns) {
  RUN_ISOLATED_TEST("ran", nothing);
  Runner::clear();
  Runner::registerTest("dropped", [] { FAIL(); });
  Runner::clear();
  EXPECT_EQ(Runner::getTestCount(), 0u);
}

struct ForgottenBySuite : testing::Test {
  static void TearDownTestSuite() { Runner::registerTest("too late", nothing); }
};

TEST_F(ForgottenBySuite, Empty) {}
