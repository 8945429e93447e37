"""Compiles a config's SQL expressions for DuckDB.

An event's fields have no declared type, so each is read as the kind that its place in the expression calls for.
Only the operators and functions listed here pass, which keeps a config away from files, clocks and chance.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

MAX_LENGTH = 10_000


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    TEXT = "text"


SQL_TYPES = {Kind.NUMBER: "DOUBLE", Kind.BOOLEAN: "BOOLEAN", Kind.TEXT: "VARCHAR"}


@dataclass(frozen=True, order=True)
class Field:
    """A path into an event. Array positions count from 0."""

    path: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join(self.path)

    @property
    def pointer(self) -> str:
        return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in self.path)

    @property
    def sql(self) -> str:
        """As an expression spells it."""
        return ".".join('"' + part.replace('"', '""') + '"' for part in self.path)

    def column(self, role: str) -> str:
        """A name for SQL, which ignores letter case where JSON does not."""
        return f"{role}_{self.pointer.encode().hex()}"


@dataclass(frozen=True)
class Expression:
    text: str
    sql: str
    reads: tuple[tuple[Field, Kind], ...]


_NUMBER, _BOOLEAN, _TEXT = Kind.NUMBER, Kind.BOOLEAN, Kind.TEXT
_Node = exp.Expr

# What the operands are read as, and what comes out.
_SIGNATURES: dict[type[_Node], tuple[Kind, Kind]] = {
    **dict.fromkeys((exp.And, exp.Or, exp.Not), (_BOOLEAN, _BOOLEAN)),
    **dict.fromkeys((exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Pow), (_NUMBER, _NUMBER)),
    **dict.fromkeys((exp.Abs, exp.Ceil, exp.Floor, exp.Round, exp.Sqrt, exp.Exp, exp.Ln, exp.Log), (_NUMBER, _NUMBER)),
    **dict.fromkeys((exp.Least, exp.Greatest), (_NUMBER, _NUMBER)),
    **dict.fromkeys((exp.Like, exp.ILike, exp.RegexpLike), (_TEXT, _BOOLEAN)),
    **dict.fromkeys((exp.StartsWith, exp.EndsWith, exp.Contains), (_TEXT, _BOOLEAN)),
    **dict.fromkeys((exp.Lower, exp.Upper, exp.Trim, exp.DPipe, exp.Concat, exp.Replace), (_TEXT, _TEXT)),
    **dict.fromkeys((exp.Left, exp.Right, exp.Substring, exp.SplitPart, exp.RegexpExtract), (_TEXT, _TEXT)),
    exp.Length: (_TEXT, _NUMBER),
}
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.In, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ)
_CHOICES = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Case, exp.If)
_PARTIAL = (exp.Div, exp.Mod, exp.Pow, exp.Sqrt, exp.Ln, exp.Log)
# DuckDB passes over their missing operands, which would make least(x, 1000) a thousand.
_LENIENT = (exp.Least, exp.Greatest, exp.Concat)
_PATHS = (exp.Column, exp.Dot, exp.Bracket)


@cache
def parse_field(text: str) -> Field:
    """A field's name on its own needs quotes only around a part that holds a dot.

    >>> parse_field('@meta."k8s.app".tags[0]').path
    ('@meta', 'k8s.app', 'tags', '0')
    """
    part = r'"((?:[^"]|"")+)"|\[(\d+)\]|([^."\[\]]+)'
    name = r'(?:"(?:[^"]|"")+"|[^."\[\]]+)(?:\[\d+\])*'
    if not re.fullmatch(rf"{name}(?:\.{name})*", text) or not text.isprintable():
        raise ValueError(f'{text!r} is not a field such as status, timing.total, tags[0] or "a.b"')
    return Field(tuple(quoted.replace('""', '"') or index or plain for quoted, index, plain in re.findall(part, text)))


@cache
def compile_expression(text: str, kind: Kind) -> Expression:
    """Raises ValueError, naming the cause. `kind` is what a bare field would be read as."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression may have at most {MAX_LENGTH:,} characters")
    compiler = _Compiler()
    try:
        tree = sqlglot.parse_one(text, read="duckdb")
        sql = compiler.typed(tree, kind).sql("duckdb", comments=False)
    except ParseError as error:
        near = f" near {error.errors[0]['highlight']!r}" if error.errors else ""
        raise ValueError(f"{text!r} is not an SQL expression{near}; put an unusual name in double quotes") from None
    except SqlglotError:
        raise ValueError(f"{text!r} is not an SQL expression; check its quotes") from None
    except RecursionError:
        raise ValueError("the expression is nested too deeply; use IN (...) for a long list") from None
    expression = Expression(text, sql, tuple(compiler.reads))
    _check_with_duckdb(expression)
    return expression


