"""How numbers and missing values are written. The patterns suit both `re` and Arrow's RE2."""

MISSING_LABELS = ("", ".", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null")
# Among text these are real levels (+ or -, smoking: none); among numbers they can only be gaps.
MISSING_NUMBERS = (*MISSING_LABELS, "-", "?", "none", "-nan", "missing")

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
POINT_NUMBER = rf"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
COMMA_NUMBER = rf"[+-]?[0-9]*,[0-9]+{_EXPONENT}"
# Thousands marked by spaces, or by the mark that is not the decimal one.
GROUPED_NUMBER = (
    "[+-]?[1-9][0-9]{0,2}(?:(?:[ '\u00a0\u202f][0-9]{3})+(?:[.,][0-9]+)?"
    r"|(?:,[0-9]{3})+\.[0-9]+|(?:\.[0-9]{3})+,[0-9]+)"
)
# 1,234 and 1.234 are each a thousand in some countries and a little over one in others.
MAYBE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"

_DIGITS = "[.,]?[0-9\uff10-\uff19][0-9\uff10-\uff19.,' \u00a0\u202f]*"
# What its writer meant as a quantity, readable or not: 1.5, "1 234,5", <0.1, (3), 12%, 70 kg.
QUANTITY = (
    f"[-+\u2212(<>$]? ?{_DIGITS}{_EXPONENT}(?:[-)%]| [a-z/]{{1,5}})?"
    r"|[+-]?[0-9]+\.[0-9]+[A-Za-z/]{1,5}|[+-]?[Ii]nf(?:inity)?"
)
