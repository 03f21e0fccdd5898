"""Translating the SQL condition that a person types into the SQL that Lance reads."""

import re
from datetime import datetime

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.generator import Generator
from sqlglot.parser import Parser
from sqlglot.tokens import Tokenizer

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class _Lance(Dialect):
    NORMALIZE_FUNCTIONS = False

    class Tokenizer(Tokenizer):
        IDENTIFIERS = ["`", '"']  # noqa: RUF012

    class Parser(Parser):
        FUNCTIONS = {}  # noqa: RUF012  Lance has its own functions, so sqlglot must not rename any

    class Generator(Generator):
        TYPE_MAPPING = {**Generator.TYPE_MAPPING, exp.DataType.Type.TEXT: "STRING"}  # noqa: RUF012

        def array_sql(self, expression: exp.Array) -> str:
            return f"[{self.expressions(expression, flat=True)}]"

        def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
            if expression.this.is_string and expression.to.is_type("date", "timestamp"):
                return f"{self.sql(expression.to)} {self.sql(expression.this)}"
            return super().cast_sql(expression, safe_prefix)


def translate(where: str, schema: pa.Schema) -> str:
    """Written anew from its syntax tree, so that it is one whole condition. Raises ValueError if it is not."""
    try:
        statements = [statement for statement in sqlglot.parse(where, dialect=_Lance) if statement]
        if len(statements) != 1 or not isinstance(statements[0], exp.Condition | exp.Paren):
            raise ValueError("give one condition, such as aesthetic > 6. Join several with AND or OR.")
        condition = exp.Paren(this=statements[0])
        _resolve_double_quotes(condition, where, schema)
        _type_times(condition, {field.name for field in schema if pa.types.is_timestamp(field.type)})
        return condition.sql(_Lance, comments=False, unsupported_level=ErrorLevel.RAISE)
    except ParseError as error:
        place = f" near {error.errors[0]['highlight']!r}" if error.errors else ""
        raise ValueError(f"it is not a valid SQL condition{place}.") from error
    except SqlglotError as error:
        raise ValueError("it is not a valid SQL condition. Check that each quote is closed.") from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply.") from error


def _resolve_double_quotes(condition: exp.Expr, where: str, schema: pa.Schema) -> None:
    """People put double quotes around both columns and texts."""
    for column in list(condition.find_all(exp.Column)):
        start = column.this.meta.get("start")
        if not column.table and start is not None and where[start] == '"' and _stands_for_text(column, schema):
            column.replace(exp.Literal.string(column.name))


def _stands_for_text(quoted: exp.Column, schema: pa.Schema) -> bool:
    texts = {field.name for field in schema if pa.types.is_string(field.type)}
    parent = quoted.parent
    if isinstance(parent, exp.Anonymous | exp.Array):
        return quoted.name not in schema.names or (bool(quoted.index) and quoted.name in texts)
    if not isinstance(parent, (*_COMPARISONS, exp.Like, exp.ILike, exp.In, exp.Between)):
        return False
    if quoted is parent.this:
        return bool(_DAY.match(quoted.name))
    return quoted.name not in schema.names or (isinstance(parent.this, exp.Column) and parent.this.name in texts)


def _type_times(condition: exp.Expr, time_columns: set[str]) -> None:
    """Lance refuses a plain text as a time. A date with no time stands for its whole day."""

    def is_time(node: exp.Expr) -> bool:
        if isinstance(node, exp.Anonymous) and node.name.lower() == "coalesce":
            return any(map(is_time, node.expressions))
        if isinstance(node, exp.Paren | exp.Add | exp.Sub) or (isinstance(node, exp.Cast) and node.to.is_type("date")):
            return is_time(node.this)
        return isinstance(node, exp.Column) and node.name.lower() in time_columns

    # Each end of a range, and each member of a list, may be a day or a moment.
    for node in list(condition.find_all(exp.Between, exp.In)):
        if not is_time(node.this):
            continue
        if isinstance(node, exp.Between):
            node.replace(exp.paren(exp.and_(node.this >= node.args["low"], node.this <= node.args["high"])))
        elif node.expressions:
            node.replace(exp.paren(exp.or_(*(node.this.eq(value) for value in node.expressions), copy=False)))

    for comparison in list(condition.find_all(*_COMPARISONS)):
        for time, value in ((comparison.left, comparison.right), (comparison.right, comparison.left)):
            if is_time(time) and (typed := _as_time(value.unnest())):
                value.replace(typed)
                if typed.to.is_type("date"):
                    time.replace(exp.cast(time, "date"))


def _as_time(value: exp.Expr) -> exp.Cast | None:
    if isinstance(value, exp.Cast) and value.to.is_type("date"):
        return value.copy()
    if not value.is_string:
        return None
    try:
        moment = datetime.fromisoformat(value.name)
    except ValueError as error:
        raise ValueError(f"{value.name!r} is not a time. Write '2026-05-31' or '2026-05-31 18:30'.") from error
    if moment.tzinfo:
        raise ValueError(f"{value.name!r} has a time zone. Write the time as the table holds it, without one.")
    if len(value.name) <= len("2026-05-31"):
        return exp.Cast(this=exp.Literal.string(moment.date()), to=exp.DataType.build("date"))
    return exp.Cast(this=exp.Literal.string(moment), to=exp.DataType.build("timestamp"))
