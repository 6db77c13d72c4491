"""Bind a statement once: names resolved, views merged, selections attached, columns typed."""

import re
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Literal
from weakref import WeakKeyDictionary

from sqlglot import exp

from dashlake_core.aggregates.calls import is_plain
from dashlake_core.cache.recent import Recent
from dashlake_core.catalog import Catalog
from dashlake_core.charts.chart import select_of
from dashlake_core.errors import DashlakeError, EngineError, EngineLost, NotPublished
from dashlake_core.language import syntax
from dashlake_core.language.sql import verbatim
from dashlake_core.planner import trees
from dashlake_core.planner.describe import describe, over_empty_tables, placed
from dashlake_core.planner.expand import TARGET, ZONED, Expanded, Relation, expand
from dashlake_core.planner.functions import check_functions
from dashlake_core.planner.merge import merge_subqueries
from dashlake_core.planner.nested import has_nested_aggregates, lower_nested_aggregates
from dashlake_core.planner.outcome import Unsupported
from dashlake_core.planner.parameters import NOW, TODAY, Parameter
from dashlake_core.planner.qualify import SELECTION, qualify
from dashlake_core.planner.scope import distinct_names
from dashlake_core.planner.selections import Clause, expand_selection, lineage
from dashlake_core.planner.zones import lower_zones
from dashlake_core.ports import Engine
from dashlake_core.protocol import Column
from dashlake_core.workflow.failure import blame
from dashlake_core.workflow.program import AD_HOC, Node, Program

# The columns of a file; None where only a viewer can know them.
FileColumns = Callable[[Node], Awaitable[list[Column] | None]]
Kind = Literal["spark", "file", "table", "inlined"]


@dataclass(frozen=True)
class Bound:
    id: str  # the same in the build, the browser and the server
    key: Hashable  # the id, with all that is known only at view time
    tree: exp.Expr
    columns: list[Column] | None
    relations: Mapping[str, Relation]
    parameters: tuple[Parameter, ...]
    ordered: bool
    opaque: str | None = None  # why the tree is as written, and not qualified


_is_volatile = trees.once_per_tree(trees.is_volatile)


def kind_of(node: Node, catalog: Catalog) -> Kind:
    if node.is_spark_source:
        return "spark"
    if node.is_file:
        return "file"
    statement = node.statement
    if isinstance(statement, syntax.Write):
        return "table"
    if not isinstance(statement, syntax.Create) or statement.kind == "VIEW":
        return "inlined"
    if node.written or statement.options.get("run_on") == "client" or _is_volatile(statement.query.tree):
        return "table"
    known = catalog["tables"].get(spark_name(node))
    if known and known.get("signature") == node.signature:
        return "spark"
    # A table over Spark tables is never copied to the client: its readers go to rollups or to the server.
    return "inlined" if reads_spark(node, catalog) else "table"


def reads_spark(node: Node, catalog: Catalog) -> bool:
    kinds = ((each, kind_of(each, catalog)) for each in (*node.tables.values(), *node.macros.values()))
    return any(kind == "spark" or (kind == "inlined" and reads_spark(each, catalog)) for each, kind in kinds)


def spark_name(node: Node) -> str:
    return node.name.lower() if node.first else f"{node.name.lower()}_{node.signature[:8]}"


def relation_id(node: Node, catalog: Catalog) -> str:
    return (
        spark_name(node)
        if kind_of(node, catalog) == "spark"
        else f"{node.name.lower()[-30:]}@{node.signature[:8]}"
    )


def run_on(node: Node, bound: Bound, catalog: Catalog) -> Literal["auto", "client", "spark"]:
    """The wish of the statement, or else of the nearest table that is inlined into it."""
    on_spark = any(each.kind == "spark" for each in bound.relations.values())
    for each in reversed(node.closure()) if on_spark else ():
        if each.statement and (each is node or kind_of(each, catalog) == "inlined"):
            wish = each.statement.options.choice("run_on", ("auto", "client", "spark"), "auto")
            if wish != "auto":
                return "client" if wish == "client" else "spark"
    return "auto"


