"""Give each statement a source: a rollup, finished answers, published rows, or the server."""

import functools
import itertools
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlglot import exp

from dashlake.pipeline.advisor.answers import combinations_of, finished_answers
from dashlake.pipeline.advisor.needs import Needs, needs_of, withheld_value
from dashlake.pipeline.advisor.policy import policy_of
from dashlake.pipeline.advisor.pyramids import may_have_pyramid, pyramid_extracts
from dashlake.pipeline.advisor.rollups import catalog_entry, rollup_extract, rollup_id
from dashlake.pipeline.advisor.rows import named_columns, rows_extract, uses_of
from dashlake.pipeline.advisor.selection import (
    Candidate,
    accelerators,
    derivation,
    family,
    is_finer,
    share,
    union,
)
from dashlake.pipeline.advisor.sizes import Sizes
from dashlake.pipeline.extract import Extract
from dashlake_core.aggregates.summary import Summary
from dashlake_core.catalog import Catalog
from dashlake_core.charts import pyramid
from dashlake_core.errors import DashlakeError
from dashlake_core.language.sql import to_sql
from dashlake_core.limits import size_text
from dashlake_core.planner import trees
from dashlake_core.planner.binder import kind_of, run_on, spark_name
from dashlake_core.planner.outcome import Unsupported
from dashlake_core.workflow.database import Database
from dashlake_core.workflow.demands import Demand
from dashlake_core.workflow.failure import blame
from dashlake_core.workflow.program import Program

if TYPE_CHECKING:
    from dashlake.spark.warehouse import Warehouse

PRIVATE_BUDGET_FACTOR = 10
ALWAYS_WORTH_ROWS = 2000


@dataclass(eq=False)
class Case:
    """One query, and what has been decided for it."""

    demand: Demand
    needs: Needs
    tables: list[str]
    run_on: str
    summaries: list[Summary] = field(default_factory=list)  # those that rollups will hold
    problem: tuple[str, str] | None = None  # why rollups and rows cannot serve it, and what would help
    sources: list[str] = field(default_factory=list)
    partial: list[Summary] | None = None  # its summaries under fewer selections


