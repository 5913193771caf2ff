"""One semantic manifest in MetricFlow, which is imported nowhere else. It writes SQL, and touches no database."""

import importlib
import logging
import re
import threading
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, NamedTuple

from agent.core.errors import BadQuery, SetupError
from agent.metrics.grains import GRAINS

START_OF = "askrow_start_of"
"""Stands where MetricFlow would truncate a date, since only the company's calendar knows when a quarter starts."""
TIME = "metric_time"

_RENDERERS = {
    "bigquery": ("big_query", "BigQuery", "BIGQUERY"),
    "clickhouse": ("clickhouse", "ClickHouse", "CLICKHOUSE"),
    "databricks": ("databricks", "Databricks", "DATABRICKS"),
    "duckdb": ("duckdb_renderer", "DuckDb", "DUCKDB"),
    "postgres": ("postgres", "PostgresSQL", "POSTGRES"),
    "redshift": ("redshift", "Redshift", "REDSHIFT"),
    "snowflake": ("snowflake", "Snowflake", "SNOWFLAKE"),
    "trino": ("trino", "Trino", "TRINO"),
}
_UNITS = ("nanosecond", "microsecond", "millisecond", "second", "minute", "hour", *GRAINS)
_compiling = threading.RLock()


class Item(NamedTuple):
    """A dimension or an entity that a metric can be grouped by."""

    links: tuple[str, ...]
    """The entities by which it is reached."""
    element: str
    model: str
    """The semantic model that has it."""
    through: tuple[str, ...]
    """All that are read on the way."""
    is_entity: bool
    grain: str
    """The finest, for a time."""

    @property
    def name(self) -> str:
        return "__".join((*self.links, self.element))

    def in_a_filter(self, name: str) -> str:
        """`name` is its own, with any grain. A filter takes the grain, and all entities but the last, apart."""
        near, path = "__".join((*self.links[-1:], self.element)), list(self.links[:-1])
        if self.grain:
            return f"TimeDimension({near!r}, {name.rpartition('__')[2]!r}, entity_path={path})"
        return f"{'Entity' if self.is_entity else 'Dimension'}({near!r}, entity_path={path})"


