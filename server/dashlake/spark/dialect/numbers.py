"""Arithmetic, rounding and bits."""

from dashlake.spark.dialect.table import Call, Rule
from dashlake.spark.dialect.terms import fail
from dashlake.spark.dialect.types import BITS

NAN = "double('nan')"


def divide(dividend: object, divisor: object) -> str:
    """IEEE division. Spark fails on a zero divisor, whose reciprocal is an infinity of the right sign."""
    return f"IF({divisor} = 0, {dividend} * pow({divisor}, -1), {dividend} / {divisor})"


def _divide(call: Call) -> str:
    left, right = call.args
    return f"{left} / {right}" if right.value else divide(left, right)


def _whole(function: str) -> str:
    """Spark's floor and ceil give a BIGINT. From 2^52 on, every double is whole."""
    return f"IF(abs({{0}}) < 4503599627370496D, double({function}({{0}})), {{0}})"


def _round_real(call: Call) -> str:
    """DuckDB scales, rounds and scales back in binary; Spark would round the decimal digits."""
    value, digits = call.args[0], call.known(1)
    if abs(digits) > 22:
        raise call.refused("more than 22 digits")
    scale = f"1e{abs(digits)}D"
    rounded = f"round({value} * {scale}) / {scale}" if digits >= 0 else f"round({value} / {scale}) * {scale}"
    overflowed = value.sql if digits >= 0 else "0D"
    return f"IF(abs({rounded}) >= double('inf'), {overflowed}, {rounded})"


def _logarithm(formula: str) -> str:
    return f"IF({{0}} <= 0, {fail('cannot take the logarithm of zero or a negative number')}, {formula})"


def _shift_left(call: Call) -> str:
    value, places = call.args
    shifted = f"{value} * shiftleft(1L, int({places}))"
    refusal = fail("cannot shift left by that much, or a negative number")
    return (
        f"CASE WHEN {value} IS NULL OR {places} IS NULL THEN NULL WHEN {value} = 0 THEN 0 "
        f"WHEN {value} > 0 AND {places} BETWEEN 0 AND 62 THEN {shifted} ELSE {refusal} END"
    )


def _shift_right(call: Call) -> str:
    value, places = call.args
    last = BITS.get(value.type.id, 64) - 1
    return f"IF({places} NOT BETWEEN 0 AND {last}, {value} * 0, shiftright(bigint({value}), int({places})))"


def _signed_bits(call: Call) -> int:
    kind = call.args[0].type.id
    if kind not in BITS:
        raise call.refused(kind)
    return BITS[kind]


def _bit_count(call: Call) -> str:
    bits = _signed_bits(call)
    return f"bit_count(bigint({call.args[0]}) & {-1 if bits == 64 else 2**bits - 1}L)"


def _invert(call: Call) -> str:
    _signed_bits(call)
    return f"~{call.args[0]}"


RULES: dict[str, Rule] = {
    "+ add(number, number)": "{0} + {1}",
    "- subtract(number, number)": "{0} - {1}",
    "* multiply(number, number)": "{0} * {1}",
    "+(number)": "{0}",
    "-(number)": "-{0}",
    "/(real, real)": _divide,
    "// divide(int, int)": "bigint({0}) div nullif({1}, 0)",
    "// divide(wide, wide)": "({0} - {0} % nullif({1}, 0)) / nullif({1}, 0)",
    "// divide(real, real)": "{0} / nullif({1}, 0)",
    "% mod(exact, exact)": "{0} % nullif({1}, 0)",
    "% mod(real, real)": f"IF({{1}} = 0, {{0}} * {NAN}, {{0}} % {{1}})",
    "abs @(number)": "abs({0})",
    "sign(number)": "IF(isnan({0}), 0, signum({0}))",
    "floor(real)": _whole("floor"),
    "ceil ceiling(real)": _whole("ceil"),
    "floor(decimal)": "floor({0})",
    "ceil ceiling(decimal)": "ceil({0})",
    "trunc(int|wide)": "{0}",
    "trunc(decimal)": "IF({0} < 0, ceil({0}), floor({0}))",
    "trunc(real)": f"IF({{0}} < 0, {_whole('ceil')}, {_whole('floor')})",
    "round(number)": "round({0})",
    "round(exact, int)": lambda call: f"round({call.args[0]}, {min(call.known(1), call.args[0].type.scale)})",
    "round(real, int)": _round_real,
    "sqrt(double)": f"IF({{0}} < 0, {fail('cannot take the square root of a negative number')}, sqrt({{0}}))",
    "cbrt(double)": "cbrt({0})",
    "exp(double)": "exp({0})",
    # Java's pow gives NaN in two cases where C's gives 1.
    "pow power ** ^(double, double)": (
        "IF({0} = 1 AND {1} IS NOT NULL OR {0} = -1 AND abs({1}) = double('inf'), 1D, pow({0}, {1}))"
    ),
    "ln(double)": _logarithm("ln({0})"),
    "log log10(double)": _logarithm("log10({0})"),
    # Spark divides two logarithms, which misses at some powers of two.
    "log2(double)": _logarithm("IF(pow(2, rint(log2({0}))) = {0}, rint(log2({0})), log2({0}))"),
    "log(double, double)": (
        f"IF({{0}} <= 0 OR {{1}} <= 0 OR {{0}} = 1, {fail('cannot take that logarithm')}, "
        "log10({1}) / log10({0}))"
    ),
    "sin cos tan asin acos atan(double)": lambda call: f"{call.name}({call.args[0]})",
    "radians(double)": "{0} * (pi() / 180)",
    "degrees(double)": "{0} * (180 / pi())",
    "isnan(real)": f"{{0}} = {NAN}",
    "isinf(real)": "abs({0}) = double('inf')",
    "isfinite(real)": "abs({0}) < double('inf')",
    "&(int, int)": "{0} & {1}",
    "|(int, int)": "{0} | {1}",
    "xor(int, int)": "{0} ^ {1}",
    "~(int)": _invert,
    "<<(int, int)": _shift_left,
    ">>(int, int)": _shift_right,
    "bit_count(int)": _bit_count,
}