class Advisor:
    def __init__(
        self,
        program: Program,
        catalog: Catalog,
        database: Database,
        warehouse: "Warehouse",
        memo: MutableMapping[str, int],
        hybrid: bool,
        private: bool,
    ) -> None:
        self.program = program
        self.database = database
        self.warehouse = warehouse
        self.hybrid = hybrid
        self.private = private
        self.catalog = catalog
        self.sizes = Sizes(warehouse, memo)
        self.nodes = {
            spark_name(node): node
            for node in program.nodes
            if node.statement and not node.error and kind_of(node, self.catalog) == "spark"
        }
        self.policies = {name: policy_of(node) for name, node in self.nodes.items()}
        self.budget = program.settings.rollup_budget * (PRIVATE_BUDGET_FACTOR if private else 1)
        self.extracts: list[Extract] = []
        self.faults: list[DashlakeError] = []
        self._refusal = functools.cache(warehouse.refusal)

    async def advise(self, demands: Sequence[Demand]) -> list[Case]:
        cases = [
            self._case(each)
            for each in demands
            if any(it.kind == "spark" for it in each.bound.relations.values())
        ]
        public = {
            trees.key(node)
            for case in cases
            for each in case.needs.summaries
            for name, node in each.dimensions.items()
            if each.roles[name] == "key"
        }
        for case in cases:
            self._allow(case, public)
            if case.problem or (case.needs.groups_by_input and not self._has_rows(case.tables)):
                await self._store_answers(case)
        chosen = await self._choose_rollups(cases)
        self._write_rollups(chosen, cases, demands)
        if not self.private:
            self._write_rows(cases, demands)
            await self._write_pyramids(cases)
        for case in cases:
            self._settle(case)
        for name, table in self.catalog["tables"].items():
            # Placement weighs the client against Spark's scan. Of a private table not even the size is told.
            if "dataset" in table or (
                self.hybrid
                and not self.private
                and table["publish"] != "nothing"
                and not self.policies[name].min_group
            ):
                table["rows"] = self.sizes.table_rows(name)
        return cases

    def refusal(self, tree: exp.Expr) -> str | None:
        return self._refusal(to_sql(tree))

    def _case(self, demand: Demand) -> Case:
        with blame(demand.owner):
            tables = [name for name, each in demand.bound.relations.items() if each.kind == "spark"]
            return Case(
                demand,
                needs_of(demand.bound, self.refusal),
                tables,
                run_on(demand.node, demand.bound, self.catalog),
            )

    def _has_rows(self, tables: Sequence[str]) -> bool:
        """The site may hold the rows of all these tables."""
        return all(
            each.publish == "rows" or (each.grouped and each.publish == "aggregates")
            for each in map(self.policies.__getitem__, tables)
        )

    def _allow(self, case: Case, public: set[str]) -> None:
        """Keeps the summaries that the script allows, or notes the problem."""
        if self.private:
            case.summaries = list(case.needs.summaries)
            return
        if case.run_on == "spark":
            case.problem = "it has run_on = 'spark'", "Build with --hybrid, or leave the option out."
        for name in case.tables:
            if self.policies[name].publish == "nothing":
                case.problem = (
                    f'"{name}" publishes nothing',
                    "Change its publish option, or build with --hybrid.",
                )
            elif self.policies[name].min_group and not case.problem:
                case.problem = (
                    f'"{name}" has min_group, so only finished answers are published',
                    "Give each of its inputs a few choices.",
                )
        for name, why in case.needs.rows.items():
            if not self._has_rows([name]):
                case.problem = case.problem or (
                    f'it needs the rows of "{name}", because {why}',
                    f"Aggregate it, or LOAD {name} with publish = 'rows', or build with --hybrid.",
                )
        for summary in case.needs.summaries:
            withheld = (
                None if self._has_rows(summary.tables) else withheld_value(summary, self.policies, public)
            )
            if withheld:
                table, column, why = withheld
                hint = (
                    f"Allow that with expose = [{column}] on {table}, give its inputs a few choices, "
                    "use approx_count_distinct or approx_quantile, or build with --hybrid."
                )
                case.problem = case.problem or (
                    f'its rollup would publish each value of "{column}": {why}',
                    hint,
                )
        if not self.program.settings.enabled("rollup") and not self._has_rows(case.tables):
            case.problem = case.problem or (
                "rollups are switched off",
                "LOAD its tables with publish = 'rows', or build with --hybrid.",
            )
        case.summaries = (
            [] if case.problem or not self.program.settings.enabled("rollup") else list(case.needs.summaries)
        )

    async def _store_answers(self, case: Case) -> None:
        policies = [self.policies[name] for name in case.tables]
        if self.private or case.run_on == "spark" or any(each.publish == "nothing" for each in policies):
            return
        inputs, demand = self.database.inputs(self.program, {}), case.demand
        known = next((each for each in self.catalog["answers"] if each["query"] == demand.bound.id), None)
        try:
            if not self.program.settings.enabled("answers"):
                raise Unsupported("they are switched off")
            if known is None:
                with blame(demand.owner):
                    combinations = await combinations_of(demand, self.policies, inputs, self.database)
                    extract, known = await finished_answers(
                        demand, combinations, max(each.min_group for each in policies), inputs, self.database
                    )
                self.extracts.append(extract)
                self.catalog["answers"].append(known)
        except Unsupported as reason:
            case.problem = case.problem and (
                f"{case.problem[0]}. It cannot have finished answers, since {reason}",
                case.problem[1],
            )
            return
        case.problem, case.summaries, case.sources, case.needs = None, [], [known["dataset"]], Needs()

    async def _choose_rollups(self, cases: list[Case]) -> list[Candidate]:
        wanted = [each for case in cases for each in case.summaries]
        wishes = [each for case in cases if case.summaries for each in self._wishes(case)]
        joints = [(union(members), members) for members in _families(wanted)]
        likely = [
            joint
            for joint, members in joints
            if not self._has_rows(joint.tables)
            and not self.private
            and any(is_finer(each, joint) for each in members)
        ]
        self.sizes.measure(
            [*(joint for joint, _ in joints), *(union([each]) for each in (*wanted, *wishes))], likely
        )
        for case in cases:  # beside published rows, a rollup has to earn its bytes
            for summary in list(case.summaries):
                is_large = self.sizes.rows(union([summary])) > max(
                    ALWAYS_WORTH_ROWS, self.sizes.source_rows(union([summary])) / 2
                )
                if is_large and (self.private or self._has_rows(summary.tables)):
                    await self._give_up(case, summary, 0)
        while True:
            families = _families([each for case in cases for each in case.summaries])
            chosen = [each for members in families for each in share(members, self.sizes.rows, self.budget)]
            if sum(each.bytes for each in chosen) <= self.budget:
                break
            # Those that published rows can stand in for go first.
            largest = max(chosen, key=lambda each: (self._has_rows(each.summary.tables), each.bytes))
            summary = max(largest.serves, key=lambda each: self.sizes.rows(union([each])))
            await self._give_up(
                next(case for case in cases if summary in case.summaries),
                summary,
                sum(each.bytes for each in chosen),
            )
        left = self.budget - sum(each.bytes for each in chosen)
        return chosen + accelerators(wishes, chosen, self.sizes.rows, self.sizes.source_rows, left)

    def _wishes(self, case: Case) -> list[Summary]:
        """What the statement needs while no selection, or just one chart's, is active."""
        parameters = case.demand.bound.parameters
        plain, clauses = (
            [each for each in parameters if not each.chart],
            [each for each in parameters if each.chart],
        )
        if len(clauses) < 2:
            return list(case.summaries)
        if case.partial is None:
            subsets = [plain, *([*plain, each] for each in clauses)]
            case.partial = [
                each
                for active in subsets
                for each in needs_of(case.demand.bound, self.refusal, active).summaries
            ]
        return [
            each
            for each in case.partial
            if any(derivation(each, allowed, "kept") for allowed in case.summaries)
        ]

    async def _give_up(self, case: Case, summary: Summary, size: int) -> None:
        case.summaries.remove(summary)
        if self.private or self._has_rows(summary.tables):
            case.needs.rows |= dict.fromkeys(summary.tables, "its rollup is too large")
            return
        by = ", ".join(map(trees.describe_expression, summary.dimensions.values()))
        problem = (
            f"its rollup by ({by}) would bring the rollups to about {size_text(size)}, "
            f"over rollup_budget ({size_text(self.budget)})"
        )
        case.problem, case.summaries = (
            (problem, "Raise rollup_budget, group more coarsely, publish = 'rows', or build with --hybrid."),
            [],
        )
        await self._store_answers(case)

    def _write_rollups(self, chosen: list[Candidate], cases: list[Case], demands: Sequence[Demand]) -> None:
        filtered = {
            (name, each)
            for name, use in uses_of(demands, self.catalog["tables"]).items()
            for each in use.filtered
        }
        chosen = sorted(chosen, key=lambda each: (-each.rows, -len(each.summary.dimensions), each.summary.id))
        for index, candidate in enumerate(chosen):
            self.extracts.append(
                rollup_extract(candidate, chosen[:index], filtered, self.warehouse, self.sizes)
            )
            self.catalog["rollups"].append(catalog_entry(candidate.summary))
        for case in cases:
            for summary in (*self._wishes(case), *case.summaries) if case.summaries else ():
                covering = (each for each in reversed(chosen) if derivation(summary, each.summary, "kept"))
                case.sources.append(rollup_id(next(covering).summary))

    def _write_rows(self, cases: list[Case], demands: Sequence[Demand]) -> None:
        for name, table in self.catalog["tables"].items():
            statement = self.nodes[name].statement
            assert statement is not None
            readers = [case for case in cases if name in case.needs.rows and not case.problem]
            with blame(self.nodes[name]):
                for key in ("expose", "columns", "sort_by"):
                    named_columns(statement.options, key, table)
            if self.policies[name].publish != "rows" and not (readers and self._has_rows([name])):
                continue
            use = uses_of(
                demands if self.policies[name].publish == "rows" else [case.demand for case in readers],
                self.catalog["tables"],
            )[name]
            use.costly = uses_of([case.demand for case in readers], self.catalog["tables"])[name].costly
            if readers and not use.columns:
                use.columns = {table["columns"][0]["name"].lower()}
            extract = rows_extract(
                name,
                table,
                use,
                statement.options,
                self.sizes.table_rows(name),
                self.warehouse,
                self.program.settings.enabled("calculated"),
            )
            self.extracts += [extract] if extract else []
            for case in readers if extract else ():
                case.sources += [extract.id] if extract else []

    async def _write_pyramids(self, cases: list[Case]) -> None:
        inputs = self.database.inputs(self.program, {})
        for case in cases:
            if case.problem or not may_have_pyramid(case.demand, inputs):
                continue
            rollups = [self.sizes.rows(union([each])) for each in case.summaries]
            if (
                max([*rollups, *map(self.sizes.table_rows, case.needs.rows)], default=0)
                >= pyramid.FEWEST_ROWS
            ):
                with blame(case.demand.owner):
                    levels = await pyramid_extracts(
                        case.demand, inputs, self.database, self.warehouse, self.catalog
                    )
                self.extracts += levels
                case.sources += [each.id for each in levels]

    def _settle(self, case: Case) -> None:
        stays = case.run_on == "client" or any(self.policies[name].min_group for name in case.tables)
        if case.problem and self.hybrid and not stays:
            case.sources = ["server"]
        elif case.problem and not self.private:
            owner = case.demand.owner
            self.faults.append(
                DashlakeError(
                    f"The site cannot answer {owner.name}: {case.problem[0]}", owner.span, case.problem[1]
                )
            )


def _families(summaries: Sequence[Summary]) -> list[list[Summary]]:
    return [list(members) for _, members in itertools.groupby(sorted(summaries, key=family), key=family)]
