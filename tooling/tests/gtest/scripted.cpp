// A GoogleTest program. CASES has a word `Suite.Name=action` for each case, and MANY adds so many
// empty ones. Each case that starts adds its name and process to the file that LOG names.
// DRAW adds a case with that action, which has another name at each start.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

#include "../portable.h"

std::string variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

int spoilt = 0;
bool leaked = false;

struct Scripted : testing::Test {
  std::string name, action;
  Scripted(std::string name, std::string action) : name(name), action(action) {}

  static void TearDownTestSuite() {
    if (std::exchange(leaked, false)) FAIL() << "leak";
  }

  void TestBody() override {
    if (getenv("LOG"))
      std::ofstream(getenv("LOG"), std::ios::app) << name << " " << getpid() << "\n";
    if (action == "fail") FAIL() << "wrong sum";
    if (action == "skip") GTEST_SKIP() << "needs two GPUs";
    if (action == "crash") abort();
    if (action == "exit") exit(0);
    if (action == "hang") pause();
    if (action == "slow") usleep(400'000);
    if (action == "crash-at-exit") atexit(abort);
    if (action == "leak") leaked = true;
    if (action == "spoil") ++spoilt;
    if (action == "sticky") FAIL() << "hipErrorIllegalAddress " << ++spoilt;
    if (action == "flaky" && !std::ifstream(variable("LOG") + ".flaked")) {
      std::ofstream(variable("LOG") + ".flaked") << "once";
      FAIL() << "bad luck";
    }
    if (action == "exit-with-1") atexit([] { _exit(1); });
    if (action == "exit-with-23") atexit([] { _exit(23); });
    if (action == "victim") EXPECT_LT(spoilt, 1) << "spoilt";
    if (action == "victim-of-two") EXPECT_LT(spoilt, 2) << "spoilt twice";
    if (action == "crash-if-spoilt" && spoilt) abort();
    if (action == "die") EXPECT_DEATH(abort(), "");
    if (action == "property") RecordProperty("size in <MB>", "4");
    if (action == "show") RecordProperty("shown", variable(variable("SHOW").c_str()));
    if (action == "say") printf("said by %s\n", name.c_str());
    if (action == "forge") {
      puts("[       OK ] S.Forge (0 ms)\n[ RUN      ] S.Next\n[  FAILED  ] S.Next (0 ms)");
      puts("event=TestEnd&passed=1&elapsed_time=0ms\n[  PASSED  ] 9 tests.");
      fflush(stdout);
      _exit(0);
    }
  }
};

void add(const std::string& name, const std::string& action) {
  const size_t dot = name.find('.');
  testing::RegisterTest(name.substr(0, dot).c_str(), name.substr(dot + 1).c_str(), nullptr, nullptr,
                        __FILE__, __LINE__, [=]() { return new Scripted(name, action); });
}

int main(int argc, char** argv) {
  std::istringstream words(variable("CASES"));
  for (std::string word; words >> word;) {
    add(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  for (int i = 0, many = atoi(variable("MANY").c_str()); i < many; ++i) {
    add("Many" + std::to_string(i / 100) + ".Case" + std::to_string(i), "pass");
  }
  if (getenv("DRAW")) add("Drawn.Size" + std::to_string(getpid()), variable("DRAW"));
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) add("Extra." + std::string(argv[1] + 2), "pass");
  if (getenv("ODD_PROPERTY")) testing::Test::RecordProperty("run on <\"GPU\">", "a & b");
  return RUN_ALL_TESTS();
}
