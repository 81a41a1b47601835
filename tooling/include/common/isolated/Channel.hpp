// How a parent and its child talk: file descriptors, and records made of text fields.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rocmtest::isolated {

class Descriptor {
 public:
  Descriptor() = default;

  // In a program with a closed standard stream, `number` could be one that a child redirects.
  explicit Descriptor(int number) : number_(number) {
    if (number >= 0 && number <= STDERR_FILENO) {
      number_ = ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
      ::close(number);
    }
  }

  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  ~Descriptor() { close(); }

  int number() const { return number_; }
  bool isOpen() const { return number_ >= 0; }

  void close() {
    if (isOpen()) ::close(std::exchange(number_, -1));
  }

 private:
  int number_ = -1;
};

struct Pipe {
  Descriptor reader, writer;

  // Reading never blocks. On failure, errno has the cause.
  bool open() {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) return false;
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
    return writer.isOpen() && ::fcntl(reader.number(), F_SETFL, O_NONBLOCK) == 0;
  }
};

inline bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

// Appends up to a pipeful to `bytes`, and returns whether there may be more at once.
// Closes the descriptor at its end.
inline bool readSome(Descriptor& descriptor, std::string& bytes) {
  if (!descriptor.isOpen()) return false;
  char block[1 << 16];
  const ssize_t size = ::read(descriptor.number(), block, sizeof block);
  if (size > 0) bytes.append(block, static_cast<size_t>(size));
  if (size > 0 || (size < 0 && errno == EINTR)) return true;
  if (size == 0 || errno != EAGAIN) descriptor.close();
  return false;
}

// Both ends are the same program, so this format needs no version.
using Record = std::vector<std::string>;

inline std::string encode(const Record& record) {
  std::string bytes;
  const auto addSize = [&bytes](std::uint64_t size) {
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
  };
  addSize(record.size());
  for (const std::string& field : record) {
    addSize(field.size());
    bytes += field;
  }
  return bytes;
}

// Stops at a record that was cut short, as when its writer was killed.
inline std::vector<Record> decode(std::string_view bytes) {
  const auto takeSize = [&bytes](std::uint64_t& size) {
    if (bytes.size() < sizeof size) return false;
    std::memcpy(&size, bytes.data(), sizeof size);
    bytes.remove_prefix(sizeof size);
    return size <= bytes.size();
  };
  std::vector<Record> records;
  for (std::uint64_t fields = 0; takeSize(fields) && fields > 0;) {
    Record record;
    for (std::uint64_t size = 0; record.size() < fields; bytes.remove_prefix(size)) {
      if (!takeSize(size)) return records;
      record.emplace_back(bytes.substr(0, size));
    }
    records.push_back(std::move(record));
  }
  return records;
}

// The first field of each record that a child sends.
inline constexpr const char* kStartedRecord = "started";
inline constexpr const char* kAssertionRecord = "assertion";  // type, file, line, message
inline constexpr const char* kFinishedRecord = "finished";    // the exit code that will follow

}  // namespace rocmtest::isolated
