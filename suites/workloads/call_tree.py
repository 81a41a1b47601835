"""The Python twin of call-tree: 177 calls of fibonacci, under one of compute."""


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def compute(n: int) -> int:
    return fibonacci(n)


if __name__ == "__main__":
    print(f"fibonacci(10) = {compute(10)}")
    print("rocmtest workload finished", flush=True)
