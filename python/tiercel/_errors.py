"""The library's statuses as exceptions."""


class TiercelError(Exception):
    """Every failure that Tiercel reports."""


class InputError(TiercelError, ValueError):
    """A bad argument, setting, image or calibration. No stream has changed."""


class ModelError(TiercelError):
    """The weights are missing, damaged, or of another model."""


class UnsupportedError(TiercelError):
    """A device, precision or operator that this build lacks."""


class OutOfMemoryError(TiercelError, MemoryError):
    """On the host or the device."""


class DeviceError(TiercelError, RuntimeError):
    """The device failed, or computed a result that is not a number."""


class TransferError(TiercelError, OSError):
    """A download or a write failed."""


BY_STATUS: dict[int, type[TiercelError]] = {
    1: InputError,
    2: ModelError,
    3: UnsupportedError,
    4: OutOfMemoryError,
    5: DeviceError,
    6: TransferError,
}
