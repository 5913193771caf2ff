"""The functions that a query may call: those that only compute from their arguments, on any engine."""

from functools import cache

from agent.database.guard.warehouse_functions import CLICKHOUSE_AGGREGATES, CLICKHOUSE_COMBINATORS, OF_DIALECT

_AGGREGATES = """
any_value approx_count_distinct approx_distinct approx_percentile approx_quantile approx_quantiles approx_top_k
arbitrary arg_max arg_min argmax argmin array_agg avg bit_and bit_or bit_xor bool_and bool_or booland_agg boolor_agg
collect_list collect_set corr count count_big count_if countif covar_pop covar_samp entropy every first geomean
group_concat grouping grouping_id histogram kurtosis last list listagg logical_and logical_or mad max max_by mean
median min min_by mode percentile percentile_approx percentile_cont percentile_disc product quantile quantile_cont
quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy skewness
stats_mode std stddev stddev_pop stddev_samp stdev stdevp string_agg sum total var var_pop var_samp variance
variance_pop varp cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
ratio_to_report row_number arg_max_null arg_min_null favg fsum sem wavg weighted_avg
"""
_CHOICES = """
cast choose coalesce convert decode elt field greatest if iff ifnull iif isnull least nanvl nullif nullifzero
num_nonnulls num_nulls nvl nvl2 pg_typeof safe_cast try try_cast try_convert typeof zeroifnull
"""
_NUMBERS = """
abs acos acosh asin asinh atan atan2 atanh bin bit_count bitand cbrt ceil ceiling conv cos cosh cot degrees div div0
even exp factorial floor gcd isfinite isinf isnan isnumeric lcm ln log log10 log2 mod oct pi pow power radians rand
random remainder round safe_divide scale sign sin sinh sqrt square tan tanh to_number trim_scale trunc truncate
try_to_number width_bucket min_scale round_even xor
"""
_TEXT = """
ascii bin_to_uuid bit_length btrim char char_length character_length charindex chr concat concat_ws contains
contains_substr crc32 datalength difference editdistance encode ends_with endswith find_in_set format from_base64 glob
hash hex initcap insert instr jaro_winkler_similarity lcase left len length levenshtein like locate lower lpad ltrim
md5 mid normalize octet_length ord overlay patindex position prefix printf quote regexp_contains regexp_count
regexp_extract regexp_extract_all regexp_full_match regexp_instr regexp_like regexp_match regexp_matches
regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr repeat replace replicate reverse right rpad
rtrim sha1 sha2 sha256 similarity soundex space split split_part starts_with startswith str str_split strcmp
string_split string_to_array string_to_table strip_accents strlen strpos stuff substr substring substring_index suffix
to_base64 to_char to_hex to_varchar translate trim ucase unaccent unhex unicode upper uuid_to_bin word_similarity
match against phraseto_tsquery plainto_tsquery to_tsquery to_tsvector ts_rank ts_rank_cd websearch_to_tsquery
convert_from convert_to damerau_levenshtein hamming jaccard jaro_similarity quote_ident quote_literal quote_nullable
regexp_escape setweight sha sha512 str_split_regex string_split_regex to_ascii ts_headline url_decode url_encode
gen_random_uuid generate_uuid uuid uuid_string
"""
_DATES = """
add_months adddate addtime age at_timezone century clock_timestamp convert_timezone convert_tz curdate current_date
current_datetime current_time current_timestamp curtime date date_add date_bin date_diff date_format date_from_parts
date_parse date_part date_sub date_trunc dateadd datediff datefromparts datename datepart daterange datesub datetime
datetime_add datetime_diff datetime_sub datetime_trunc datetrunc day day_of_month day_of_week day_of_year dayname
dayofmonth dayofweek dayofweekiso dayofyear decade eomonth epoch epoch_ms extract format_date format_datetime
format_timestamp from_days from_iso8601_date from_tz from_unixtime getdate getutcdate hour isodow isoyear julianday
justify_days justify_hours justify_interval last_day last_day_of_month localtime localtimestamp make_date
make_interval make_time make_timestamp make_timestamptz makedate maketime microsecond millisecond minute month
monthname months_between next_day now numtodsinterval numtoyminterval parse_date parse_datetime parse_timestamp
period_add period_diff quarter sec_to_time second statement_timestamp str_to_date strftime strptime subdate subtime
sys_extract_utc sysdate sysdatetime systimestamp sysutcdatetime time time_bucket time_format time_to_sec timediff
timestamp timestamp_add timestamp_diff timestamp_micros timestamp_millis timestamp_seconds timestamp_sub
timestamp_trunc timestampadd timestampdiff timezone to_date to_days to_hours to_minutes to_months to_seconds
to_timestamp to_timestamp_tz to_unixtime to_years today transaction_timestamp try_strptime try_to_date tsrange
tstzrange unix_timestamp unixepoch utc_date utc_time utc_timestamp week weekday weekofyear year yearweek
epoch_ns epoch_us to_centuries to_decades to_microseconds to_milliseconds to_quarters to_weeks
"""
_JSON = """
array_to_json from_json get_json_object get_path isjson json json_agg json_array json_array_elements
json_array_elements_text json_array_length json_arrayagg json_build_array json_build_object json_contains
json_contains_path json_depth json_each json_each_text json_exists json_extract json_extract_path
json_extract_path_text json_extract_scalar json_extract_string json_group_array json_group_object json_insert
json_keys json_length json_merge_patch json_object json_object_agg json_object_keys json_objectagg json_overlaps
json_parse json_patch json_pretty json_query json_quote json_remove json_replace json_search json_set json_strip_nulls
json_table json_to_record json_to_recordset json_tree json_type json_typeof json_unquote json_valid json_value
jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object
jsonb_each jsonb_each_text jsonb_exists jsonb_extract_path jsonb_extract_path_text jsonb_object_agg jsonb_object_keys
jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_pretty
jsonb_set jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof object_construct parse_json row_to_json
to_json to_json_string to_jsonb try_parse_json json_structure json_transform jsonb_contains jsonb_exists_all
jsonb_exists_any jsonb_insert jsonb_object
"""
_COLLECTIONS = """
array array_append array_cat array_concat array_construct array_contains array_distinct array_join array_length
array_lower array_position array_positions array_prepend array_remove array_size array_slice array_sort
array_to_string array_upper cardinality element_at explode flatten generate_array generate_date_array generate_series
generate_subscripts int4range int8range isempty list_aggregate list_append list_avg list_concat list_contains
list_distinct list_extract list_filter list_has_all list_has_any list_max list_min list_position list_reverse_sort
list_slice list_sort list_sum list_transform list_value map map_keys map_values numrange ordinal range safe_offset
safe_ordinal sequence size struct struct_extract struct_pack unnest array_dims array_extract array_fill array_filter
array_has array_has_all array_has_any array_intersect array_ndims array_replace array_reverse array_transform
array_unique list_any_value list_cat list_count list_first list_has list_intersect list_last list_median list_prepend
list_reduce list_reverse list_unique list_zip map_contains map_entries map_extract map_from_entries struct_keys
trim_array
"""
_ADDRESSES = "abbrev broadcast family host inet6_aton inet6_ntoa inet_aton inet_ntoa masklen netmask network"
_CASTS = "bool float4 float8 int2 int4 int8 text"
_IN_DEFINITIONS = "count_star ilike_escape like_escape not_like_escape rollup_group_item row similar_to_escape"
"""Servers write these for plain syntax when they give a view's definition back."""
_GROUPS = (_AGGREGATES, _CHOICES, _NUMBERS, _TEXT, _DATES, _JSON, _COLLECTIONS, _ADDRESSES, _CASTS, _IN_DEFINITIONS)
FUNCTIONS = frozenset(name for group in _GROUPS for name in group.split())