class SemanticLayer:
    def __init__(self, content: dict[str, Any], dialect: str) -> None:
        """Raises SetupError if MetricFlow cannot read it as a whole."""
        self.metrics: dict[str, dict[str, Any]] = {each["name"].lower(): each for each in content["metrics"]}
        self.models: dict[str, dict[str, Any]] = {each["name"].lower(): each for each in content["semantic_models"]}
        self.broken: dict[str, str] = {}
        """By name, the metrics that were left out so that the others work."""
        self.unusable = _why_unusable(dialect) if self.metrics else ""
        """Why none can be computed."""
        self._items: dict[str, list[Item]] = {}
        if self.metrics and not self.unusable:
            for package in ("metricflow", "metricflow_semantics", "metricflow_semantic_interfaces"):
                logging.getLogger(package).setLevel(logging.CRITICAL)  # What matters of it is raised too.
            try:
                self._open(content, dialect)
            except Exception as error:  # It has no one class of errors.
                raise SetupError(_cause(error)) from error

    def inputs(self, name: str) -> list[dict[str, Any]]:
        """The metrics that one is made of, each as dbt refers to it."""
        parameters = self.metrics[name].get("type_params") or {}
        nested = (parameters.get("cumulative_type_params") or {}, parameters.get("conversion_type_params") or {})
        single = (nested[0].get("metric"), nested[1].get("base_metric"), nested[1].get("conversion_metric"))
        found = (
            parameters.get("numerator"),
            parameters.get("denominator"),
            *single,
            *(parameters.get("metrics") or ()),
        )
        return [each for each in found if each]

    def measure(self, name: str) -> dict[str, Any]:
        """The one that a metric aggregates, with its `model` and `agg_time_dimension`. Else empty."""
        parameters = self.metrics[name].get("type_params") or {}
        own = parameters.get("metric_aggregation_params") or {}
        wanted = (parameters.get("measure") or {}).get("name")
        for model in self.models.values():
            found = next((each for each in model.get("measures") or () if each["name"] == wanted), None)
            if found := found or (own if own.get("semantic_model") == model["name"] else None):
                usual = (model.get("defaults") or {}).get("agg_time_dimension")
                return dict(
                    found, model=model["name"].lower(), agg_time_dimension=found.get("agg_time_dimension") or usual
                )
        return {}

    def items(self, name: str) -> list[Item]:
        """The nearest first."""
        with _compiling:
            if name not in self._items:
                try:
                    found = sorted(self._group_by_items(name), key=lambda one: _UNITS.index(one.grain or "day"))
                except Exception as error:
                    raise BadQuery(_cause(error)) from error
                finest = {one.name: one for one in reversed(found)}.values()
                self._items[name] = sorted(finest, key=lambda one: (len(one.through), len(one.links), one.name))
        return self._items[name]

    def sql(self, name: str, group_by: Sequence[str], where: Sequence[str]) -> str:
        """`where` is Jinja, so it must hold nothing but names from the manifest and words of code's own."""
        from metricflow.engine.metricflow_engine import MetricFlowQueryRequest

        request = MetricFlowQueryRequest.create(metric_names=[name], group_by_names=group_by, where_constraints=where)
        with _compiling:
            try:
                return str(self._engine.explain(request).sql_statement.without_descriptions.sql)
            except Exception as error:
                raise BadQuery(f"MetricFlow cannot compute {name} in this way: {_cause(error)}") from error

    def _open(self, content: dict[str, Any], dialect: str) -> None:
        from metricflow.engine.metricflow_engine import MetricFlowEngine
        from metricflow_semantic_interfaces.implementations.semantic_manifest import PydanticSemanticManifest
        from metricflow_semantics.model.dbt_manifest_parser import transform_dbt_generated_manifest
        from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

        self._find_broken()
        sound = [each for name, each in self.metrics.items() if name not in self.broken]
        if not sound:
            raise ValueError(next(iter(self.broken.values())))
        with _compiling:
            parsed = PydanticSemanticManifest.parse_obj(content | {"metrics": sound, "saved_queries": []})
            self._lookup = SemanticManifestLookup(transform_dbt_generated_manifest(parsed))
            self._engine = MetricFlowEngine(self._lookup, _client(dialect))

    def _find_broken(self) -> None:
        from metricflow_semantic_interfaces.implementations.metric import PydanticMetric

        measures = {each["name"].lower() for model in self.models.values() for each in model.get("measures") or ()}
        for name, metric in self.metrics.items():
            try:
                used = PydanticMetric.parse_obj(metric).type_params
            except ValueError as error:
                self.broken[name] = _cause(error)
                continue
            for measure in filter(None, (used.measure, *used.input_measures)):
                if measure.name.lower() not in measures:
                    self.broken[name] = f"No semantic model has the measure {measure.name}."
        sound: set[str] = set()
        while ready := {
            name
            for name in self.metrics.keys() - sound - self.broken.keys()
            if all(each["name"].lower() in sound for each in self.inputs(name))
        }:
            sound |= ready
        for name in self.metrics.keys() - sound - self.broken.keys():
            lacking = next(each["name"] for each in self.inputs(name) if each["name"].lower() not in sound)
            self.broken[name] = f"It is made of {lacking}, which is missing or broken."

    def _group_by_items(self, name: str) -> Iterator[Item]:
        from metricflow_semantic_interfaces.references import MetricReference
        from metricflow_semantics.model.linkable_element_property import GroupByItemProperty as Property
        from metricflow_semantics.model.semantics.element_filter import GroupByItemSetFilter

        wanted = GroupByItemSetFilter.create(any_properties_denylist=(Property.METRIC, Property.DATE_PART))
        found = self._lookup.metric_lookup.get_common_group_by_items(
            tuple(self._sliced_as(MetricReference(name))), wanted
        )
        for one in found.annotated_specs:
            if one.time_grain is None or not one.time_grain.is_custom_granularity:
                yield Item(
                    tuple(link.element_name for link in one.spec.entity_links),
                    one.element_name,
                    one.origin_semantic_model_references[0].semantic_model_name,
                    tuple(each.semantic_model_name for each in one.derived_from_semantic_models),
                    Property.ENTITY in one.property_set,
                    one.time_grain.name if one.time_grain else "",
                )

    def _sliced_as(self, reference: Any) -> list[Any]:
        """A conversion has the dimensions of the events that it starts from, and MetricFlow lists none for it."""
        metric = self._lookup.metric_lookup.get_metric(reference)
        if (conversion := metric.type_params.conversion_type_params) and conversion.base_metric:
            return [conversion.base_metric.as_reference]
        inputs = [each.as_reference for each in metric.input_metrics]
        below = [one for each in inputs for one in self._sliced_as(each)]
        return [reference] if below == inputs else below


def _why_unusable(dialect: str) -> str:
    if dialect not in _RENDERERS:
        return f"MetricFlow, which compiles dbt's metrics, writes no SQL for {dialect}. Define them as [metrics.NAME]."
    return "" if find_spec("metricflow") else "dbt's metrics need MetricFlow. Install askrow[metricflow]."


def _client(dialect: str) -> Any:
    """All that MetricFlow asks of a database in order to write SQL for it."""
    from metricflow.protocols.sql_client import SqlEngine
    from metricflow.sql.render.expr_renderer import SqlExpressionRenderResult

    module, prefix, engine = _RENDERERS[dialect]
    plans = getattr(importlib.import_module(f"metricflow.sql.render.{module}"), f"{prefix}SqlPlanRenderer")
    expressions = type(plans().expr_renderer)

    def visit_date_trunc_expr(self: Any, node: Any) -> Any:
        if node.time_granularity.value not in GRAINS:
            return expressions.visit_date_trunc_expr(self, node)
        time = self.render_sql_expr(node.arg)
        sql = f"{START_OF}({time.sql}, '{node.time_granularity.value}')"
        return SqlExpressionRenderResult(sql=sql, bind_parameter_set=time.bind_parameter_set)

    marking = type("Expressions", (expressions,), {"visit_date_trunc_expr": visit_date_trunc_expr})()
    renderer = type("Plans", (plans,), {"EXPR_RENDERER": marking, "expr_renderer": marking})()
    return SimpleNamespace(sql_engine_type=SqlEngine[engine], sql_plan_renderer=renderer)


def _cause(error: Exception) -> str:
    """The first message of MetricFlow's report, without its stack or its suggestions, which may name what is hidden."""
    text = " ".join(str(error).split("Got exception:")[0].split("Traceback (")[0].split())
    message = re.search(r"Message: (.*?) ?(?:Suggestions:|Query Input:|Issue Location:|Error #|$)", text)
    return f"{(message[1] if message else text or type(error).__name__)[:300].rstrip('. ')}."
