"""A script with its references resolved: the static half of the task graph.

A write makes a new version of its table, so each statement reads exactly the version that the text gives it,
and undoing a write is dropping that version. A signature hashes a statement with all that it reads: where it
stays the same across an edit, so does the statement's result.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from dashlake_core.charts.chart import chart_query
from dashlake_core.errors import DashlakeError, Span
from dashlake_core.language import syntax
from dashlake_core.language.options import Identifier, Options, option_sql
from dashlake_core.language.settings import settings_of
from dashlake_core.language.suggest import did_you_mean
from dashlake_core.planner import trees
from dashlake_core.workflow.references import FileReference, References, references_in

AD_HOC = "query"
Named = TypeVar("Named", syntax.Declare, syntax.Import, syntax.Macro)


@dataclass(eq=False)
class Node:
    """A statement, or a query that stands outside the script. Filled in once, by `Program`."""

    index: int
    statement: syntax.Statement | None
    name: str
    span: Span
    page: str | None = None
    sql: syntax.Sql | None = None
    tables: dict[str, "Node"] = field(default_factory=dict)  # by the name or call that the SQL has
    macros: dict[str, "Node"] = field(default_factory=dict)
    imported: syntax.Import | None = None
    file: FileReference | None = None
    inputs: frozenset[str] = frozenset()  # all that it depends on, through other statements too
    signature: str = ""
    error: DashlakeError | None = None
    first: bool = True  # of its name
    written: bool = False

    @property
    def is_spark_source(self) -> bool:
        return self.imported is not None and self.imported.method == "SPARK"

    @property
    def is_file(self) -> bool:
        return (
            self.sql is None
            and not self.is_spark_source
            and bool(self.imported or self.file or isinstance(self.statement, syntax.Load))
        )

    def closure(self) -> list["Node"]:
        """All that it reads, each after what that reads, then itself."""
        return self._closure

    @cached_property
    def _closure(self) -> list["Node"]:
        seen: dict[Node, None] = {}

        def visit(node: Node) -> None:
            for each in (*node.tables.values(), *node.macros.values()):
                if each not in seen:
                    visit(each)
            seen[node] = None

        visit(self)
        return list(seen)


class Program:
    def __init__(self, script: syntax.Script, files: Mapping[str, str] | None = None) -> None:
        """`files` has the URL of each file that a viewer has added, by its name."""
        self.script = script
        self.settings = settings_of(script.statements)
        self.files = files if files is not None else {}
        self.nodes = list(_nodes(script))
        self.inputs = self._named(syntax.Declare)
        self.imports = self._named(syntax.Import)
        self.charts = {
            node.name.lower(): node
            for node in reversed(self.nodes)
            if isinstance(node.statement, syntax.Visualize)
        }
        self.pages = [node.name for node in self.nodes if isinstance(node.statement, syntax.Page)]
        self._tables: dict[str, list[Node]] = {}
        self._macros: dict[str, list[Node]] = {}
        self._open: list[Node] = []
        self._selectors: dict[str, list[Node]] = {}
        self._index_names()
        for node in self.nodes:
            self._resolve(node)

    def selectors(self, selection: str) -> list[Node]:
        """The charts that write to a selection."""
        return self._selectors.get(selection, [])

    def latest_tables(self) -> list[Node]:
        return [versions[-1] for versions in self._tables.values()]

    def query(self, sql: syntax.Sql, name: str = AD_HOC, index: int | None = None) -> Node:
        """A query as if it stood at `index`, or at the end. Raises its fault."""
        node = Node(len(self.nodes) if index is None else index, None, name, sql.span, sql=sql)
        self._resolve(node)
        if node.error:
            raise node.error
        return node

    def expression(self, sql: syntax.Sql, index: int) -> Node:
        """An option's value, as a query of one row."""
        value = sql.tree.copy()
        select = exp.Select(
            expressions=[
                trees.named(exp.Subquery(this=value) if isinstance(value, exp.Select) else value, "value")
            ]
        )
        # In `max(events.day)` the column names its own table.
        owners = (
            each
            for each in trees.own(select)
            if isinstance(each, exp.Column) and each.table.lower() not in ("", "main")
        )
        if owner := next(owners, None):
            select.set("from_", exp.From(this=exp.Table(this=owner.args["table"].copy())))
        return self.query(syntax.Sql(sql.text, sql.span, select), "option", index)

    def _named(self, kind: type[Named]) -> dict[str, Named]:
        found: dict[str, Named] = {}
        for node in self.nodes:
            if isinstance(node.statement, kind):
                found.setdefault(node.name.lower(), node.statement)
        return found

    def _index_names(self) -> None:
        seen: dict[tuple[str, str], Node] = {}
        for node in self.nodes:
            statement, name = node.statement, node.name.lower()
            kind = _KINDS.get(type(statement))
            if kind and (earlier := seen.get((kind, name))):
                node.first = False
                if not getattr(statement, "replace", False):
                    line = self.script.text.count("\n", 0, earlier.span.start) + 1
                    hint = (
                        "Give it another name, or write CREATE OR REPLACE."
                        if kind in ("table", "macro")
                        else None
                    )
                    place = getattr(getattr(statement, "name", None), "span", node.span)
                    node.error = DashlakeError(
                        f'The {kind} "{node.name}" is already defined on line {line}', place, hint
                    )
                    continue
            if kind:
                seen[kind, name] = node
            if kind == "table" or isinstance(statement, syntax.Write):
                self._tables.setdefault(name, []).append(node)
            elif kind == "chart" and statement and "select" in statement.options:
                self._selectors.setdefault(_selection_of(statement), []).append(node)
            elif kind == "macro":
                self._macros.setdefault(name, []).append(node)

    def _resolve(self, node: Node) -> None:
        if node.signature:
            return
        self._open.append(node)
        try:
            own = self._link(node) if not node.error else None
        except DashlakeError as error:
            node.error, own = error.at(node.span), None
            node.tables, node.macros = {}, {}
        finally:
            self._open.pop()
        read = [*node.tables.values(), *node.macros.values()]
        node.inputs = node.inputs.union(*(each.inputs for each in read))
        declared = [(name, self.inputs[name].type) for name in sorted(node.inputs) if name in self.inputs]
        failure = (node.error.message, node.error.span) if node.error else None
        node.signature = trees.digest(
            own, [each.signature for each in read], declared, self.settings.time_zone, failure
        )

    def _link(self, node: Node) -> object:
        """Resolves what the statement reads, and returns what else decides its result."""
        statement = node.statement
        if isinstance(statement, syntax.Load):
            return self._link_load(node, statement)
        if isinstance(statement, syntax.Visualize):
            node.sql = chart_query(statement)
        if isinstance(statement, syntax.Write):
            self._link_write(node, statement)
        if node.sql is None:
            return statement.fingerprint if statement else None
        bound = (
            [name.lower() for name, _ in statement.parameters] if isinstance(statement, syntax.Macro) else []
        )
        self._link_references(node, references_in(node.sql, self.inputs.keys() - bound, self._macros))
        if isinstance(statement, syntax.Macro):
            return statement.fingerprint
        kind = (statement.kind, statement.column_names) if isinstance(statement, syntax.Create) else None
        return kind, *_shape(node.sql.tree), node.name.lower() if kind else None

    def _link_references(self, node: Node, found: References) -> None:
        node.inputs |= found.inputs
        for name, span in found.tables.items():
            node.tables[name.lower()] = self._table(name, span, node)
        for text, reference in found.files.items():
            node.tables[text] = self._file(reference, node)
        for name, span in found.macros.items():
            if macro := self._visible(self._macros[name], node, span):
                node.macros[name] = macro

    def _link_load(self, node: Node, load: syntax.Load) -> object:
        source, declared = load.source, self.inputs.get(load.source.key)
        node.imported = self.imports.get(source.key)
        if node.imported is None and not (declared and declared.type == "FILE"):
            known = [*self.imports, *self.inputs]
            raise DashlakeError(
                f'There is no import or FILE input "{source.text}"',
                source.span,
                did_you_mean(source.text, known),
            )
        if node.is_spark_source:
            # The site's copy of the script has no Spark options, and must sign alike.
            return "spark", load.name.key
        self._link_import(node, source.key)
        return load.fingerprint, node.imported.fingerprint if node.imported else None

    def _link_import(self, node: Node, name: str) -> None:
        if node.imported is None:
            node.inputs |= {name}
            return
        for sql in option_expressions(node.imported):
            node.inputs |= references_in(sql, self.inputs.keys(), self._macros).inputs

    def _link_write(self, node: Node, write: syntax.Write) -> None:
        earlier = [each for each in self._tables[write.table.key] if each.index < node.index]
        made = next(
            (each for each in reversed(earlier) if not isinstance(each.statement, syntax.Write)), None
        )
        if made is None:
            raise DashlakeError(
                f'There is no table "{write.table.text}" above this statement', write.table.span
            )
        self._resolve(made)
        if made.is_spark_source or getattr(made.statement, "kind", None) == "VIEW":
            what = "a Spark table" if made.is_spark_source else "a view"
            raise DashlakeError(
                f'"{made.name}" is {what}, so it cannot be changed',
                write.table.span,
                "Change a copy: CREATE TABLE copy AS SELECT …",
            )
        made.written = True
        node.tables[write.table.key] = self._table(write.table.text, write.table.span, node)

    def _table(self, name: str, span: Span, reader: Node) -> Node:
        if found := self._visible(self._tables.get(name.lower(), []), reader, span):
            return found
        declared = self.inputs.get(name.lower())
        if (imported := self.imports.get(name.lower())) or (declared and declared.type == "FILE"):
            if imported and imported.method == "SPARK":
                raise DashlakeError(
                    f'"{name}" is an import, not a table', span, f"Add LOAD a_name FROM {name};"
                )
            raw = Node(reader.index, None, name, span, imported=imported, file=FileReference((), "BYTES"))
            self._link_import(raw, name.lower())
            raw.signature = trees.digest("bytes", name.lower(), imported.fingerprint if imported else None)
            return raw
        if name in self.files or "." in name or "/" in name:
            return self._file(FileReference((name,)), reader)
        if any(each is reader for each in self._tables.get(name.lower(), [])):
            raise DashlakeError(f'"{name}" is defined in terms of itself', span)
        raise DashlakeError(
            f'There is no table "{name}"',
            span,
            did_you_mean(name, [each.name for each in self.latest_tables()]),
        )

    def _file(self, reference: FileReference, reader: Node) -> Node:
        urls = tuple(self.files.get(each, each) for each in reference.urls)
        resolved = FileReference(urls, reference.format, reference.options)
        return Node(
            reader.index,
            None,
            reference.urls[0],
            reader.span,
            file=resolved,
            signature=trees.digest(resolved),
        )

    def _visible(self, versions: list[Node], reader: Node, span: Span) -> Node | None:
        earlier = [each for each in versions if each.index < reader.index]
        later = [
            each
            for each in versions
            if each.index > reader.index and not isinstance(each.statement, syntax.Write)
        ]
        found = earlier[-1] if earlier else later[0] if later else None
        if found in self._open:
            cycle = [each.name for each in self._open[self._open.index(found) :]]
            raise DashlakeError(f"These statements need each other: {' -> '.join([*cycle, cycle[0]])}", span)
        if found:
            self._resolve(found)
        return found


