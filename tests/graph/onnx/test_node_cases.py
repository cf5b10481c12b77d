"""ONNX's own node tests, for every operator that docs/operators.md lists."""

import re
import warnings
from fnmatch import fnmatchcase

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from tests.conftest import ROOT

OLDEST_OPSET, NEWEST_OPSET = 7, 23

# What the refusal must say, and the cases that it is the reason for.
EXCLUDED = {
    r"element type \d+ is not supported": [
        "test_cast*FLOAT8*",
        "test_cast*FLOAT4*",
        "test_cast*INT4*",
        "test_cast*INT2*",
        "test_*quantizelinear_e[45]m*",
        "test_*quantizelinear_*int[24]",
        "test_*quantizelinear_float4*",
    ],
    "strings are not supported": ["test_equal_string*"],
    "it is not a tensor": [
        "test_identity_sequence",
        "test_identity_opt",
        "test_if_seq",
        "test_loop13_seq",
        "test_sequence_*",
        "test_split_to_sequence_*",
    ],
    "training_mode 1 is not supported": [
        "test_training_dropout",
        "test_training_dropout_default",
        "test_training_dropout_zero_ratio",
    ],
    "outputs, and is supported with at most 1": [
        "test_batchnorm_*_training_mode",
        "test_*dropout*_mask*",
        "test_maxpool_with_argmax_*",
    ],
    "mode 'cubic' is not supported": ["test_gridsample_bicubic*"],
    "'tf_crop_and_resize' is not supported": ["test_resize_tf_crop_and_resize*"],
    "count_include_pad is ambiguous": ["test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"],
    # These came after the newest opset.
    "has 7 inputs, and takes at most 6": [
        "test_attention_*padded_kv",
        "test_attention_*padded_kv_bf16",
        *(
            f"test_attention_*{end}"
            for end in (
                "nonpad_decode",
                "nonpad_decode_fp16",
                "nonpad_*_prefill",
                "nonpad_*_composition",
                "nonpad_*_empty",
                "ext_cache_*_mask",
            )
        ),
    ],
    "'left_window_size' is not supported": [
        f"test_attention_*window{end}" for end in ("", "_default", "_rank1_*_mask", "_with_past", "_gqa_*_mask")
    ],
    r"must have at \w+ 2 axes": [
        "test_gemm_linear_vector_*",
        "test_gemm_linear_rank[34]_*",
        "test_gemm_linear_empty_*",
        "test_gemm_high_rank_transpose",
    ],
    "reduction 'mean' is not supported": ["test_scatter*_mean*"],
}

# These expand to log(sum(exp)), where the sum rounds to 1, yet expect the unexpanded operator's result. No faithful
# runtime gives that, so ONNX's own evaluator supplies what the graph does compute.
MISMATCHED = "test_logsoftmax_small_log_probability_*_expanded*"

# This expects a Softmax that rounds to float16 after each step. Ours rounds once, and so may be two steps away.
ROUNDED_OFTEN = "test_attention_4d_causal_fp16_expanded"


def listed_operators():
    page = (ROOT / "docs/operators.md").read_text()
    rows = [line for line in page.split("\n## ")[0].splitlines() if line.startswith("|")]
    return set(re.findall(r"`(\w+)`", "\n".join(rows)))


def nodes_of(graph):
    return [each for node in graph.node for each in (node, *(n for a in node.attribute for n in nodes_of(a.g)))]


def operators_of(case):
    return {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes_of(case.model.graph)}


def reason_to_exclude(case):
    if fnmatchcase(case.name, "test_gemm_*_expanded"):  # These are spelled in operators that are older.
        return None
    reasons = (reason for reason, names in EXCLUDED.items() if any(fnmatchcase(case.name, name) for name in names))
    return next(reasons, None)


def restamped(model):
    """A case bears the opset that last touched its operator, if only to add types. Its expected result still judges."""
    for opset in model.opset_import:
        opset.version = min(max(opset.version, OLDEST_OPSET), NEWEST_OPSET)
    return model


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def named(ports, values):
    return {port.name: as_array(value) for port, value in zip(ports, values, strict=True)}


LISTED = listed_operators()
with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # The generators overflow and divide by zero on purpose.
    CASES = [case for case in collect_testcases(None) if operators_of(case) <= LISTED]
PASSING = [case for case in CASES if not reason_to_exclude(case)]
# An operator's long expansion into others tests those again, and there are hundreds.
RUN = [
    pytest.param(case, marks=[pytest.mark.full] * ("_expanded" in case.name and len(case.model.graph.node) > 8))
    for case in PASSING
]
REFUSED = [case for case in CASES if reason_to_exclude(case)]


@pytest.mark.parametrize("case", RUN, ids=lambda case: case.name)
def test_case_passes(run, case):
    graph = case.model.graph
    for inputs, outputs in case.data_sets:
        results = run(restamped(case.model), **named(graph.input, inputs))
        if fnmatchcase(case.name, MISMATCHED):
            outputs = ReferenceEvaluator(case.model).run(None, named(graph.input, inputs))
        for name, want in named(graph.output, outputs).items():
            got = results[name]
            rtol = 2**-9 if case.name == ROUNDED_OFTEN else case.rtol
            if want.dtype.name == "bfloat16":
                got, want = got.view(want.dtype).astype(np.float32), want.astype(np.float32)
                if case.name.startswith("test_attention"):  # Two of its steps, as in ONNX's own runner.
                    rtol = 2**-6
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=rtol, atol=case.atol)
            else:
                np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("case", RUN, ids=lambda case: case.name)
def test_case_passes_on_the_gpu(run, gpu, case):
    run.flags = ["--device", "cuda", "--precision", "fp32"]
    test_case_passes(run, case)


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case.name)
def test_excluded_case_is_refused(run, case):
    """The inputs are given only where npy can hold them all. The other graphs are refused for their types alone."""
    graph, (values, _) = case.model.graph, case.data_sets[0]
    tensors = all(port.type.HasField("tensor_type") for port in graph.input)
    inputs = named(graph.input, values) if tensors else {}
    plain = all(array.dtype.kind in "biuf" and array.dtype.isbuiltin == 1 for array in inputs.values())
    assert re.search(reason_to_exclude(case), run.refusal(restamped(case.model), **(inputs if plain else {})))


def test_every_listed_operator_has_a_passing_case_of_its_own():
    """A sequence cannot be a port, as it is in ONNX's cases, so test_exported_forms.py has those operators."""
    own = {case.model.graph.node[0].op_type for case in PASSING if len(case.model.graph.node) == 1}
    assert own == {name for name in LISTED if "Sequence" not in name}


def test_every_exclusion_names_a_case():
    names = [MISMATCHED, ROUNDED_OFTEN, *(name for names in EXCLUDED.values() for name in names)]
    assert [name for name in names if not any(fnmatchcase(case.name, name) for case in CASES)] == []
