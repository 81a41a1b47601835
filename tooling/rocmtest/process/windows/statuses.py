"""The exit codes with which Windows itself ends a program. They are NTSTATUS values."""

ABORTED = "0xC0000409"
_CRASHES = {
    0x40000015: "a fatal exit",
    0x80000001: "a guard page violation",
    0x80000002: "a misaligned access",
    0x80000003: "a breakpoint",
    0xC0000005: "an access violation",
    0xC0000006: "an in-page error",
    0xC0000008: "an invalid handle",
    0xC0000017: "a lack of memory",
    0xC000001D: "an illegal instruction",
    0xC000008C: "an array's bounds exceeded",
    0xC000008E: "a floating-point division by zero",
    0xC0000090: "an invalid floating-point operation",
    0xC0000091: "a floating-point overflow",
    0xC0000094: "an integer division by zero",
    0xC0000095: "an integer overflow",
    0xC0000096: "a privileged instruction",
    0xC00000FD: "a stack overflow",
    0xC0000374: "a corrupt heap",
    0xC0000409: "abort() or a stack buffer overrun",
    0xC0000417: "an invalid parameter to the C library",
    0xC0000420: "a failed assertion",
    0xC0000602: "a fail-fast exception",
    0xE06D7363: "an uncaught C++ exception",
}
_NOT_STARTED = {
    0xC000007B: "it or one of its DLLs is damaged, or is for another processor",
    0xC0000135: "a DLL that it needs was not found",
    0xC0000138: "a DLL lacks a function that it needs",
    0xC0000139: "a DLL lacks a function that it needs",
    0xC0000142: "a DLL failed to initialise",
}
_CONTROL_C = 0xC000013A
#: cmd exits with this code for a command that it does not know.
_NO_SUCH_COMMAND = 9009
#: This has each code both as subprocess gives it and as `return_code` does.
NOT_STARTED_CODES = (_NO_SUCH_COMMAND, *_NOT_STARTED, *(-code for code in _NOT_STARTED))


def return_code(exit_code: int) -> int:
    """Makes these codes negative, like signals. 0xFFFFFFFF, from `return -1`, is not one."""
    return -exit_code if exit_code >> 28 == 0xC or exit_code in _CRASHES else exit_code


def signal_name(status: int) -> str:
    return f"0x{status:08X}"


def ending_by(status: int) -> str:
    if status in _NOT_STARTED:
        return f"could not start: {_NOT_STARTED[status]} ({signal_name(status)})"
    if status == _CONTROL_C:
        return f"was ended by Ctrl-C or Ctrl-Break ({signal_name(status)})"
    return f"crashed with {_CRASHES.get(status, 'an exception')} ({signal_name(status)})"
