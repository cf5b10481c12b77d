"""The GPU that a test uses: a real one if TIERCEL_TEST_GPU is set, and else the emulator."""

import ctypes as c

import pytest


class RealGpu:
    is_real = True

    def __init__(self):
        self.tensors = []

    def upload(self, array):
        """The address of a copy in device memory."""
        self.tensors.append(pytest.importorskip("torch").tensor(array, device="cuda"))
        return self.tensors[-1].data_ptr()

    def emulator(self):
        pytest.skip("only the emulator can do this")


class EmulatedGpu:
    is_real = False

    def __init__(self, module):
        self.module = module

    def upload(self, array):
        memory = c.c_void_p()
        assert self.emulator().cudaMalloc(c.byref(memory), c.c_size_t(array.nbytes)) == 0
        c.memmove(memory, array.ctypes.data, array.nbytes)
        return memory.value

    def emulator(self):
        return c.CDLL(str(self.module))
