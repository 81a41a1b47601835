"""Asks the GPU runtime that this process has loaded whether it still works.

After some errors, such as an illegal address, every later call in the process fails. A runtime
that has not been used yet is left alone, since a process cannot safely fork after its first call.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

_HIP, _HSA, _CUDA = "libamdhip64", "libhsa-runtime64", "libcuda.so"
_HSA_NOT_INITIALIZED = 0x100B
_SMALL_ALLOCATION = 1024


class Health(NamedTuple):
    #: False if no runtime that we know is loaded.
    is_known: bool = False
    #: The error that the work on a device has ended with.
    fault: str = ""
    #: False if not even a little memory can be had.
    has_memory: bool = True


class _Library(ctypes.Structure):
    """This is the start of glibc's `dl_phdr_info`."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("headers", ctypes.c_void_p),
        ("header_count", ctypes.c_uint16),
        ("loads", ctypes.c_ulonglong),
    )


_Visitor = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(_Library), ctypes.c_size_t, ctypes.c_void_p
)


class LoadedRuntimes:
    def __init__(self) -> None:
        self._libraries: dict[str, Any] = {}
        self._loads, self._paths, self._visitor = 0, list[str](), _Visitor(self._visit)
        # The GIL is kept, or a thread that is importing could hold it and wait for the loader.
        self._iterate = None if sys.platform == "win32" else ctypes.PyDLL(None).dl_iterate_phdr

    def health(self) -> Health:
        self._look_for_new_libraries()
        asked = ((_HIP, self._of_hip), (_CUDA, self._of_cuda))
        try:
            answers = [each for name, ask in asked if name in self._libraries for each in ask()]
        except AttributeError:  # Something else has that name.
            return Health()
        fault = next((each.fault for each in answers if each.fault), "")
        return Health(bool(answers), fault, all(each.has_memory for each in answers))

    def _look_for_new_libraries(self) -> None:
        if self._iterate:
            self._iterate(self._visitor, None)
        while self._paths:
            path = self._paths.pop()
            for name in filter(os.path.basename(path).startswith, (_HIP, _HSA, _CUDA)):
                self._libraries[name] = ctypes.CDLL(path)

    def _visit(self, library: Any, _size: int, _data: object) -> bool:
        """Returns True to stop, as it does at the first library if none has been loaded since."""
        if not self._paths and library[0].loads == self._loads:
            return True
        self._loads = library[0].loads
        self._paths.append(os.fsdecode(library[0].name or b""))
        return False

    def _of_hip(self) -> Iterator[Health]:
        hip, hsa = self._libraries[_HIP], self._libraries.get(_HSA)
        count, current, version = ctypes.c_int(), ctypes.c_int(), ctypes.c_uint16()
        yield Health(True)
        if hsa and hsa.hsa_system_get_info(0, ctypes.byref(version)) == _HSA_NOT_INITIALIZED:
            return
        hip.hipGetDeviceCount(ctypes.byref(count))
        hip.hipGetDevice(ctypes.byref(current))
        hip.hipGetErrorName.restype = ctypes.c_char_p
        # The current device is last, so that it stays current.
        for device in sorted(range(count.value), key=lambda device: device == current.value):
            if status := hip.hipSetDevice(device) or hip.hipDeviceSynchronize():
                yield Health(True, os.fsdecode(hip.hipGetErrorName(status) or b"%d" % status))
            else:
                yield Health(True, has_memory=_can_allocate(hip.hipMalloc, hip.hipFree))

    def _of_cuda(self) -> Iterator[Health]:
        cuda, count, context = self._libraries[_CUDA], ctypes.c_int(), ctypes.c_void_p()
        flags, is_active, name = ctypes.c_uint(), ctypes.c_int(), ctypes.c_char_p()
        yield Health(True)
        cuda.cuDeviceGetCount(ctypes.byref(count))  # It fails before cuInit, and starts nothing.
        for device in range(count.value):
            cuda.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active))
            if not is_active.value:
                continue
            if not (status := cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)):
                cuda.cuCtxPushCurrent_v2(context)
                if not (status := cuda.cuCtxSynchronize()):
                    has_memory = _can_allocate(cuda.cuMemAlloc_v2, cuda.cuMemFree_v2)
                    yield Health(True, has_memory=has_memory)
                cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
                cuda.cuDevicePrimaryCtxRelease_v2(device)
            if status:
                cuda.cuGetErrorName(status, ctypes.byref(name))
                yield Health(True, os.fsdecode(name.value or b"%d" % status))


def _can_allocate(allocate: Any, free: Any) -> bool:
    memory = ctypes.c_void_p()
    return not (allocate(ctypes.byref(memory), ctypes.c_size_t(_SMALL_ALLOCATION)) or free(memory))
