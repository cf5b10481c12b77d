"""Tensors in a GPU's memory, as DLPack describes them."""

import ctypes
from ctypes import POINTER, Structure, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p, py_object
from typing import Any, NamedTuple

from tiercel._errors import InputError

_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_UINT8 = (1, 8, 1)  # code, bits, lanes
_DEFAULT_STREAM = 1  # CUDA's legacy stream. The producer makes it wait for the tensor, and the library waits for it.


class _Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


# A prototype of our own, since the attributes of ctypes.pythonapi are shared with every other package.
_capsule_tensor = ctypes.PYFUNCTYPE(POINTER(_Tensor), py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class DeviceBytes(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # None if it is dense
    capsule: object  # Left unconsumed, it keeps the memory for as long as it lives.


def is_on_gpu(tensor: Any) -> bool:
    device = int(tensor.__dlpack_device__()[0])
    if device not in (_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED):
        raise InputError(f"the tensor is on DLPack's device type {device}; move it to the CPU or a CUDA GPU")
    return device in (_CUDA, _CUDA_MANAGED)


def borrow(tensor: Any) -> DeviceBytes:
    capsule = tensor.__dlpack__(stream=_DEFAULT_STREAM)
    facts = _capsule_tensor(capsule, b"dltensor").contents
    if (facts.code, facts.bits, facts.lanes) != _UINT8:
        raise InputError("a tensor on the GPU must be of uint8")
    strides = tuple(facts.strides[: facts.rank]) if facts.strides else None
    return DeviceBytes((facts.data or 0) + facts.byte_offset, tuple(facts.shape[: facts.rank]), strides, capsule)
