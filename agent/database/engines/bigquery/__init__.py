"""BigQuery, through Google's own client."""
