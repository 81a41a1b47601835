// Timeouts, descendants, output and the parent's own resources.

TEST(Process, Timeouts) {
  RUN_ISOLATED_TESTS_WITH_OPTIONS(
      inParallel(4),
      Case("deaf",
           [] {
             signal(SIGTERM, SIG_IGN);
             hang();
           })
          .withTimeout(1s),
      Case("stopped", [] { raise(SIGSTOP); }).withTimeout(1s),
      Case("zero is no limit", [] { std::this_thread::sleep_for(200ms); }).withTimeout(0s),
      Case("longest", nothing).withTimeout(std::chrono::seconds::max()));
  showResults();
}

void startBothKinds() {
  startDescendant("grandchild", false);
  startDescendant("daemon", true);
  leaveFile("case.pid", std::to_string(getpid()));
}

void expectBothKindsGone() {
  for (const char* file : {"grandchild.pid", "daemon.pid"}) {
    ASSERT_GT(pidIn(file), 0);
    EXPECT_NE(kill(pidIn(file), 0), 0) << file;
  }
}

TEST(Holds, DescendantsEndWithTheirCase) {
  RUN_ISOLATED_TEST("starts them", startBothKinds);
  expectBothKindsGone();
}

void startAndHang() {
  startBothKinds();
  puts("about to hang");
  hang();
}

TEST(Holds, DescendantsEndAtTheTimeout) {
  EXPECT_NONFATAL_FAILURE(RUN_ISOLATED_TESTS(Case("hangs", startAndHang).withTimeout(2s)),
                          "timed out");
  expectBothKindsGone();
}

TEST(Process, Hangs) { RUN_ISOLATED_TEST("hangs", startAndHang); }

TEST(Holds, TheProgramsOwnChildrenAreLeftAlone) {
  const pid_t own = fork();
  if (own == 0) hang();
  setpgid(own, own);
  RUN_ISOLATED_TEST("starts them", startBothKinds);
  EXPECT_EQ(waitpid(own, nullptr, WNOHANG), 0);
  kill(own, SIGKILL);
  EXPECT_EQ(waitpid(own, nullptr, 0), own);
}

TEST(Holds, SignalsAndDescriptorsAreAsBefore) {
  signal(SIGCHLD, SIG_IGN);
  signal(SIGTERM, SIG_DFL);
  const auto check = [] {
    EXPECT_EQ(signal(SIGCHLD, SIG_IGN), SIG_IGN);
    EXPECT_EQ(signal(SIGTERM, SIG_DFL), SIG_DFL);
    int subreaper = -1;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    EXPECT_EQ(subreaper, 0);
  };
  const size_t descriptors = rocmtest::isolated::filesMatching("/proc/self/fd/*").size();
  RUN_ISOLATED_TEST("in the child too", check);
  check();
  EXPECT_EQ(rocmtest::isolated::filesMatching("/proc/self/fd/*").size(), descriptors);
}

TEST(Holds, ClosedStandardStreamsDoNoHarm) {
  close(STDIN_FILENO);
  close(STDERR_FILENO);
  RUN_ISOLATED_TEST("writes and reads", [] {
    fputs("noise", stderr);
    EXPECT_EQ(getchar(), EOF);
  });
}

TEST(Process, NoDescriptorsLeft) {
  rlimit before, none;
  getrlimit(RLIMIT_NOFILE, &before);
  none = {0, before.rlim_max};
  // UndefinedBehaviorSanitizer needs a pipe the first time that it meets each class.
  EXPECT_NONFATAL_FAILURE(RUN_ISOLATED_TEST("", nothing), "empty");
  RUN_ISOLATED_TEST("", nothing);
  setrlimit(RLIMIT_NOFILE, &none);
  RUN_ISOLATED_TEST("no pipes", nothing);
  setrlimit(RLIMIT_NOFILE, &before);
  showResults();
}

void writeMany(FILE* stream, char byte, size_t count) {
  const std::string bytes(count, byte);
  fwrite(bytes.data(), 1, count, stream);
}

TEST(Process, Megabytes) {
  printf("once only ");  // still in the buffer at the fork
  RUN_ISOLATED_TEST("loud", [] {
    writeMany(stderr, '\1', 5 << 20);
    writeMany(stdout, '\0', 5 << 20);
    printf("after the NULs");
  });
}

TEST(Process, TooMuchOutput) {
  RUN_ISOLATED_TEST("flood", [] {
    fputs("the start", stderr);
    for (int i = 0; i < 70; ++i) writeMany(stderr, '.', 1 << 20);
    fputs("the end", stderr);
  });
}
