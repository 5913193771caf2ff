"""The functions of each warehouse that only compute from their arguments, beyond those that all engines may call.

Left out on purpose: whatever reads files, stages, the network, the session, or a table or dictionary by its name, and
whatever sleeps, calls a model or runs code that it is given by name.
"""


def _names(*groups: str) -> frozenset[str]:
    return frozenset(name for group in groups for name in group.lower().split())


def _prefixed(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


_SPATIAL = _prefixed("st_", """
addpoint angle area asbinary asewkb asewkt asgeojson ashexewkb ashexwkb astext aswkb aswkt azimuth boundary boundingbox
buffer bufferwithtolerance centroid centroid_agg closestpoint clusterdbscan collect concavehull contains
containsproperly convexhull coorddim coveredby covers crosses difference dimension disjoint distance distance_sphere
distance_spheroid distancesphere distancespheroid dump dumppoints dwithin endpoint envelope envelope_agg equals extent
exteriorring flipcoordinates force2d force3d geogfrom geogfromewkb geogfromewkt geogfromgeohash geogfromgeojson
geogfromtext geogfromwkb geogfromwkt geogpoint geogpointfromgeohash geographyfromewkb geographyfromewkt
geographyfromtext geographyfromwkb geographyfromwkt geohash geometries geometryfromewkb geometryfromewkt
geometryfromtext geometryfromwkb geometryfromwkt geometryn geometrytype geomfrombinary geomfromewkb geomfromewkt
geomfromgeohash geomfromgeojson geomfromtext geomfromwkb geomfromwkt geompoint geompointfromgeohash hausdorffdistance
hausdorffdwithin interiorringn interiorrings interpolate intersection intersection_agg intersects intersectsbox isclosed
iscollection isempty isring issimple isvalid length length2d lengthsphere linefromtext lineinterpolatepoint
linelocatepoint linestring linesubstring m makeenvelope makegeompoint makeline makepoint makepolygon
makepolygonoriented makevalid maxdistance multi multipoint ndims npoints nrings numgeometries numinteriorring
numinteriorrings numpoints overlaps perimeter point pointfromgeohash pointn pointonsurface points polygon relate
removepoint reverse rotate scale setpoint setsrid simplify snaptogrid srid startpoint symdifference touches transform
translate union union_agg unionaggregate within x xmax xmin y ymax ymin z zmax zmin
""")  # fmt: skip
_REGRESSION = "regr_valx regr_valy kurtosis_pop skew variance_samp"

_SNOWFLAKE = _names(_SPATIAL, _REGRESSION, """
approx_percentile_accumulate approx_percentile_combine approx_percentile_estimate approx_top_k_accumulate
approx_top_k_combine approx_top_k_estimate approximate_count_distinct approximate_jaccard_index approximate_similarity
array_union_agg array_unique_agg arrayagg bitand_agg bitor_agg bitxor_agg bit_and_agg bit_or_agg bit_xor_agg boolxor_agg
bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg conditional_change_event
conditional_true_event hash_agg hll hll_accumulate hll_combine hll_estimate hll_export hll_import minhash
minhash_combine object_agg objectagg sys_connect_by_path
bit_not bitnot bitor bitxor bitshiftleft bitshiftright getbit booland boolnot boolor boolxor div0null equal_null
greatest_ignore_nulls least_ignore_nulls haversine normal randstr seq1 seq2 seq4 seq8 uniform zipf
base64_decode_binary base64_decode_string base64_encode collate collation compress decompress_binary decompress_string
hex_decode_binary hex_decode_string hex_encode jarowinkler_similarity md5_binary md5_hex md5_number_lower64
md5_number_upper64 parse_ip parse_url regexp_substr_all rtrimmed_length search search_ip sha1_binary sha1_hex
sha2_binary sha2_hex soundex_p123 split_to_table strtok strtok_split_to_table strtok_to_array try_base64_decode_binary
try_base64_decode_string try_hex_decode_binary try_hex_decode_string
previous_day time_from_parts time_slice timeadd timefromparts timestamp_from_parts timestamp_ltz_from_parts
timestamp_ntz_from_parts timestamp_tz_from_parts timestampfromparts timestampltzfromparts timestampntzfromparts
timestamptzfromparts weekiso yearofweek yearofweekiso
to_array to_binary to_boolean to_decfloat to_decimal to_double to_geography to_geometry to_numeric to_object to_time
to_timestamp_ltz to_timestamp_ntz to_uuid to_variant to_xml try_to_binary try_to_boolean try_to_decfloat try_to_decimal
try_to_double try_to_geography try_to_geometry try_to_numeric try_to_time try_to_timestamp try_to_timestamp_ltz
try_to_timestamp_ntz try_to_timestamp_tz try_to_uuid
array_compact array_construct_compact array_except array_flatten array_generate_range array_insert array_intersection
array_max array_min array_remove_at array_repeat arrays_overlap arrays_to_object arrays_zip check_json check_xml filter
generator get get_ignore_case map_cat map_contains_key map_delete map_insert map_pick map_size
object_construct_keep_null object_delete object_insert object_keys object_pick parse_xml reduce strip_null_value
transform xmlget vector_cosine_similarity vector_inner_product vector_l1_distance vector_l2_distance
""", _prefixed("as_", """
array binary boolean char date decimal double integer number object real time timestamp_ltz timestamp_ntz timestamp_tz
varchar
"""), _prefixed("is_", """
array binary boolean char date date_value decimal double integer null_value object real time timestamp_ltz
timestamp_ntz timestamp_tz varchar
"""), _prefixed("h3_", """
cell_to_boundary cell_to_children cell_to_children_string cell_to_parent cell_to_point compact_cells coverage
coverage_strings get_resolution grid_disk grid_distance grid_path int_to_string is_pentagon is_valid_cell
latlng_to_cell latlng_to_cell_string point_to_cell point_to_cell_string polygon_to_cells polygon_to_cells_strings
string_to_int uncompact_cells
"""))  # fmt: skip

_BIGQUERY = _names(_SPATIAL, """
approx_top_count approx_top_sum array_concat_agg hll_count.extract hll_count.init hll_count.merge
hll_count.merge_partial
cosine_distance coth csc csch error euclidean_distance ieee_divide iferror is_inf is_nan iserror nulliferror
parse_bignumeric parse_numeric range_bucket safe_add safe_multiply safe_negate safe_subtract sec sech
byte_length code_points_to_bytes code_points_to_string collate edit_distance farm_fingerprint from_base32 from_hex
normalize_and_casefold safe_convert_bytes_to_string search string to_base32 to_code_points bag_of_words text_analyze
date_bucket date_from_unix_date datetime_bucket format_time generate_range_array generate_timestamp_array parse_time
range_contains range_end range_intersect range_overlaps range_start time_add time_diff time_sub time_trunc
timestamp_bucket unix_date unix_micros unix_millis unix_seconds
array_first array_includes array_includes_all array_includes_any array_last array_max array_min array_sum array_avg
float64 int64 json_array_append json_array_insert json_extract_array json_extract_string_array json_flatten
json_query_array json_value_array lax_bool lax_float64 lax_int64 lax_string s2_cellidfrompoint s2_coveringcellids
ml.bucketize ml.distance ml.lp_norm ml.max_abs_scaler ml.min_max_scaler ml.ngrams ml.quantile_bucketize
ml.robust_scaler ml.standard_scaler
""", _prefixed("net.", """
host ip_from_string ip_net_mask ip_to_string ip_trunc ipv4_from_int64 ipv4_to_int64 public_suffix reg_domain
safe_ip_from_string
"""), _prefixed("kll_quantiles.", """
extract_float64 extract_int64 extract_point_float64 extract_point_int64 init_float64 init_int64 merge_float64
merge_int64 merge_partial merge_point_float64 merge_point_int64
"""))  # fmt: skip

_HIGHER_ORDER = """
filter map_filter map_zip_with reduce transform transform_keys transform_values zip_with array_except array_max
array_min array_union arrays_overlap map_concat shuffle slice
"""

_SPARK = _names(_SPATIAL, _HIGHER_ORDER, """
any some exists bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg
count_min_sketch
histogram_numeric hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg try_avg try_sum
bit_get bit_reverse bround csc e equal_null expm1 getbit hypot isnotnull log1p negative pmod positive randn rint sec
shiftleft shiftright shiftrightunsigned signum try_add try_divide try_mod try_multiply try_subtract uniform
bigint boolean double int smallint string tinyint to_binary try_to_binary
base64 collate format_number format_string is_valid_utf8 luhn_check make_valid_utf8 mask parse_url randstr sentences
str_to_map try_parse_url try_url_decode unbase64 xxhash64
date_from_unix_date from_utc_timestamp make_dt_interval make_timestamp_ltz make_timestamp_ntz make_ym_interval
session_window to_timestamp_ltz to_timestamp_ntz to_unix_timestamp to_utc_timestamp try_make_interval try_make_timestamp
try_to_timestamp unix_date unix_micros unix_millis unix_seconds window window_time current_timezone
aggregate array_compact array_insert array_repeat arrays_zip explode_outer forall get inline inline_outer
map_contains_key map_from_arrays named_struct posexplode posexplode_outer sort_array stack try_element_at
from_csv from_xml is_variant_null json_tuple schema_of_csv schema_of_json schema_of_json_agg schema_of_variant
schema_of_variant_agg to_csv to_variant_object to_xml try_variant_get variant_explode variant_explode_outer variant_get
xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string
""", _prefixed("h3_", """
boundaryasgeojson boundaryaswkb boundaryaswkt centerasgeojson centeraswkb centeraswkt compact coverash3 distance
h3tostring hexring ischildof isvalid kring longlatash3 longlatash3string pointash3 pointash3string polyfillash3
resolution stringtoh3 tochildren toparent uncompact
"""))  # fmt: skip

_REDSHIFT = _names(_SPATIAL, """
hll hll_cardinality hll_combine hll_combine_sketches hll_create_sketch dexp dlog1 dlog10 getbit bpcharcmp checksum
collate farmfingerprint64 fnv_hash from_hex from_varbyte func_sha1 murmur3_32_hash octetindex strtol text_to_int_alt
text_to_numeric_alt textlen to_varbyte date_cmp date_cmp_timestamp date_cmp_timestamptz date_part_year interval_cmp
timeofday timestamp_cmp timestamp_cmp_date timestamp_cmp_timestamptz timestamptz_cmp timestamptz_cmp_date
timestamptz_cmp_timestamp array_flatten can_json_parse decimal_precision decimal_scale get_array_length
get_number_attributes is_array is_bigint is_boolean is_char is_decimal is_float is_integer is_object is_scalar
is_smallint is_valid_json is_valid_json_array is_varchar json_extract_array_element_text json_serialize
json_serialize_to_varbyte json_size lower_attribute_names object object_transform split_to_array subarray
upper_attribute_names geometrytype h3_fromlonglat h3_frompoint h3_polyfill
""")  # fmt: skip

_TRINO = _names(_SPATIAL, _HIGHER_ORDER, """
approx_most_frequent approx_set bitwise_and_agg bitwise_or_agg bitwise_xor_agg checksum empty_approx_set geometric_mean
map_agg map_union merge multimap_agg numeric_histogram qdigest_agg reduce_agg tdigest_agg value_at_quantile
values_at_quantiles quantile_at_value
beta_cdf bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_right_shift_arithmetic
bitwise_xor cosine_distance cosine_similarity dot_product e euclidean_distance from_base infinity inverse_beta_cdf
inverse_normal_cdf is_finite is_infinite is_nan nan normal_cdf t_cdf t_pdf to_base wilson_interval_lower
wilson_interval_upper
codepoint format_number from_base32 from_base64url from_big_endian_32 from_big_endian_64 from_hex from_utf8
hamming_distance levenshtein_distance luhn_check murmur3 parse_data_size regexp_position regexp_split split_to_map
split_to_multimap to_base32 to_base64url to_big_endian_32 to_big_endian_64 to_utf8 word_stem xxhash64
url_extract_fragment url_extract_host url_extract_parameter url_extract_path url_extract_port url_extract_protocol
url_extract_query
current_timezone dow doy from_iso8601_timestamp from_iso8601_timestamp_nanos from_unixtime_nanos human_readable_seconds
parse_duration timezone_hour timezone_minute to_iso8601 week_of_year with_timezone year_of_week yow
all_match any_match array_first array_histogram array_last combinations contains_sequence multimap_from_entries ngrams
none_match zip is_json_scalar json_array_contains json_array_get json_format json_size
from_geojson_geometry great_circle_distance to_geojson_geometry to_geometry to_spherical_geography
""")  # fmt: skip

_SQL_SERVER = _names("""
approx_percentile_cont approx_percentile_disc checksum_agg atn2 binary_checksum checksum get_bit hashbytes left_shift
newid right_shift set_bit base64_decode base64_encode edit_distance edit_distance_similarity jaro_winkler_distance parse
parsename quotename string_escape try_parse unistr date_bucket datediff_big datetime2fromparts datetimefromparts
datetimeoffsetfromparts isdate smalldatetimefromparts switchoffset sysdatetimeoffset timefromparts todatetimeoffset
json_modify json_path_exists openjson
""")  # fmt: skip

_ORACLE = _names("""
approx_count approx_median approx_rank approx_sum bit_and_agg bit_or_agg bit_xor_agg boolean_and_agg boolean_or_agg
checksum collect corr_k corr_s kurtosis_pop kurtosis_samp skewness_pop skewness_samp stats_binomial_test stats_crosstab
stats_f_test stats_ks_test stats_mw_test stats_one_way_anova stats_t_test_indep stats_t_test_indepu stats_t_test_one
stats_t_test_paired stats_wsr_test bin_to_num lnnvl ora_hash round_ties_to_even standard_hash sys_connect_by_path
sys_guid validate_conversion vsize asciistr compose decompose hextoraw instrb lengthb nls_initcap nls_lower nls_upper
nlssort rawtohex substrb unistr to_binary_double to_binary_float to_boolean to_clob to_dsinterval to_multi_byte to_nchar
to_single_byte to_yminterval new_time tz_offset json_equal json_mergepatch json_scalar json_serialize json_textcontains
dbms_lob.getlength dbms_lob.instr dbms_lob.substr utl_match.edit_distance utl_match.edit_distance_similarity
utl_match.jaro_winkler utl_match.jaro_winkler_similarity sdo_geom.sdo_area sdo_geom.sdo_distance sdo_geom.sdo_length
sdo_util.to_geojson sdo_util.to_wktgeometry
""")  # fmt: skip

_DUCKDB = _names(_SPATIAL, """
arbitrary bitstring_agg fmod fdiv gamma greatest_common_divisor kahan_sum kurtosis_pop least_common_multiple lgamma
nextafter reservoir_quantile signbit sumkahan bar base64 editdist3 format_bytes from_hex left_grapheme length_grapheme
mismatches nfc_normalize parse_dirname parse_filename parse_path regexp_split right_grapheme substring_grapheme to_base
days_in_month era isfinite julian make_timestamp_ms make_timestamp_ns nanosecond timezone_hour timezone_minute
to_millennia apply array_apply array_cosine_distance array_cosine_similarity array_distance array_dot_product
array_grade_up array_indexof array_inner_product array_pop_back array_pop_front array_push_back array_push_front
array_reduce array_resize array_reverse_sort array_select array_value array_where array_zip filter list_apply
list_bool_and list_bool_or list_cosine_distance list_cosine_similarity list_distance list_dot_product list_element
list_grade_up list_indexof list_inner_product list_mode list_pack list_product list_resize list_select list_stddev_pop
list_stddev_samp list_string_agg list_var_pop list_var_samp list_where reduce map_concat map_contains_entry
map_contains_value map_extract_value struct_concat struct_contains struct_insert struct_update struct_values
union_extract union_tag union_value enum_code enum_first enum_last enum_range equi_width_bins from_json_strict
json_group_structure json_transform_strict variant_extract variant_typeof
""")  # fmt: skip

CLICKHOUSE_AGGREGATES = _names("""
any anyHeavy anyLast argMax argMin avg avgWeighted boundingRatio contingency corr corrStable count countDistinct
covarPop covarSamp cramersV deltaSum deltaSumTimestamp entropy exponentialMovingAverage exponentialTimeDecayedAvg
first_value groupArray groupArrayInsertAt groupArrayIntersect groupArrayLast groupArrayMovingAvg groupArrayMovingSum
groupArraySample groupArraySorted groupBitAnd groupBitOr groupBitXor groupBitmap groupBitmapAnd groupBitmapOr
groupConcat groupUniqArray histogram intervalLengthSum kolmogorovSmirnovTest kurtPop kurtSamp last_value
mannWhitneyUTest max maxIntersections meanZTest min rankCorr retention sequenceCount sequenceMatch sequenceNextNode
simpleLinearRegression singleValueOrNull skewPop skewSamp sparkbar stddevPop stddevPopStable stddevSamp stddevSampStable
studentTTest sum sumCount sumKahan sumMapFiltered sumWithOverflow theilsU topK topKWeighted uniq uniqCombined
uniqCombined64 uniqExact uniqHLL12 uniqTheta uniqUpTo varPop varPopStable varSamp varSampStable welchTTest windowFunnel
approx_top_k approx_top_sum analysisOfVariance
""", *(f"{name} " + _prefixed(name, """
BFloat16 DD Deterministic Exact ExactExclusive ExactHigh ExactInclusive ExactLow ExactWeighted GK InterpolatedWeighted
TDigest TDigestWeighted Timing TimingWeighted
""") for name in ("quantile", "quantiles", "median")))  # fmt: skip
CLICKHOUSE_COMBINATORS = (
    *("if", "array", "map", "simplestate", "state", "merge", "foreach", "distinct", "ordefault", "ornull"),
    *("resample", "argmin", "argmax"),
)
"""Any run of these after an aggregate's name makes another aggregate, as in `uniqArrayIf`."""

_CLICKHOUSE_TYPES = """
Int8 Int16 Int32 Int64 Int128 Int256 UInt8 UInt16 UInt32 UInt64 UInt128 UInt256 Float32 Float64 Decimal32 Decimal64
Decimal128 Decimal256 Date Date32 DateTime DateTime32 DateTime64 Time Time64 UUID IPv4 IPv6
"""
_CLICKHOUSE_UNITS = "Years Quarters Months Weeks Days Hours Minutes Seconds Milliseconds Microseconds Nanoseconds"
_CLICKHOUSE_LENIENT = f"""{_prefixed("to", _CLICKHOUSE_TYPES)} parseDateTime parseDateTime64 parseDateTimeBestEffort
parseDateTime32BestEffort parseDateTime64BestEffort parseDateTimeBestEffortUS parseDateTime64BestEffortUS
parseDateTimeInJodaSyntax accurateCast intDiv modulo divide IPv4StringToNum IPv6StringToNum parseReadableSize
"""
_CLICKHOUSE = _names(
    *(name + ending for name in _CLICKHOUSE_LENIENT.split() for ending in ("", "OrZero", "OrNull", "OrDefault")),
    _prefixed("add", _CLICKHOUSE_UNITS), _prefixed("subtract", _CLICKHOUSE_UNITS),
    _prefixed("toInterval", _CLICKHOUSE_UNITS.replace("s ", " ").removesuffix("s")), _prefixed("to", """
Bool DayOfMonth DayOfWeek DayOfYear DaysSinceYearZero DecimalString FixedString Hour ISOWeek ISOYear JSONString
LastDayOfMonth LastDayOfWeek LowCardinality Millisecond Minute Monday Month Nullable Quarter RelativeDayNum
RelativeHourNum RelativeMinuteNum RelativeMonthNum RelativeQuarterNum RelativeSecondNum RelativeWeekNum RelativeYearNum
Second String TimeZone TypeName UnixTimestamp UnixTimestamp64Micro UnixTimestamp64Milli UnixTimestamp64Nano
UnixTimestamp64Second UTCTimestamp ValidUTF8 Week YYYYMM YYYYMMDD YYYYMMDDhhmmss Year YearWeek
"""), _prefixed("toStartOf", """
Day FifteenMinutes FiveMinute FiveMinutes Hour ISOYear Interval Microsecond Millisecond Minute Month Quarter Second
TenMinutes Week Year
"""), _prefixed("array", """
AUC All Avg Compact Concat Count CumSum CumSumNonNegative Difference Distinct DotProduct Element ElementOrNull Except
Enumerate EnumerateDense EnumerateUniq Exists Fill Filter First FirstIndex FirstOrNull Flatten Fold Intersect
JaccardIndex Join Last LastIndex LastOrNull Map Max Min PartialReverseSort PartialSort PopBack PopFront Product PushBack
PushFront Reduce Resize Reverse ReverseFill ReverseSort ReverseSplit RotateLeft RotateRight ShiftLeft ShiftRight
Shingles Shuffle Slice Sort Split StringConcat Sum Union Uniq WithConstant Zip
"""), _prefixed("map", """
Add All Apply Concat Contains ContainsKey ContainsKeyLike ContainsValue Exists ExtractKeyLike Filter FromArrays Keys
PopulateSeries ReverseSort Sort Subtract Update Values
"""), _prefixed("JSON", """
AllPaths ArrayLength Extract ExtractArrayRaw ExtractBool ExtractFloat ExtractInt ExtractKeys ExtractKeysAndValues
ExtractKeysAndValuesRaw ExtractRaw ExtractString ExtractUInt Has Length MergePatch Type
"""), *(_prefixed(family, "ExtractBool ExtractFloat ExtractInt ExtractRaw ExtractString ExtractUInt Has")
        for family in ("simpleJSON", "visitParam")), _prefixed("bitmap", """
And AndCardinality Andnot AndnotCardinality Build Cardinality Contains HasAll HasAny Max Min Or OrCardinality ToArray
Xor
"""), _prefixed("multi", """
If MatchAllIndices MatchAny MatchAnyIndex SearchAllPositions SearchAny SearchAnyCaseInsensitive
SearchAnyCaseInsensitiveUTF8 SearchAnyUTF8 SearchFirstIndex SearchFirstPosition FuzzyMatchAny
"""), """
assumeNotNull ifNotFinite isInfinite isNotNull isZeroOrNull isNotDistinctFrom transform finalizeAggregation lagInFrame
leadInFrame nonNegativeDerivative denseRank percentRank equals notEquals less lessOrEquals greater greaterOrEquals plus
minus multiply negate positiveModulo max2 min2 clamp e erf erfc exp2 exp10 hypot lgamma log1p tgamma sigmoid roundAge
roundBankers roundDown roundDuration roundToExp2 widthBucket randCanonical randNormal randUniform rand64 divideDecimal
and or not ilike multiplyDecimal bitCount bitNot bitOr bitShiftLeft bitShiftRight bitTest bitXor
proportionsZTest fromUnixTimestamp fromUnixTimestamp64Micro fromUnixTimestamp64Milli fromUnixTimestamp64Nano
fromUnixTimestamp64Second fromUTCTimestamp formatDateTime formatDateTimeInJodaSyntax makeDate32 makeDateTime
makeDateTime64 now64 timeSlot timeSlots timezoneOf timezoneOffset yesterday YYYYMMDDToDate YYYYMMDDhhmmssToDateTime
changeDay changeMonth changeYear tumble tumbleEnd tumbleStart hop hopEnd hopStart timestampSub UTCTimestamp alphaTokens
bar base64Decode base64Encode tryBase64Decode concatWithSeparator countMatches countSubstrings
countSubstringsCaseInsensitive damerauLevenshteinDistance editDistanceUTF8 empty notEmpty endsWithUTF8 startsWithUTF8
extractAll extractAllGroups extractAllGroupsHorizontal extractAllGroupsVertical extractGroups extractKeyValuePairs
extractTextFromHTML formatReadableDecimalSize formatReadableQuantity formatReadableSize formatReadableTimeDelta hasToken
hasTokenCaseInsensitive hasSubsequence initcapUTF8 isValidJSON isValidUTF8 jaroSimilarity jaroWinklerSimilarity leftPad
leftPadUTF8 leftUTF8 lengthUTF8 levenshteinDistance lowerUTF8 ngramDistance ngramDistanceCaseInsensitive ngramSearch
ngrams normalizeUTF8NFC notILike notLike positionCaseInsensitive positionCaseInsensitiveUTF8 positionUTF8 regexpExtract
regexpQuoteMeta replaceAll replaceOne replaceRegexpAll replaceRegexpOne reverseUTF8 rightPad rightPadUTF8 rightUTF8
splitByChar splitByNonAlpha splitByRegexp splitByString splitByWhitespace substringIndex substringUTF8 tokens
translateUTF8 trimBoth trimLeft trimRight upperUTF8 cityHash64 farmFingerprint64 farmHash64 halfMD5 intHash32 intHash64
murmurHash3_32 murmurHash3_64 sipHash64 sipHash128 xxHash32 xxHash64 xxh3 generateUUIDv4 URLHierarchy URLPathHierarchy
cutFragment cutQueryString cutQueryStringAndFragment cutToFirstSignificantSubdomain cutURLParameter cutWWW
decodeURLComponent domain domainWithoutWWW encodeURLComponent extractURLParameter extractURLParameterNames
extractURLParameters firstSignificantSubdomain fragment netloc path pathFull port protocol queryString topLevelDomain
IPv4CIDRToRange IPv4NumToString IPv6NumToString isIPAddressInRange isIPv4String isIPv6String countEqual has hasAll
hasAny hasSubstr indexOf tuple tupleConcat tupleElement tupleToNameValuePairs dynamicElement dynamicType variantElement
variantType numbers cosineDistance dotProduct L1Distance L2Distance L2Norm geoDistance geoToH3 geohashDecode
geohashEncode greatCircleAngle greatCircleDistance h3GetResolution h3IsValid h3ToGeo h3ToParent h3ToString h3kRing
pointInEllipses pointInPolygon polygonAreaCartesian polygonAreaSpherical readWKTPoint readWKTPolygon stringToH3 wkt
""")  # fmt: skip

OF_DIALECT = {
    "snowflake": _SNOWFLAKE,
    "bigquery": _BIGQUERY,
    "databricks": _SPARK,
    "spark": _SPARK,
    "redshift": _REDSHIFT,
    "clickhouse": _CLICKHOUSE | CLICKHOUSE_AGGREGATES,
    "trino": _TRINO,
    "athena": _TRINO,
    "tsql": _SQL_SERVER,
    "oracle": _ORACLE,
    "duckdb": _DUCKDB,
}
