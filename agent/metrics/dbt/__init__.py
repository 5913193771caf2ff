"""dbt's metrics, which MetricFlow compiles."""
