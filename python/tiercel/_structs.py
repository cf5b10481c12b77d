"""The structs of tiercel.h. Those that the library hands out by pointer are mirrored only as far as they are read."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
)


class Error(Structure):
    _fields_ = (("status", c_int), ("message", c_char * 2048))


class Setting(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("per_call", c_bool),
        ("range", c_char_p),
        ("default_text", c_char_p),
    )


class Tensor(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )


class Detection(Structure):
    _fields_ = (
        ("label", c_char_p),
        ("label_id", c_int32),
        ("autoware_label", c_char_p),
        ("score", c_float),
        ("center", c_float * 3),
        ("size", c_float * 3),
        ("yaw", c_float),
    )


class Agent(Structure):
    _fields_ = (
        ("label", c_char_p),
        ("label_id", c_int32),
        ("score", c_float),
        ("center", c_float * 2),
        ("size", c_float * 2),
        ("yaw", c_float),
    )


class Plan(Structure):
    _fields_ = (
        ("mode", c_int32),
        ("mode_probs", c_float * 3),
        ("mode_logits", c_float * 3),
        ("paths", c_float * 2 * 6 * 3),
    )


class LaneMap(Structure):
    _fields_ = (("classes", c_void_p), ("rows", c_int32), ("columns", c_int32))


class Mask(Structure):
    _fields_ = (("width", c_int32), ("height", c_int32), ("runs", c_void_p), ("run_count", c_size_t))


class Polygon(Structure):
    _fields_ = (("xy", c_void_p), ("corner_count", c_size_t))


class Instance(Structure):
    _fields_ = (
        ("score", c_float),
        ("box_xyxy", c_float * 4),
        ("query", c_int32),
        ("mask", Mask),
        ("track_id", c_int32),
        ("polygons", POINTER(Polygon)),
        ("polygon_count", c_size_t),
    )


class Answer(Structure):
    _fields_ = (("prompt", c_char_p), ("presence", c_float))