def is_local(node: Node) -> bool:
    """It reads a file of the viewer's own."""
    return any(each.is_file and each.imported is None for each in node.closure())


class Binder:
    def __init__(self, catalog: Catalog, engine: Engine) -> None:
        self.catalog = catalog
        self.engine = engine
        self._expanded: Recent[Hashable, Expanded] = Recent(512)
        self._clauses: Recent[Hashable, Clause] = Recent(256)
        # Statements that read no file bind alike whatever the inputs, so a brush move need not ask.
        self._settled: WeakKeyDictionary[Node, Bound] = WeakKeyDictionary()
        self._bound: Recent[Hashable, Bound] = Recent(512)

    async def bind(self, node: Node, program: Program, files: FileColumns) -> Bound:
        if node in self._settled:
            return self._settled[node]
        writers = [chart for name in sorted(node.inputs) for chart in program.selectors(name)]
        usable = [(chart, key) for chart in writers if (key := await self._key_if_usable(chart, files))]
        own = node.name.lower() if isinstance(node.statement, syntax.Visualize) and writers else None
        selecting = [(chart.name.lower(), chart.signature, _select_options(chart)) for chart in writers]
        identity = trees.digest(node.signature, own, selecting)
        key = (identity, await self._key(node, files), tuple(each for _, each in usable))
        if (bound := self._bound.get(key)) is None:
            expanded = await self.expanded(node, program, files)
            clauses = [clause for chart, _ in usable if (clause := await self._clause(chart, program, files))]
            with blame(node):
                bound = self._bound.put(
                    key, _normalize(identity, key, expanded, clauses, own, program, node.name == AD_HOC)
                )
        if not any(each.is_file for reader in (node, *writers) for each in reader.closure()):
            self._settled[node] = bound
        return bound

    async def expanded(self, node: Node, program: Program, files: FileColumns) -> Expanded:
        key = await self._key(node, files)
        if (known := self._expanded.get(key)) is not None:
            return known
        read = [*node.tables.values(), *node.macros.values()]
        definitions = {each: await self.definition(each, program, files) for each in read}
        with blame(node):
            return self._expanded.put(key, await self._expand(node, program, definitions))

    async def definition(self, node: Node, program: Program, files: FileColumns) -> Relation | Expanded:
        kind, name = kind_of(node, self.catalog), relation_id(node, self.catalog)
        with blame(node):
            if node.error:
                raise node.error
            if kind == "spark" and name not in self.catalog["tables"]:
                raise NotPublished(
                    f'The Spark table "{node.name}" is not in this site', hint="Build it again."
                )
        if kind == "spark":
            return Relation(name, kind, self.catalog["tables"][name]["columns"])
        if kind == "file":
            return Relation(name, kind, await files(node))
        expanded = await self.expanded(node, program, files)
        return expanded if kind == "inlined" else Relation(name, "table", expanded.columns, expanded)

    async def _key(self, node: Node, files: FileColumns) -> Hashable:
        closure = node.closure()
        for each in closure:
            if each.error:
                with blame(each):
                    raise each.error
        schemas = [repr(await files(each)) for each in closure if each.is_file]
        return node.signature, tuple(kind_of(each, self.catalog) for each in closure), tuple(schemas)

    async def _key_if_usable(self, chart: Node, files: FileColumns) -> Hashable:
        """A chart that fails has nothing to select from, and must not take the others with it."""
        try:
            return await self._key(chart, files) if chart.sql else None
        except EngineLost:
            raise
        except DashlakeError:
            return None

    async def _expand(
        self, node: Node, program: Program, definitions: dict[Node, Relation | Expanded]
    ) -> Expanded:
        assert node.sql is not None
        check_functions(node.sql, {*node.macros, *program.inputs, *self.engine.functions()})
        relations: dict[str, Relation] = {}
        for each in definitions.values():
            relations |= {each.id: each} if isinstance(each, Relation) else each.relations
        tree = expand(node, program, definitions)
        if isinstance(node.statement, syntax.Macro):
            return Expanded(tree, None, relations)
        visible = {
            source.alias.lower(): columns
            for source in trees.find(tree, exp.Table, exp.Subquery)
            if (columns := _columns_of(source, definitions))
        }
        tree = lower_zones(tree, visible, program.settings.time_zone, self.catalog.get("zone"))
        if isinstance(tree, exp.Describe):
            tree, relations = verbatim(f"DESCRIBE {over_empty_tables(tree.this, relations)}"), {}
        if isinstance(tree, exp.Var | exp.Summarize):
            tree = trees.select_from([exp.Star()], exp.Subquery(this=tree))
        if isinstance(node.statement, syntax.Write):
            return Expanded(tree, definitions[node.tables[node.name.lower()]].columns, relations)
        columns = None
        if all(each.columns is not None for each in relations.values()):
            try:
                columns = await describe(tree, relations, self.engine)
            except EngineError as error:
                raise placed(
                    error, node.sql, [each["name"] for known in visible.values() for each in known]
                ) from None
        if columns and isinstance(node.statement, syntax.Create):
            given = node.statement.column_names
            names = distinct_names([*given, *(each["name"] for each in columns[len(given) :])])
            columns = [
                Column(name=name, type=each["type"]) for name, each in zip(names, columns, strict=False)
            ]
        return Expanded(tree, columns, relations, _is_ordered(tree, relations))

    async def _clause(self, chart: Node, program: Program, files: FileColumns) -> Clause | None:
        try:
            return await self.clause(chart, program, files)
        except EngineLost:
            raise
        except DashlakeError:
            return None  # that chart shows the fault itself

    async def clause(self, chart: Node, program: Program, files: FileColumns) -> Clause | None:
        """What a chart writes to its selection. Raises if it cannot select."""
        assert isinstance(chart.statement, syntax.Visualize)
        key = (
            await self._key(chart, files),
            chart.name.lower(),
            chart.statement.fingerprint,
            repr([(name, each.type) for name, each in program.inputs.items()]),
        )
        if (known := self._clauses.get(key)) is not None:
            return known
        expanded = await self.expanded(chart, program, files)
        selected = select_of(chart.statement, expanded.columns) if expanded.columns else None
        if not selected or not expanded.columns:
            return None
        selection, place = (
            selected[0].lower().removeprefix("main."),
            chart.statement.options.span_of("select"),
        )
        if selection not in program.inputs or program.inputs[selection].type != "SELECTION":
            raise DashlakeError(
                f'"{selected[0]}" is not a selection', place, f"Add DECLARE {selected[0]} AS SELECTION;"
            )
        names = [each["name"] for each in expanded.columns]
        indexes = [(names if name in names else distinct_names(names)).index(name) for name in selected[1]]
        try:
            lineages = tuple(_lineage(expanded, index) for index in indexes)
        except Unsupported as reason:
            raise DashlakeError(f"This chart cannot select, because {reason}", place) from None
        if not all(lineages):
            raise DashlakeError(
                "A chart selects on a grouping column, not on an aggregate", place, "Name one with select_on."
            )
        types = tuple(expanded.columns[index]["type"] for index in indexes)
        return self._clauses.put(key, Clause(selection, chart.name.lower(), types, lineages, is_local(chart)))


