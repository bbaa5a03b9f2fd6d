"""Text and expression trees: each determines the other."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wilkinson as wk
from wilkinson.grammar.deparse import deparse
from wilkinson.grammar.parser import parse_expression
from wilkinson.grammar.tree import Chain, Group, Name, Number, Span, String, Unary, children, walk

law = settings(derandomize=True, deadline=None, database=None, max_examples=150)

NOWHERE = Span("", 0, 0)
# From the loosest to the tightest, as in R's ?Syntax.
PRECEDENCE = [["|"], ["&"], ["<", "<=", "==", "!=", ">"], ["+", "-"], ["*", "/"], ["%%", "%/%", "%in%"], [":"], ["^"]]

atoms = st.sampled_from(
    [
        *("x", "a.b", ".", ".x", "größe", "`my x`", "`x`", "`TRUE`", "`if`", r"`a\`b`", "d$x", "d$`a b`", 'd$"x"'),
        *("1", "2L", ".50", "1.", "1e5", "1E-3", "0.30000000000000004", "'u'", r'"a\"b\n"', '""', "TRUE", "NA", "Inf"),
    ]
).map(lambda atom: [atom])


def _compound(parts):
    operators = st.sampled_from([operator for rank in PRECEDENCE for operator in rank if rank != PRECEDENCE[2]])
    return st.one_of(
        st.builds(lambda left, operator, right: [*left, operator, *right], parts, operators | st.just("**"), parts),
        st.builds(lambda left, right: ["(", "(", *left, ")", "<", "(", *right, ")", ")"], parts, parts),
        st.builds(lambda sign, operand: [sign, *operand], st.sampled_from("+-!"), parts),
        st.builds(lambda inner: ["(", *inner, ")"], parts),
        st.builds(lambda first, second: ["f", "(", *first, ",", "by", "=", *second, ")"], parts, parts),
        st.builds(lambda inner: ["stats::f", "(", *inner, ")"], parts),
    )


tokens = st.recursive(atoms, _compound, max_leaves=8)
expressions = tokens.map(" ".join)


def bracketed(node):
    """The tree with every operation in brackets, and without its own parentheses."""
    match node:
        case Group():
            return bracketed(node.inner)
        case Unary():
            return f"[{node.operator}{bracketed(node.operand)}]"
        case Chain():
            text = bracketed(node.operands[0])
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                text = f"[{text} {operator} {bracketed(operand)}]"
            return text
    return deparse(node)


@law
@given(expressions)
def test_a_deparsed_tree_parses_back_to_itself(text):
    tree = parse_expression(text)
    assert parse_expression(deparse(tree, exact=True)) == tree


@law
@given(tokens, st.sampled_from(["  ", "\t", "\n", "\r\n", " # a remark\n"]))
def test_white_space_and_comments_change_nothing(tokens, gap):
    assert parse_expression(gap.join(tokens)) == parse_expression(" ".join(tokens))


@law
@given(expressions)
def test_a_span_holds_the_text_of_its_node_and_the_spans_of_its_children(text):
    for node in walk(parse_expression(text)):
        assert parse_expression(text[node.span.start : node.span.stop]) == node
        assert all(node.span.start <= child.span.start < child.span.stop <= node.span.stop for child in children(node))


@law
@given(st.text(min_size=1))
def test_any_name_can_be_written(text):
    assert parse_expression(deparse(Name(NOWHERE, text))) == Name(NOWHERE, text)


@law
@given(st.text())
def test_any_string_can_be_written(text):
    assert parse_expression(deparse(String(NOWHERE, text))) == String(NOWHERE, text)


@law
@given(st.floats(0, 1e308))
def test_a_number_keeps_all_digits_in_text_and_fifteen_in_a_label(value):
    number = Number(NOWHERE, value)
    assert parse_expression(deparse(number, exact=True)) == number
    assert float(deparse(number)) == pytest.approx(value, rel=6e-15, abs=0)


@pytest.mark.parametrize("rank", range(1, len(PRECEDENCE)))
def test_tighter_operators_bind_first_on_either_side(rank):
    for tight in PRECEDENCE[rank]:
        for loose in (operator for looser in PRECEDENCE[:rank] for operator in looser):
            assert bracketed(parse_expression(f"a {loose} b {tight} c")) == f"[a {loose} [b {tight} c]]"
            assert bracketed(parse_expression(f"a {tight} b {loose} c")) == f"[[a {tight} b] {loose} c]"


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a - b - c", "[[a - b] - c]"),
        ("a / b * c", "[[a / b] * c]"),
        ("a ^ b ** c", "[a ^ [b ^ c]]"),
        ("-a ^ b", "[-[a ^ b]]"),
        ("a ^ -b * c", "[[a ^ [-b]] * c]"),
        ("-a : b", "[[-a] : b]"),
        ("!a == b & c", "[[![a == b]] & c]"),
        ("a + !b + c", "[a + [![b + c]]]"),
    ],
)
def test_runs_and_prefixes_group_as_in_r(text, meaning):
    assert bracketed(parse_expression(text)) == meaning


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("y ~ x z", "z"),
        ("y ~ x, z", ","),
        ("y ~ f(x; 2)", ";"),
        ("y ~ x)", ")"),
        ("y ~ x[1]", "["),
        ("y ~ x + * z", "*"),
    ],
)
def test_a_syntax_error_points_at_its_cause(text, culprit):
    with pytest.raises(wk.FormulaError) as raised:
        wk.Formula(text)
    *_, shown, carets = str(raised.value).splitlines()
    assert shown[carets.index("^")] == culprit
