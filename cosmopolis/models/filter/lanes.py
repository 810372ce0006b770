"""A SIMD vector type for Numba, so that one compiled equation evaluates 16 candidate parameter values at once.

Code that uses only arithmetic and the functions here compiles for two number types: a double, read from a 1-D array,
and a vector of singles, read from a row of a 2-D array. LLVM lowers the vector to whatever the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANE_COUNT = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANE_COUNT), ir.VectorType(ir.IntType(32), LANE_COUNT)
_MANTISSA_BITS = 23
_MIN_SINGLE_EXPONENT = -30.0
"""The floor of an exponent in single precision, which keeps products of probabilities from becoming subnormal."""
_MIN_DOUBLE_EXPONENT = -300.0
_FUSED = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _make_floats(value: float) -> ir.Constant:
    return ir.Constant(_FLOATS, [value] * LANE_COUNT)


def _make_integers(value: int) -> ir.Constant:
    return ir.Constant(_INTEGERS, [value] * LANE_COUNT)


def _broadcast_value(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    if numba_type == _LANES:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    vector = builder.insert_element(_make_floats(0), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _make_integers(0))


def _get_row_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    structure = context.make_array(array_type)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, array_type, structure, [index, index.type(0)])
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def read_row(typing_context: Any, array: Any, index: Any) -> Any:
    """Return `array[index]`, for an index that is not negative."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array.ndim == 1:
            return builder.load(
                builder.gep(context.make_array(array)(context, builder, arguments[0]).data, arguments[1:])
            )
        return builder.load(_get_row_pointer(context, builder, array, *arguments), align=4)

    return (array.dtype if array.ndim == 1 else _LANES)(array, types.intp), generate_code


@intrinsic
def write_row(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Set `array[index]` to `value`, for an index that is not negative."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array.ndim == 1:
            data = context.make_array(array)(context, builder, arguments[0]).data
            builder.store(context.cast(builder, arguments[2], value, array.dtype), builder.gep(data, arguments[1:2]))
        else:
            pointer = _get_row_pointer(context, builder, array, *arguments[:2])
            builder.store(_broadcast_value(context, builder, value, arguments[2]), pointer, align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), generate_code


def _define_operator(functions: tuple[Callable[..., Any], ...], instruction: str) -> None:
    @intrinsic
    def apply_operator(typing_context: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (
                _broadcast_value(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True)
            )
            return getattr(builder, instruction)(*operands, flags=_FUSED)

        return _LANES(left, right), generate_code

    def call_intrinsic(left: Any, right: Any) -> Any:
        return apply_operator(left, right)

    def select_implementation(left: Any, right: Any) -> Any:
        return call_intrinsic if _LANES in (left, right) else None

    for function in functions:
        overload(function)(select_implementation)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def _build_maximum(builder: Any, value: Any, floor: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", value, floor), value, floor)


def _build_polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Evaluate by Horner's rule. The constant term is first."""
    result = _make_floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = builder.fadd(builder.fmul(result, x, flags=_FUSED), _make_floats(coefficient), flags=_FUSED)
    return result


@intrinsic
def clip_below(typing_context: Any, value: Any, floor: Any) -> Any:
    """Return the larger of `value` and the scalar `floor`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bound = _broadcast_value(context, builder, types.float64, arguments[1]) if value == _LANES else arguments[1]
        return _build_maximum(builder, arguments[0], bound)

    return value(value, types.float64), generate_code


@intrinsic
def compute_exp(typing_context: Any, value: Any) -> Any:
    """Return the exponential of a value that is not positive, with a floor on the exponent."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value != _LANES:
            exponent = _build_maximum(builder, arguments[0], ir.DoubleType()(_MIN_DOUBLE_EXPONENT))
            return context.get_function(math.exp, signature)(builder, [exponent])
        # e^x = 2^n · 2^f. Adding 1.5 · 2^23 rounds to the integer n, and leaves it in the lowest bits.
        exponent = _build_maximum(builder, arguments[0], _make_floats(_MIN_SINGLE_EXPONENT))
        binary_exponent = builder.fmul(exponent, _make_floats(1 / math.log(2)))
        offset = _make_floats(1.5 * 2**_MANTISSA_BITS)
        rounded = builder.fadd(binary_exponent, offset)
        fraction = builder.fsub(binary_exponent, builder.fsub(rounded, offset))
        power = _build_polynomial(builder, fraction, [math.log(2) ** n / math.factorial(n) for n in range(7)])
        shift = builder.shl(builder.bitcast(rounded, _INTEGERS), _make_integers(_MANTISSA_BITS))
        return builder.bitcast(builder.add(builder.bitcast(power, _INTEGERS), shift), _FLOATS)

    return value(value), generate_code


@intrinsic
def compute_log(typing_context: Any, value: Any) -> Any:
    """Return the logarithm of a positive value."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value != _LANES:
            return context.get_function(math.log, signature)(builder, arguments)
        # x = 2^n · m with √½ ≤ m < √2, and log m = 2 artanh((m − 1) / (m + 1)).
        bits, mantissa_bits = builder.bitcast(arguments[0], _INTEGERS), _make_integers(_MANTISSA_BITS)
        root_bits = builder.bitcast(_make_floats(math.sqrt(0.5)), _INTEGERS)
        exponent = builder.ashr(builder.sub(bits, root_bits), mantissa_bits)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa_bits)), _FLOATS)
        ratio = builder.fdiv(builder.fsub(mantissa, _make_floats(1)), builder.fadd(mantissa, _make_floats(1)))
        series = _build_polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in (1, 3, 5, 7)])
        exponent_term = builder.fmul(builder.sitofp(exponent, _FLOATS), _make_floats(math.log(2)))
        return builder.fadd(builder.fmul(ratio, series), exponent_term)

    return value(value), generate_code