_KINDS: dict[type, str] = {
    syntax.Declare: "input",
    syntax.Import: "import",
    syntax.Load: "table",
    syntax.Create: "table",
    syntax.Macro: "macro",
    syntax.Visualize: "chart",
    syntax.Page: "page",
}


@trees.once_per_tree
def _shape(tree: exp.Expr) -> tuple[str, list[str]]:
    """What a query computes, and its columns as they were typed."""
    items = (item for select in trees.selects(tree) for item in select.expressions)
    return trees.key(tree), ["".join((item.meta.get("text") or item.alias_or_name).split()) for item in items]


def option_expressions(statement: syntax.Import) -> list[syntax.Sql]:
    """The options of an import that depend on inputs, `url = main.address` included."""

    def visit(options: Options) -> Iterator[syntax.Sql]:
        for option in options.entries:
            if isinstance(option.value, Options):
                yield from visit(option.value)
            elif isinstance(option.value, Identifier) and not option.is_named("method"):
                yield option_sql(option)

    return [*statement.options.expressions(), *visit(statement.options)]


def _selection_of(statement: syntax.Statement) -> str:
    return (
        str(getattr(statement.options.get("select"), "text", statement.options.get("select") or ""))
        .lower()
        .removeprefix("main.")
    )


def _nodes(script: syntax.Script) -> Iterator[Node]:
    page = None
    for index, statement in enumerate(script.statements):
        name = (
            statement.table
            if isinstance(statement, syntax.Write)
            else getattr(statement, "name", f"statement{index + 1}")
        )
        text = name.text if isinstance(name, syntax.Name) else name
        page = text if isinstance(statement, syntax.Page) else page
        sql = (
            None
            if isinstance(statement, syntax.Visualize)
            else next(
                (found for part in ("query", "body", "sql") if (found := getattr(statement, part, None))),
                None,
            )
        )
        yield Node(index, statement, text, statement.span, page, sql)