class _Compiler:
    def __init__(self) -> None:
        self.reads: dict[tuple[Field, Kind], None] = {}

    def typed(self, node: _Node, kind: Kind) -> _Node:
        """The node with its fields replaced by typed columns, converted to `kind` where SQL would not."""
        own = _kind(node) or kind
        if isinstance(node, _PATHS):
            field = Field(_path(node))
            self.reads[field, kind] = None
            return exp.column(field.column(kind))
        if isinstance(node, _EQUALITIES) and any(map(_is_long_id, node.iter_expressions())):
            for number in [each for each in node.iter_expressions() if _is_numeral(each)]:
                number.replace(exp.Literal.string(number.name))
        for operand, operand_kind in _operands(node, own):
            operand.replace(self.typed(operand.copy(), operand_kind))
        if isinstance(node, exp.Cast):
            node = exp.TryCast(this=node.this, to=node.to)
        if isinstance(node, _LENIENT):
            is_missing = exp.or_(*(exp.paren(each.copy()).is_(exp.null()) for each in node.iter_expressions()))
            node = exp.case().when(exp.not_(is_missing), node)
        if isinstance(node, _PARTIAL):
            # DuckDB holds NaN to be greater than every number, which would make 0 / 0 > 0.5 true.
            node = exp.Nullif(this=node, expression=exp.cast(exp.Literal.string("NaN"), "double"))
        if isinstance(node, exp.Literal) and node.is_string and kind is _NUMBER and not _is_numeral(node):
            raise ValueError(f"{node.sql()} is text where a number is needed")
        if own is not kind and (own is _TEXT or (own, kind) == (_BOOLEAN, _NUMBER)):
            return exp.TryCast(this=node, to=exp.DataType.build(SQL_TYPES[kind]))
        return node


def _kind(node: _Node) -> Kind | None:
    """What the node yields, or None where that follows from its surroundings."""
    if isinstance(node, (*_PATHS, exp.Null)):
        return None
    if isinstance(node, exp.In) and not node.expressions:
        raise ValueError("IN needs a list of values in brackets")
    if isinstance(node, exp.Literal):
        return _TEXT if node.is_string else _NUMBER
    if isinstance(node, (exp.Boolean, *_ORDERINGS, *_EQUALITIES)):
        return _BOOLEAN
    if isinstance(node, _CHOICES):
        return _shared_kind(_branches(node))
    if isinstance(node, exp.Cast):
        if node.to.is_type(*exp.DataType.NUMERIC_TYPES):
            return _NUMBER
        if node.to.is_type("boolean", *exp.DataType.TEXT_TYPES):
            return _BOOLEAN if node.to.is_type("boolean") else _TEXT
    if type(node) in _SIGNATURES:
        return _SIGNATURES[type(node)][1]
    if isinstance(node, exp.Alias):
        raise ValueError(f"two names stand side by side before {node.alias!r}; put a name with spaces in double quotes")
    raise ValueError(f"{node.sql('duckdb')!r} is not allowed here; docs/config.md lists the operators and functions")


def _operands(node: _Node, own: Kind) -> list[tuple[_Node, Kind]]:
    children = list(node.iter_expressions())
    if isinstance(node, exp.Cast):
        # TRY_CAST asks for leniency, so its field is taken as text and never counts as unreadable.
        return [(node.this, _kind(node.this) or (_TEXT if isinstance(node, exp.TryCast) else own))]
    if isinstance(node, _CHOICES):
        arms = node.args["ifs"] if isinstance(node, exp.Case) else [node] if isinstance(node, exp.If) else []
        tests = [arm.this for arm in arms]
        test_kind = _BOOLEAN
        if isinstance(node, exp.Case) and node.this:
            tests.append(node.this)
            test_kind = _shared_kind(tests) or _TEXT
        return [(test, test_kind) for test in tests] + [(branch, own) for branch in _branches(node)]
    if isinstance(node, _ORDERINGS):
        # '500' is the same number as 500.
        kind = _NUMBER if any(map(_is_numeral, children)) else _shared_kind(children) or _NUMBER
    elif isinstance(node, _EQUALITIES):
        kind = _shared_kind(children) or _TEXT
    else:
        kind = _SIGNATURES[type(node)][0] if children else own
    return [(child, kind) for child in children]


def _branches(node: _Node) -> list[_Node]:
    if isinstance(node, exp.Case):
        found = [*(arm.args["true"] for arm in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        found = [node.args["true"], node.args.get("false")]
    else:
        found = list(node.iter_expressions())
    return [branch for branch in found if branch]


def _shared_kind(nodes: list[_Node]) -> Kind | None:
    kinds = {_kind(node) for node in nodes}
    return next((kind for kind in Kind if kind in kinds), None)


def _is_numeral(node: _Node) -> bool:
    return isinstance(node, exp.Literal) and bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", node.name))


def _is_long_id(node: _Node) -> bool:
    """Too long for a float to tell it from its neighbours, so it is compared as text."""
    return isinstance(node, exp.Literal) and node.name.isdecimal() and len(node.name) > 15


def _path(node: _Node) -> tuple[str, ...]:
    if isinstance(node, exp.Column) and not node.is_star:
        return tuple(part.name for part in node.parts)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return (*_path(node.this), node.expression.name)
    if isinstance(node, exp.Bracket) and [type(key) for key in node.expressions] == [exp.Literal]:
        return (*_path(node.this), node.expressions[0].name)
    raise ValueError(f"{node.sql('duckdb')!r} is not a field such as timing.total or tags[0]")


def _check_with_duckdb(expression: Expression) -> None:
    """Finds what only the database knows, such as a broken regular expression, before an event arrives."""
    columns = ["1", *(f"'1'::{SQL_TYPES[kind]} AS {field.column(kind)}" for field, kind in expression.reads)]
    try:
        with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as database:
            database.execute(f"SELECT {expression.sql} FROM (SELECT {', '.join(columns)})").fetchall()
    except duckdb.Error as error:
        raise ValueError(f"{expression.text!r} cannot be evaluated: {str(error).splitlines()[0]}") from None
