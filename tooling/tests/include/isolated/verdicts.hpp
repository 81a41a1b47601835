// Each way that a case can end. These run once forking and once re-executing.

TEST(Verdict, Assertions) {
  RUN_ISOLATED_TEST("sums", [] {
    EXPECT_EQ(1 + 1, 3) << "first <&> message";  // line of the first
    std::thread([] { ADD_FAILURE() << "from a thread"; }).join();
    ASSERT_TRUE(false) << "last message";  // line of the last
    ADD_FAILURE() << "unreachable";
  });
  showResults();
}

TEST(Verdict, Endings) {
  RUN_ISOLATED_TESTS(  // line of the batch
      Case("crash after PASSED",
           [] {
             puts("[  PASSED  ] 1 test.");
             fputs("dying words \xff\n", stderr);
             abort();
           }),
      Case("exit 0", [] { exit(0); }), Case("exit 4", [] { exit(4); }),
      Case("_exit 0", [] { _exit(0); }),
      Case("exception", [] { throw std::runtime_error("no comm"); }),
      Case("throws int", [] { throw 7; }),
      Case("fails then skips",
           [] {
             ADD_FAILURE();
             GTEST_SKIP();
           }),
      Case("fails then crashes",
           [] {
             ADD_FAILURE() << "before the crash";
             raise(SIGKILL);
           }),
      Case("its fork finishes the body",
           [] {
             const pid_t copy = fork();
             if (copy == 0) return;
             waitpid(copy, nullptr, 0);
             _exit(0);
           }),
      Case("good", nothing));
  showResults();
}

TEST(Verdict, AfterAnEarlierFailure) {
  ADD_FAILURE() << "the parent's own";
  RUN_ISOLATED_TESTS(Case("bad", [] { FAIL() << "the child's"; }),
                     Case("good", [] { EXPECT_FALSE(HasFailure()); }));
  showResults();
}

TEST(Verdict, OnlySkips) {
  RUN_ISOLATED_TESTS(Case("a", [] { GTEST_SKIP() << "needs two GPUs"; }),
                     Case("b", [] { GTEST_SKIP(); }));
  showResults();
}

TEST(Verdict, SomeSkips) {
  Runner::registerTest("skips", [] { GTEST_SKIP() << "needs two GPUs"; });
  Runner::registerTest("say \"hi\"", nothing);
  EXPECT_TRUE(Runner::executeAllTests());
}

TEST(Verdict, SameNames) {
  const std::string withNul("a\0b", 3);
  RUN_ISOLATED_TESTS(Case("twin", nothing), Case("twin", [] { FAIL() << "the second twin"; }),
                     Case(withNul, [] { FAIL() << "the one with a NUL"; }));
}

TEST(Verdict, EndlessFailures) {
  RUN_ISOLATED_TEST("loop", [] {
    for (int i = 0; i < 1500; ++i) ADD_FAILURE() << std::string(100, 'x');
  });
}

TEST(Verdict, InnerFailure) {
  RUN_ISOLATED_TEST(
      "outer", [] { RUN_ISOLATED_TESTS(Case("inner", [] { FAIL() << "deep"; }).withExec(false)); });
}

TEST(Verdict, Leaks) {
  RUN_ISOLATED_TESTS(Case("tidy", [] { std::make_unique<std::string>(100, 'x'); }),
                     Case("leaks", [] {
                       for (int i = 0; i < 10; ++i) cached += !(new std::string(100, 'x'))->empty();
                     }));
  showResults();
}