def _select_options(chart: Node) -> object:
    """What decides the columns that a chart selects on."""
    assert isinstance(chart.statement, syntax.Visualize)
    chosen = chart.statement.options.only(
        "select", "select_on", "x", "y", "color", "key", "encoding", "rows", "columns"
    )
    return chosen.plain(), [form.kind for form in chart.statement.forms]


def _columns_of(source: exp.Expr, definitions: dict[Node, Relation | Expanded]) -> list[Column] | None:
    for node, each in definitions.items():
        if source.meta.get("origin") == node.signature or (
            isinstance(each, Relation) and source.name == each.id
        ):
            return each.columns
    return None


def _qualified(expanded: Expanded) -> exp.Expr:
    return qualify(expanded.tree, {name: each.columns for name, each in expanded.relations.items()})


def _lineage(expanded: Expanded, index: int) -> tuple[exp.Expr, ...]:
    relations = dict(expanded.relations)

    def definition(name: str) -> exp.Expr | None:
        made = relations[name].definition if name in relations else None
        if made is None or not isinstance(made.tree, exp.Query):
            return None
        relations.update(made.relations)
        query = _qualified(made)
        for item, known in zip(trees.branches(query)[0].expressions, made.columns or (), strict=False):
            item.set("alias", trees.table(known["name"]).this)
        return query

    return lineage(_qualified(expanded), index, definition)


