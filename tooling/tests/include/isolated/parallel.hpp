// Several cases at once, and the GPUs that they are lent.

// Passes only if its partner runs at the same time.
Case meeting(const std::string& name, const std::string& partner) {
  return Case(name,
              [=] {
                leaveFile(name);
                awaitFile(partner);
              })
      .withTimeout(60s);
}

std::string gpusOf(size_t index) {
  auto variables = Runner::getTestResults().at(index).environment;
  return variables["HIP_VISIBLE_DEVICES"];
}

TEST(Holds, ParallelCasesGetDisjointGpus) {
  RUN_ISOLATED_TESTS_WITH_OPTIONS(inParallel(0, {4, 5, 5, 6}), meeting("a", "b").withNumGpus(2),
                                  meeting("b", "c").withNumGpus(1).withExec(), meeting("c", "a"));
  EXPECT_EQ(gpusOf(0), "4,5");
  EXPECT_EQ(gpusOf(1), "6");
  EXPECT_EQ(gpusOf(2), "");
}

// Claims each of its devices with a folder, which fails if another case has it.
Case claiming(size_t wanted, size_t expected) {
  return Case("wants " + std::to_string(wanted),
              [expected] {
                const auto devices =
                    rocmtest::isolated::parseDevices(variable("HIP_VISIBLE_DEVICES"));
                EXPECT_EQ(devices.size(), expected);
                for (const auto& device : devices) EXPECT_EQ(mkdir(device.c_str(), 0700), 0);
                std::this_thread::sleep_for(20ms);
                for (const auto& device : devices) rmdir(device.c_str());
              })
      .withNumGpus(wanted);
}

TEST(Holds, NoGpuIsLentTwice) {
  setenv("HIP_VISIBLE_DEVICES", "GPU-ab, 3,7,-1,9", 1);
  for (size_t wanted : {1u, 2u, 2u, 1u, 1u, 3u, 1u}) Runner::registerTest(claiming(wanted, wanted));
  Runner::registerTest(claiming(99, 3));
  Runner::registerTest(claiming(1, 1));
  Runner::registerTest(claiming(1, 2).setVariable("HIP_VISIBLE_DEVICES", "3,7"));
  Runner::registerTest(claiming(2, 2));
  EXPECT_TRUE(Runner::executeAllTests(inParallel(8)));
}

TEST(Holds, JobsAreLimited) {
  for (int i = 0; i < 6; ++i) {
    Runner::registerTest("takes one of two places", [] {
      const char* place = mkdir("first", 0700) == 0 ? "first" : "second";
      ASSERT_TRUE(place[0] == 'f' || mkdir(place, 0700) == 0 || mkdir(place = "first", 0700) == 0);
      std::this_thread::sleep_for(20ms);
      rmdir(place);
    });
  }
  EXPECT_TRUE(Runner::executeAllTests(inParallel(2)));
}

TEST(Holds, CasesWaitForDescriptors) {
  const rlimit few = {32, 32};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  std::vector<int> gpus;
  for (int i = 0; i < 20; ++i) {
    gpus.push_back(i);
    Runner::registerTest(Case("one of many", nothing).withNumGpus(1));
  }
  EXPECT_TRUE(Runner::executeAllTests(inParallel(20, gpus)));
  EXPECT_EQ(Runner::getTestResults().size(), 20u);
}

TEST(Holds, SequentialRunsAssignNothing) {
  RUN_ISOLATED_TESTS_WITH_OPTIONS(inParallel(1, {4}), Case("alone", nothing).withNumGpus(1));
  EXPECT_EQ(gpusOf(0), "");
}

TEST(Holds, GpuWithoutAPoolFails) {
  setenv("HIP_VISIBLE_DEVICES", "", 1);
  EXPECT_NONFATAL_FAILURE(
      RUN_ISOLATED_TESTS_WITH_OPTIONS(inParallel(0), Case("gpu", nothing).withNumGpus(1),
                                      Case("cpu", nothing)),
      "needs a GPU");
}

TEST(Holds, RocrNumberingSurvivesACleanEnvironment) {
  setenv("ROCR_VISIBLE_DEVICES", "6,2", 1);
  RUN_ISOLATED_TESTS_WITH_OPTIONS(inParallel(2),
                                  Case("both",
                                       [] {
                                         EXPECT_EQ(variable("ROCR_VISIBLE_DEVICES"), "6,2");
                                         EXPECT_EQ(variable("HIP_VISIBLE_DEVICES"), "0,1");
                                       })
                                      .withNumGpus(2)
                                      .withCleanEnvironment());
}

TEST(Holds, AnEndingCaseSparesItsNeighboursDaemon) {
  RUN_ISOLATED_TESTS_WITH_OPTIONS(inParallel(2),
                                  Case("keeps a daemon",
                                       [] {
                                         startDescendant("daemon", true);
                                         awaitFile("third");
                                         EXPECT_EQ(kill(pidIn("daemon.pid"), 0), 0);
                                       }),
                                  Case("ends", [] { awaitFile("daemon.pid"); }),
                                  Case("third", [] { leaveFile("third"); }));
  EXPECT_NE(kill(pidIn("daemon.pid"), 0), 0);
}

TEST(Parallel, StopLetsRunningCasesFinish) {
  auto options = inParallel(2);
  options.stopOnFirstFailure = true;
  RUN_ISOLATED_TESTS_WITH_OPTIONS(options,
                                  Case("slow",
                                       [] {
                                         awaitFile("fails.pid");
                                         while (kill(pidIn("fails.pid"), 0) == 0) usleep(2000);
                                       }),
                                  Case("fails",
                                       [] {
                                         leaveFile("fails.pid", std::to_string(getpid()));
                                         FAIL();
                                       }),
                                  Case("later", nothing));
  showResults();
}

TEST(Parallel, DevicesUnderThisFolder) {
  for (const auto& device : rocmtest::isolated::findDevices({}, "."))
    std::cout << "DEVICE " << device << "\n";
}
