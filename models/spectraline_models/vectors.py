"""A few floats as one value, for compiled code.

numba vectorises long loops by itself, but not arithmetic on a handful of folds. LLVM splits these
vectors to suit whichever processor it compiles for.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

WIDTH = 8
"""Floats in the widest vector register, and in a cache line."""
REGISTER = WIDTH if binding.get_host_cpu_features().get("avx512f") else 4
"""Floats in one of this processor's. A loop with many sums has no room for wider ones."""

# numba's stubs keep the first parameter, the typing context, which callers never pass.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.width, self.llvm = width, ir.VectorType(ir.DoubleType(), width)


extending.register_model(_VectorType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, kind.llvm)
)


def _address(context: Any, builder: Any, array: Any, arguments: Any, vector: _VectorType) -> Any:
    fields = context.make_array(array)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, array, fields, arguments[1:3])
    return builder.bitcast(first, vector.llvm.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def makers(width: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`load` and `spread`, for vectors of this many floats."""
    vector = _VectorType(width)

    @intrinsic
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        """`array[row, column : column + width]` of a C-ordered array, unchecked."""

        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, array, arguments, vector), align=8)

        return vector(array, types.intp, types.intp), emit

    @intrinsic
    def spread(_: Any, value: Any) -> Any:
        """`value` in every place."""

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = builder.insert_element(vector.llvm(None), arguments[0], ir.IntType(32)(0))
            return _shuffle(builder, first, [0] * width)

        return vector(types.float64), emit

    return load, spread


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, array, arguments, vector), align=8)

    return types.void(array, types.intp, types.intp, vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of its floats."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, step = arguments[0], vector.width
        while step := step // 2:
            order = [i ^ step for i in range(vector.width)]
            sums = builder.fadd(sums, _shuffle(builder, sums, order))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(vector), emit


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """`max` of two floats that are never NaN. Unlike `max`, a loop of it is vectorised."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [double], kind)
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            # "contract" lets a product and a sum become one fused instruction.
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return a(a, b), emit

    for symbol in operators:
        extending.overload(symbol, strict=False)(
            lambda a, b: (
                (lambda a, b: apply(a, b)) if isinstance(a, _VectorType) and a == b else None
            )
        )


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
