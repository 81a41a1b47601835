// What is particular to withExec().

TEST(Holds, ExecStartsWithFreshStatics) {
  if (!isReexecuted()) cached = 7;
  RUN_ISOLATED_TESTS(Case("forked",
                          [] {
                            EXPECT_EQ(cached, 7);
                            EXPECT_FALSE(isReexecuted());
                          }),
                     Case("fresh", [] {
                       EXPECT_EQ(cached, 0);
                       EXPECT_EQ(variable(Runner::kReexecMarkerEnvVar), "fresh");
                     }).withExec());
}

TEST(Holds, ExecFindsItsCaseInALaterBatch) {
  const auto note = [](const char* text) {
    return Case("same name", [text] { std::ofstream("notes", std::ios::app) << text; });
  };
  RUN_ISOLATED_TESTS(note("a"));
  Runner::registerTest(note("b").withExec().setVariable("A", "1"));
  Runner::registerTest("skips", [] { GTEST_SKIP(); });
  ASSERT_TRUE(Runner::executeAllTests());
  // The child for the next batch must get past these too.
  ASSERT_EQ(Runner::getTestResults().size(), 2u);
  ASSERT_EQ(Runner::getTestResults()[0].environment.at("A"), "1");
  ASSERT_TRUE(Runner::getTestResults()[1].skipped);
  if (!isReexecuted()) RUN_ISOLATED_TEST("in the parent alone", nothing);
  RUN_ISOLATED_TESTS(note("c").withExec(), note("d").withExec());
  std::string notes;
  std::ifstream("notes") >> notes;
  EXPECT_EQ(notes, "abcd");
}

TEST(Holds, ExecStartsWhereTheProgramDid) {
  mkdir("inner", 0700);
  ASSERT_EQ(chdir("inner"), 0);
  RUN_ISOLATED_TESTS(Case("writes", [] { leaveFile("here"); }).withExec());
  EXPECT_EQ(access("here", F_OK), 0);
}

TEST(Exec, KeepsArgumentsAndLibraryPath) {
  RUN_ISOLATED_TESTS(Case("clean",
                          [] {
                            for (const auto& word : commandLine)
                              std::cout << "WORD [" << word << "]\n";
                            std::cout << "PATHS " << variable("LD_LIBRARY_PATH") << " "
                                      << variable("PATH") << "\n";
                          })
                         .withExec()
                         .withCleanEnvironment());
}

TEST(Exec, NeverReached) {
  if (isReexecuted()) GTEST_SKIP() << "took another way";
  RUN_ISOLATED_TESTS(Case("unreached", nothing).withExec());
  showResults();
}

TEST(Exec, InsideACase) {
  RUN_ISOLATED_TEST("outer", [] { RUN_ISOLATED_TESTS(Case("inner", nothing).withExec()); });
}

struct DISABLED_Exec : testing::TestWithParam<int> {
  void SetUp() override { value = 10 * GetParam(); }
  int value = 0;
};

TEST_P(DISABLED_Exec, Parameter) {
  RUN_ISOLATED_TESTS(Case("prints", [this] { std::cout << "VALUE " << value << "\n"; }).withExec());
}

INSTANTIATE_TEST_SUITE_P(Two, DISABLED_Exec, testing::Values(1, 2));
