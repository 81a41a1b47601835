// Byte loads and bit operations, against CRC-32 values that zlib computed.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * CMAKECMD: copy %S/crc32_answers.txt %B/crc32_answers.txt
 * RUN: %t
 * HIT_END
 */

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "test_common.h"

namespace {

// Each line is a checksum in hexadecimal, a space, and the message.
constexpr char kAnswers[] = "crc32_answers.txt";

// Thread i takes the message from text[starts[i]] up to text[starts[i + 1]].
__global__ void checksum(uint32_t* checksums, const uint8_t* text, const size_t* starts,
                         size_t count) {
  const size_t i = test::global_index();
  if (i >= count) return;
  uint32_t crc = ~0u;
  for (size_t at = starts[i]; at < starts[i + 1]; ++at) {
    crc ^= text[at];
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320u : 0u);
  }
  checksums[i] = ~crc;
}

struct Answers {
  std::vector<uint32_t> checksums;
  std::vector<uint8_t> text;
  std::vector<size_t> starts{0};
};

Answers read_answers() {
  std::FILE* file = std::fopen(kAnswers, "r");
  if (!file) {
    test::fail("cannot open %s in the working folder (%s); configuring copies it to the build root",
               kAnswers, std::strerror(errno));
  }
  Answers answers;
  unsigned crc = 0;
  char message[256];
  int fields = 0;
  while ((fields = std::fscanf(file, "%x %255[^\r\n]", &crc, message)) == 2) {
    answers.checksums.push_back(crc);
    for (const char* letter = message; *letter; ++letter) answers.text.push_back(*letter);
    answers.starts.push_back(answers.text.size());
  }
  std::fclose(file);
  if (fields != EOF || answers.checksums.empty()) {
    test::fail("%s: entry %zu is not a checksum and a message", kAnswers, answers.starts.size());
  }
  return answers;
}

void known_answers(const test::Options&) {
  const Answers answers = read_answers();
  const size_t count = answers.checksums.size();
  const test::DeviceBuffer<uint8_t> text(answers.text);
  const test::DeviceBuffer<size_t> starts(answers.starts);
  const test::DeviceBuffer<uint32_t> checksums(count);
  LAUNCH(checksum, test::blocks_for(count), test::kThreads, 0, nullptr, checksums.data(),
         text.data(), starts.data(), count);
  CHECK_EQUAL(checksums.read(), answers.checksums);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 1, {{"known answers", known_answers}});
}