def _is_ordered(tree: exp.Expr, relations: Mapping[str, Relation]) -> bool:
    if tree.args.get("order"):
        return True
    if isinstance(tree, exp.Subquery):
        return _is_ordered(tree.this, relations)
    if isinstance(tree, exp.Table):
        made = relations[tree.name].definition if tree.name in relations else None
        return made is not None and made.ordered
    sources = trees.sources(tree) if isinstance(tree, exp.Select) and is_plain(tree) else []
    return len(sources) == 1 and _is_ordered(sources[0], relations)


def _normalize(
    identity: str,
    key: Hashable,
    expanded: Expanded,
    clauses: list[Clause],
    chart: str | None,
    program: Program,
    ad_hoc: bool,
) -> Bound:
    tree, opaque = expanded.tree, None
    selects = trees.calls(tree, [SELECTION])
    nested = has_nested_aggregates(tree)
    try:
        if (
            ad_hoc
            and not (selects or nested)
            and all(each.kind == "table" for each in expanded.relations.values())
        ):
            raise Unsupported("all its tables are in the engine")
        schemas = {name: each.columns for name, each in expanded.relations.items()}
        tree = qualify(tree, schemas, lambda marker, scope: expand_selection(marker, scope, clauses, chart))
        tree = merge_subqueries(lower_nested_aggregates(tree) if nested else tree)
    except Unsupported as reason:
        if selects:
            raise DashlakeError(f"A selection cannot filter this statement, because {reason}") from None
        opaque = str(reason)
    bound = Bound(identity, key, tree, expanded.columns, expanded.relations, (), expanded.ordered, opaque)
    return replace(bound, parameters=parameters_of(tree, clauses, program))


def parameters_of(tree: exp.Expr, clauses: list[Clause], program: Program) -> tuple[Parameter, ...]:
    names = {each.name.partition(":")[0] for each in trees.find(tree, exp.Placeholder)} - {TARGET}
    found = [
        Parameter(each.selection, each.types, each.chart, each.local)
        for each in clauses
        if {each.name, each.selection} & names
    ]
    fixed = {NOW: ZONED, TODAY: "DATE"} | {
        name: each.type for name, each in program.inputs.items() if each.type != "SELECTION"
    }
    for name in sorted(names & fixed.keys()):
        local = name in program.inputs and _is_from_local_file(program.inputs[name], program)
        found.append(Parameter(name, ("VARCHAR" if fixed[name] == "FILE" else fixed[name],), local=local))
    return tuple(found)


def _is_from_local_file(declared: syntax.Declare, program: Program) -> bool:
    """Its value is a viewer's file, or is chosen or computed from one."""
    given = str(declared.options.only("choices", "default", "anchor").plain()).lower()
    local = (each.name.lower() for each in program.latest_tables() if is_local(each))
    return declared.type == "FILE" or any(re.search(rf"\b{re.escape(name)}\b", given) for name in local)
