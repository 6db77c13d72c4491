"""Writing an expression over rows as one over the columns of a rollup.

The same walk serves two ends. A `Matcher` has fixed columns, and the walk fails where one is missing. A
`Collector` adds whatever is asked for, and so learns what a rollup has to hold.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Protocol

from sqlglot import exp

from dashlake_core.aggregates.calendar import by_day, day_of
from dashlake_core.aggregates.calls import aggregates_in, has_window
from dashlake_core.language.sql import call_name, cast, column
from dashlake_core.planner import trees
from dashlake_core.planner.outcome import Unsupported

# Why a dimension is there: the script groups or filters by it; an aggregate needs its single values; or
# it only stands in for something coarser that the script shows.
Role = Literal["key", "measured", "hidden"]
# An AND is left to its parts, since they become separate filters once the inputs beside them are known.
_NOT_VALUES = (exp.And, exp.If, exp.Any, exp.All, exp.PropertyEQ, exp.Kwarg, exp.Lambda)


class Store(Protocol):
    aliases: frozenset[str]  # the sources whose rows it summarizes

    def dimension(self, node: exp.Expr, role: Role) -> exp.Expr | None: ...

    def measure(self, node: exp.Expr) -> exp.Expr | None: ...

    def may_keep(self, node: exp.Expr) -> bool:
        """Whether a stored column could depend on this expression."""

    def refuses(self, node: exp.Expr) -> bool:
        """Whether only the engine that fills the store keeps this expression from being a dimension."""


class Matcher:
    def __init__(
        self,
        aliases: Iterable[str],
        dimensions: Mapping[str, exp.Expr],
        measures: Mapping[str, exp.Expr],
        alias: str,
    ) -> None:
        self.aliases = frozenset(aliases)
        self.dimensions: dict[str, exp.Expr] = {}
        for name, node in dimensions.items():
            if (moment := day_of(node)) is not None:
                self.dimensions[trees.key(cast(moment.copy(), "DATE"))] = cast(column(name, alias), "DATE")
        self.dimensions |= {trees.key(node): column(name, alias) for name, node in dimensions.items()}
        self.measures: dict[str, exp.Expr] = {
            trees.key(node): column(name, alias) for name, node in measures.items()
        }

    def dimension(self, node: exp.Expr, role: Role) -> exp.Expr | None:
        found = self.dimensions.get(trees.key(node))
        return found.copy() if found else None

    def measure(self, node: exp.Expr) -> exp.Expr | None:
        found = self.measures.get(trees.key(node))
        return found.copy() if found else None

    def may_keep(self, node: exp.Expr) -> bool:
        return not trees.has_slot(node)

    def refuses(self, node: exp.Expr) -> bool:
        return False


class Collector:
    def __init__(
        self,
        aliases: Iterable[str],
        alias: str,
        is_fixed: Callable[[exp.Expr], bool] = lambda node: True,
        is_computable: Callable[[exp.Expr], bool] = lambda node: True,
    ) -> None:
        self.aliases = frozenset(aliases)
        self.alias = alias
        self.is_fixed = is_fixed
        self.is_computable = is_computable
        self.dimensions: dict[str, exp.Expr] = {}
        self.measures: dict[str, exp.Expr] = {}
        self.roles: dict[str, Role] = {}
        self._names: dict[str, str] = {}

    def dimension(self, node: exp.Expr, role: Role) -> exp.Expr | None:
        if not self.may_keep(node):
            return None
        name = self._name(node, self.dimensions, "d")
        self.roles[name] = "key" if self.roles.get(name) == "key" else role
        return column(name, self.alias)

    def measure(self, node: exp.Expr) -> exp.Expr | None:
        inner = node.this if isinstance(node, exp.Filter) else node
        operands = [each for each in inner.expressions if not isinstance(each, exp.Star)]
        operands += [node.expression.this] if isinstance(node, exp.Filter) else []
        if not all(map(self.may_keep, operands)):
            return None
        return column(self._name(node, self.measures, "m"), self.alias)

    def may_keep(self, node: exp.Expr) -> bool:
        return self._is_own(node) and (isinstance(node, exp.Column) or self.is_computable(node))

    def refuses(self, node: exp.Expr) -> bool:
        return self._is_own(node) and not self.may_keep(node)

    def _is_own(self, node: exp.Expr) -> bool:
        return (
            trees.reads_only(node, self.aliases)
            and self.is_fixed(node)
            and not (aggregates_in(node) or has_window(node) or node.find(exp.Collate))
            and not any(call_name(each) in ("unnest", "grouping") for each in node.find_all(exp.Anonymous))
        )

    def _name(self, node: exp.Expr, columns: dict[str, exp.Expr], prefix: str) -> str:
        name = self._names.setdefault(trees.key(node), f"{prefix}{len(columns)}")
        columns.setdefault(name, trees.bare(node).copy())
        return name


def express(node: exp.Expr, store: Store, role: Role = "key") -> exp.Expr:
    """The expression over the store's dimensions. Raises `Unsupported` if it needs one that is not there."""

    def visit(each: exp.Expr) -> exp.Expr | None:
        if not any(used.table in store.aliases for used in trees.columns(each)):
            return each.copy()
        is_value = isinstance(each, exp.Condition) and not isinstance(trees.bare(each), _NOT_VALUES)
        inside = each.find_ancestor(exp.Lambda, exp.Query) is not None
        if is_value and (isinstance(each, exp.Column) or not inside):
            if (found := store.dimension(each, role)) is not None:
                return found
            if isinstance(each, exp.Column):
                raise Unsupported(f"it does not keep {trees.describe_expression(each)}")
            if (coarser := by_day(each)) is not None:
                return trees.wrap(
                    express(coarser, store, "hidden" if role == "key" and store.refuses(each) else role)
                )
            if role == "key" and store.refuses(each):
                return express(each, store, "hidden")
        return None

    return trees.substitute(node, visit)
