// Checks half and bfloat16 against a search through all their values. The argument names a case.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <random>
#include <vector>

#define CHECK(...) \
  (void)((__VA_ARGS__) || (printf("line %d: %s\n", __LINE__, #__VA_ARGS__), exit(1), 0))

static_assert(sizeof(half) == 2 && sizeof(half2) == 4 && alignof(half2) == 4);
static_assert(std::is_trivial_v<half> && std::is_trivially_copyable_v<__hip_bfloat162>);

// All positive values by their bits. The last, in place of infinity, is the next power of two.
struct Values {
  std::vector<double> all;

  Values(int fraction_bits, int bias) {
    for (int bits = 0; bits <= (2 * bias + 1) << fraction_bits; ++bits) {
      const int exponent = bits >> fraction_bits, fraction = bits % (1 << fraction_bits);
      all.push_back(ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                          std::max(exponent, 1) - bias - fraction_bits));
    }
  }

  // `direction` is 0 for the nearest, or the sign of the infinity to round towards.
  unsigned round(long double value, int direction = 0) const {
    if (signbit(value)) return 0x8000 | round(-value, -direction);
    const unsigned infinity = all.size() - 1;
    if (value >= all.back()) return infinity - (direction < 0 && !isinf(value));
    const unsigned low = std::upper_bound(all.begin(), all.end(), value) - all.begin() - 1;
    const long double middle = (all[low] + all[low + 1]) / 2;
    if (direction || value == all[low]) return low + (direction > 0 && value != all[low]);
    return low + (value > middle || (value == middle && low % 2));
  }
};

const Values kHalves(10, 15), kBfloats(7, 127);

template <typename T>
T from_bits(unsigned bits) {
  T value;
  value.__x = static_cast<unsigned short>(bits);
  return value;
}

template <typename T>
void check_format(const Values& values, T (*down)(float), T (*up)(float), T (*to_zero)(float)) {
  const unsigned infinity = values.all.size() - 1;
  for (unsigned bits = 0; bits < infinity; ++bits) {
    CHECK(float(from_bits<T>(bits)) == values.all[bits]);
    const double middle = (values.all[bits] + values.all[bits + 1]) / 2;
    for (const double sign : {1, -1}) {
      for (const double size :
           {values.all[bits], middle, nextafter(middle, 0), nextafter(middle, 1e300)}) {
        CHECK(T(sign * size).__x == values.round(sign * size));
        const float single = sign * size;
        CHECK(down(single).__x == values.round(single, -1) &&
              up(single).__x == values.round(single, 1));
        CHECK(to_zero(single).__x == values.round(single, -sign));
      }
    }
  }
  CHECK(__hisinf(T(-1e300)) == -1 && T(1e-300).__x == 0 && up(1e-45f).__x == 1);
  CHECK(to_zero(FLT_MAX).__x == infinity - 1 && __hisinf(to_zero(INFINITY)));
  CHECK(__hisnan(T(NAN)) && isnan(float(from_bits<T>(infinity + 1))));
  std::mt19937 random(1);
  for (int i = 0; i < 100000; ++i) {
    const auto any = [&] {
      return from_bits<T>(random() % (infinity - 1) + 1 + random() % 2 * 0x8000);
    };
    const T a = any(), b = any();
    const long double x = float(a), y = float(b);
    CHECK((a + b).__x == values.round(x + y) && __hsub(a, b).__x == values.round(x - y));
    CHECK((a * b).__x == values.round(x * y) && __hdiv(a, b).__x == values.round(x / y));
    CHECK(hsqrt(__habs(a)).__x == values.round(sqrtl(fabsl(x))));
    CHECK(__hfma(a, b, -a).__x == values.round(x * y - x) || fabsl(y) < 1e-9 || fabsl(y) > 1e9);
  }
}

void rounding() {
  check_format(kHalves, __float2half_rd, __float2half_ru, __float2half_rz);
  check_format(kBfloats, __float2bfloat16_rd, __float2bfloat16_ru, __float2bfloat16_rz);
  // Each of these lies just off a tie, by less than a double can hold.
  using Bfloat = __hip_bfloat16;
  CHECK(float(__hfma(Bfloat(7), Bfloat(37), Bfloat(-1e-30))) == 258);
  CHECK(float(__hfma(Bfloat(7), Bfloat(37), Bfloat(0))) == 260);
  CHECK(float(__ll2bfloat16_rn((257LL << 54) + 1)) == ldexp(258, 54));
  CHECK(float(__ull2bfloat16_rz(~0ULL)) == ldexp(255, 56));
  CHECK(__half2int_rn(2.5f) == 2 && __half2int_ru(2.5f) == 3 && __half2ushort_rz(-4) == 0);
  for (uint32_t bits = 0x4000; bits < 0x7f800000; bits += 0x1c000) {
    const float value = __uint_as_float(bits);
    CHECK(hip_bfloat16(value).data == kBfloats.round(value));
    CHECK(hip_bfloat16(value, hip_bfloat16::truncate).data == kBfloats.round(value, -1));
  }
  CHECK(half(hip_bfloat16(3)) == 3 && float(Bfloat(half(5))) == 5);
  CHECK(std::isnan(hip_bfloat16(__uint_as_float(0x7f800001))));
}

__global__ void sum(half2* pair, half* single) {
  __shared__ volatile half staged[64];
  staged[threadIdx.x] = half(threadIdx.x);
  __syncthreads();
  half2 both = __halves2half2(staged[63 - threadIdx.x], 1);
  for (int step = 16; step; step /= 2) both += __shfl_xor(both, step, 32);
  if (threadIdx.x % 32 == 0) atomicAdd(pair, __hfma2(both, __float2half2_rn(0.5f), {0, 1}));
  atomicAdd(single, 0.25f);
}

void kernels() {
  half2* values;
  CHECK(!hipMallocManaged(&values, 8) && __hisnan(values->x) && !hipMemset(values, 0, 8));
  sum<<<1, 64>>>(values, &values[1].x);
  CHECK(!hipDeviceSynchronize() && *values == half2(1008, 34) && values[1].x == 16);
  const half nan = NAN;
  CHECK(!__hne(nan, 1) && __hneu(nan, 1) && __hmax(nan, 2) == 2 && __hadd_sat(nan, 1) == 0);
  CHECK(__hlt2(half2(1, 5), half2(2, 2)) == half2(1, 0) && __hadd(3, 5) == 4);
}

void tuning() {
  size_t heap = 0;
  void* managed;
  CHECK(!hipFuncSetAttribute(sum, hipFuncAttributeMaxDynamicSharedMemorySize, 65536));
  CHECK(hipFuncSetAttribute(sum, hipFuncAttributeMaxDynamicSharedMemorySize, 65537));
  CHECK(!hipFuncSetCacheConfig(reinterpret_cast<const void*>(sum), hipFuncCachePreferL1));
  CHECK(!hipDeviceSetSharedMemConfig(hipSharedMemBankSizeEightByte));
  CHECK(!hipDeviceSetLimit(hipLimitMallocHeapSize, 1 << 20));
  CHECK(!hipDeviceGetLimit(&heap, hipLimitMallocHeapSize) && heap == 1 << 20);
  CHECK(hipDeviceSetLimit(hipLimitStackSize, 1 << 20) == hipErrorInvalidValue);
  CHECK(!hipMallocManaged(&managed, 8) && !hipMemAdvise(managed, 8, hipMemAdviseSetReadMostly, 0));
  CHECK(hipMemAdvise(managed, 9, hipMemAdviseSetReadMostly, 0) == hipErrorInvalidValue);
}

int main(int, char** words) {
  (!strcmp(words[1], "rounding") ? rounding : !strcmp(words[1], "kernels") ? kernels : tuning)();
  puts("PASSED");
}
