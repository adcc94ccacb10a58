"""Eight floats as one value, for compiled code.

numba vectorises long loops by itself, but not arithmetic on a handful of folds. LLVM splits these
vectors to suit whichever processor it compiles for.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

WIDTH = 8
"""Floats in the widest vector register, and in a cache line."""

# numba's stubs keep the first parameter, the typing context, which callers never pass.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_EIGHT = ir.VectorType(ir.DoubleType(), WIDTH)


class _VectorType(types.Type):
    pass


_vector = _VectorType("Vector")
extending.register_model(_VectorType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _EIGHT)
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, kind = arguments[0], signature.args[0]
    fields = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, fields, arguments[1:3])
    return builder.bitcast(first, _EIGHT.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), WIDTH)(order))


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + WIDTH]` of a C-ordered array, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _vector(array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, types.intp, _vector), emit


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """`value` in every place."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_EIGHT(None), arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * WIDTH)

    return _vector(types.float64), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the eight."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for step in (4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, [i ^ step for i in range(WIDTH)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_vector), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            # "contract" lets a product and a sum become one fused instruction.
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _vector(_vector, _vector), emit

    for symbol in operators:
        extending.overload(symbol, strict=False)(
            lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None
        )


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
