// A small library with the habits of a collectives library: it works each thing out once per
// process, and keeps the answer in a static variable.
#pragma once

#include <cstddef>
#include <string>

namespace tuning {

enum class Protocol { kSimple, kLowLatency };

// TUNING_CHANNELS if that is from 1 to 64, or else 4.
int channels();

// TUNING_PROTOCOL ("simple" or "ll") if set, or else low latency below 64 KiB.
Protocol protocolFor(size_t messageBytes);

// TUNING_CHUNK_BYTES if set, or else what suits the first job that asks.
size_t chunkBytes(const std::string& arch, int ranks);

// Only the first call does anything. Its outcome, good or bad, stands for the later ones.
bool initialise(int ranks);

// 0 before initialise() has succeeded.
int rankCount();

}  // namespace tuning
