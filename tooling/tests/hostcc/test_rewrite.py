"""The rewrite of preprocessed text, with no compiler."""

import re

import pytest

from rocmtest.hostcc.rewrite import rewrite

MARKER = '# 1 "mine.hip"\n'


@pytest.mark.parametrize(
    "text",
    [
        'const char* a = "k<<<1, 1>>>()";',
        'const char* a = R"x(")k<<<1, 1>>>()\n)x";',
        "friend S& operator<<<>(S&, const T&);",
        "__global__ void k() { int a[1'000]; if (a[0]) __syncthreads(); }",
        "__global__ void k() { __shared__ union { int a; float b; }; }",
        '__device__ void f() { asm volatile("" ::: "memory"); }',
    ],
)
def test_what_is_cpp_already_is_left_alone(text):
    assert rewrite(MARKER + text) is None


@pytest.mark.parametrize(
    "kernel",
    [
        *("k", "::a::k", "k<int, (1 > 2)>", "a<b<int>>::template k<1 << 2>"),
        *("(*k)", "self->table[i + 1]", "choose(1)"),
    ],
)
def test_the_whole_kernel_is_found(kernel):
    text = f"void f() {{ if (a < b) {kernel}<<<n >> 1,\nsize<v<v<int>>>()>>>(x,\ny); }}\n"
    rewritten = rewrite(MARKER + text)
    assert f'if (a < b)  ::hip_host::launcher("{kernel}", ' in rewritten
    assert rewritten.endswith(".with(n >> 1,\nsize<v<v<int>>>())(x,\ny); }\n")
    assert rewritten.count("\n") == 4


def test_inline_is_said_once():
    forced = "inline __attribute__((always_inline))"
    rewritten = rewrite(f"{MARKER}{forced} __device__ inline int f();\ninline {forced} int g();")
    assert [line.split().count("inline") for line in rewritten.splitlines()] == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("__device__ int a[2] = {1, 2}, *b;", ["kVariable a", "kVariable b"]),
        ("namespace n { static __device__ const S<1, 2> a{1}; }", ["kPrivate a"]),
        ("__device__ void f() { static int a; }", ["kPrivate a"]),
        ("template <class T> __device__ T a;", ["trust_all_statics "]),
        ("__device__ int (*a)(int);", ["trust_all_statics "]),
        ("extern __device__ int a; __device__ int f(int);", []),
        ("__device__ enable_if_t<N == 1> f() {} auto g = [] __device__ { return 1; };", []),
    ],
)
def test_sanitizer_is_told_of_each_device_variable(text, told):
    rewritten = rewrite(MARKER + text, sanitizing=True) or ""
    found = re.findall(r"(k[A-Z]\w+|trust_all_statics)(?:, __builtin_addressof\((\w+))?", rewritten)
    assert list(map(" ".join, found)) == told
