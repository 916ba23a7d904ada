"""A numba type for 16 float32 numbers that travel together in vector registers.

LLVM splits the vector to fit whatever CPU it compiles for. The order of every sum is written
out, so no result depends on a vectoriser's choices.
"""

import hashlib
import inspect
import operator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16
ONE_REGISTER = binding.get_host_cpu_features().get("avx512f", False)  # holds all the lanes
LOG2_E = 1.4426950408889634
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_ROUND = 1.5 * 2**23 + 127  # adding it leaves a rounded, biased exponent in the lowest bits

intrinsic: Any = extending.intrinsic  # callers do not pass the typing context that it declares
inlined = njit(forceinline=True, error_model="numpy")
Array = np.ndarray


def kernel(function: Any) -> Any:
    """Compile a function on first use, and keep its machine code on disk.

    Numba's cache watches only the function's own file, and would keep the old code of whatever
    was inlined from another. It files the code under the function's name, so the name gains a
    digest of the two folders that a kernel may import from: its own, and this one.
    """
    function.__qualname__ += "_" + _sources_digest(Path(inspect.getfile(function)).parent)
    return njit(cache=True, nogil=True, error_model="numpy")(function)


@cache
def _sources_digest(folder: Path) -> str:
    files = sorted([*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The arguments as vectors, each scalar repeated in every lane."""
    vectors = []
    for kind, value in zip(signature.args, args, strict=True):
        if not isinstance(kind, Lanes):
            scalar = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(None), scalar, _INTS.element(0))
            value = builder.shuffle_vector(first, first, _INTS(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for kind, value in zip(index_type, cgutils.unpack_tuple(builder, args[1]), strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The 16 numbers of a contiguous array that start at an index tuple."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Lanes()(array, index), code


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, index, value), code


def _lanewise(emit: Any) -> Any:
    """An intrinsic of two lanes or scalars, from a function that emits its instructions."""

    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *_vectors(context, builder, signature, args))

        return Lanes()(a, b), code

    return operation


def _arithmetic(instruction: str, *operators: Any) -> None:
    operation = _lanewise(lambda ir_, a, b: getattr(ir_, instruction)(a, b, flags=["contract"]))

    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if Lanes() in (a, b) else None

    for python_operator in operators:
        overload(python_operator, strict=False)(implement)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)
# A NaN in the first argument comes through, so a diverged model shows as one.
maximum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), b, a))
minimum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), b, a))
_times_low_bits_as_exponent = _lanewise(
    lambda ir_, a, b: ir_.fmul(a, ir_.bitcast(ir_.shl(ir_.bitcast(b, _INTS), _INTS(23)), _FLOATS))
)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """One number in every lane."""
    return Lanes()(scalar), lambda *call: _vectors(*call)[0]


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, then, otherwise = _vectors(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return Lanes()(a, b, then, otherwise), code


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(root, args)

    return Lanes()(value), code


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes, by halving."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (vector,) = args
        for half in (8, 4, 2, 1):
            partners = _INTS([lane ^ half for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, _INTS.element(0))

    return types.float32(value), code


@inlined
def exp2(x: Any) -> Any:
    """2**x for x up to 127, within 2e-7. It stops at 2**-60, far above the slow denormals."""
    x = maximum(x, -60.0)
    rounded = x + _ROUND
    f = x - (rounded - _ROUND)  # in [-0.5, 0.5]
    p = 5.5503324e-2 + f * (9.6184375e-3 + f * (1.3398874e-3 + f * 1.5353362e-4))
    p = 1.0 + f * (0.69314720 + f * (0.24022648 + f * p))
    return _times_low_bits_as_exponent(p, rounded)


@inlined
def sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + exp2(minimum(x * -LOG2_E, 60.0)))


@inlined
def softplus(x: Any) -> Any:
    """max(x, 0) + log(1 + e), with e = exp(-|x|) and log(1 + e) = 2 artanh(e / (2 + e))."""
    e = exp2(minimum(x, 0.0 - x) * LOG2_E)
    s = e / (2.0 + e)
    q = s * s
    series = 2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13)))
    return maximum(x, 0.0) + s * (2.0 + q * (2 / 3 + q * (2 / 5 + q * series)))


@inlined
def add(array: Array, index: Any, value: Any) -> None:
    store(array, index, load(array, index) + value)


@inlined
def aligned(rows: int, columns: int) -> Array:
    """Zeros [rows, columns, LANES] in which no vector straddles two cache lines."""
    flat = np.zeros((rows * columns + 1) * LANES, np.float32)
    skip = -(np.int64(flat.ctypes.data) // 4) % LANES
    return flat[skip : skip + rows * columns * LANES].reshape(rows, columns, LANES)