_KEYWORDS = """
all and any apply as asymmetric between both by case columns cube distinct else escape except exclude exists fetch
filter for from group having ilike in intersect interval is join keep lateral leading limit materialized minus next
not of offset on or over overlaps qualify regexp rlike rollup row rows select sets some symmetric then to top trailing
union using values when where xor zone bernoulli binary bit character datetime2 decimal float nchar number numeric
nvarchar repeatable reservoir system timestamptz varbinary varchar varchar2 varying
"""
BEFORE_BRACKETS = frozenset(_KEYWORDS.split())
"""Keywords and types that stand before a bracket without being a call."""

_WAREHOUSE_KEYWORDS = """
block include match_condition name null nulls pivot prewhere prior rename sample seed table tablesample unpivot value
with
"""
BEFORE_BRACKETS_IN_WAREHOUSES = BEFORE_BRACKETS | frozenset(_WAREHOUSE_KEYWORDS.split())


@cache
def functions_of(dialect: str) -> frozenset[str]:
    return FUNCTIONS | OF_DIALECT.get(dialect, frozenset())


def is_known(name: str, dialect: str) -> bool:
    """`name` is in lower case, with whatever qualifies it."""
    name = name.removeprefix("safe." if dialect == "bigquery" else "pg_catalog.")
    return name in functions_of(dialect) or (dialect == "clickhouse" and _is_combined(name))


def _is_combined(name: str) -> bool:
    shorter = (name.removesuffix(ending) for ending in CLICKHOUSE_COMBINATORS if name.endswith(ending))
    return name in CLICKHOUSE_AGGREGATES or any(map(_is_combined, shorter))
