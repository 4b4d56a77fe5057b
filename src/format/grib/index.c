#include "zarrfs/format/grib/index.h"

#include "zarrfs/base/json.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/calendar.h"
#include "zarrfs/zarr/codecs/grib.h"

#define MOST_PADDING 1024 /* before a message */
#define MOST_COUNT 99999999

/* As in "21 hour fcst" and "18-21 hour acc fcst". */
#define PERIOD "^(?:(\\d{1,8})-)?(\\d{1,8}) (min|hour|day) (\\w* ?)fcst$"

typedef struct {
	GRegex *period;
	GArray *lines;
	uint64_t messages;
} Parser;

static bool to_count(const char *text, uint64_t most, uint64_t *count)
{
	return text && g_ascii_string_to_unsigned(text, 10, 0, most, count, NULL);
}

/* Digits from the year to the hour, the minute or the second. */
static bool parse_run(const char *digits, int64_t *run)
{
	g_autofree char *text = strlen(digits) >= 10 && zf_consists_of(digits, G_CSET_DIGITS)
	                                ? g_strdup_printf("%.4s-%.2s-%.2sT%s", digits, digits + 4,
	                                                  digits + 6, digits + 8)
	                                : NULL;
	ZfPeriod period;

	if (!text || !zf_parse_date(text, ZF_GREGORIAN, &period, NULL))
		return false;
	*run = (int64_t)((period.first - zf_midnight_of((ZfDate){ 1970, 1, 1 }, ZF_GREGORIAN)) /
	                 ZF_NANOSECONDS_PER_SECOND);
	return true;
}

/* Returns what is left for the signature: the statistic, or all if it is not understood. */
static char *parse_period(const Parser *parser, const char *text, ZfIndexLine *line)
{
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(parser->period, zf_is(text, "anl") ? "0 hour fcst" : text, 0, &match))
		return g_strdup(text);

	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	int64_t unit = *parts[3] == 'm' ? 60 : *parts[3] == 'h' ? 3600 : 86400;

	line->lead = unit * g_ascii_strtoll(parts[2], NULL, 10);
	line->start = *parts[1] ? unit * g_ascii_strtoll(parts[1], NULL, 10) : line->lead;
	return g_strdup(parts[4]);
}

/* As in "112.2:4149563:d=2023110400:VGRD:10 m above ground:21 hour fcst:ENS=+3". */
static bool parse_noaa(Parser *parser, const char *text, ZfIndexLine *line)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 7);
	g_auto(GStrv) numbers = g_strsplit(parts[0], ".", 2);
	uint64_t message, number = 1, member;

	if (g_strv_length(parts) < 6 || !to_count(numbers[0], MOST_COUNT, &message) ||
	    (numbers[1] && !to_count(numbers[1], ZF_GRIB_MOST_FIELDS, &number)) || number == 0 ||
	    !to_count(parts[1], INT64_MAX, &line->offset) || !g_str_has_prefix(parts[2], "d=") ||
	    !parse_run(parts[2] + 2, &line->run) || message != parser->messages + (number == 1))
		return false;

	g_autofree char *statistic = parse_period(parser, parts[5], line);
	const char *rest = parts[6] ?: "";

	if (g_str_has_prefix(rest, "ENS=+") &&
	    to_count(rest + strlen("ENS=+"), MOST_COUNT, &member)) {
		line->member = (int64_t)member;
		rest = "ENS=+";
	}
	parser->messages = message;
	line->number = number - 1;
	line->signature = g_strjoin(":", parts[3], parts[4], statistic, rest, NULL);
	return true;
}

/* A step such as "24" does not tell when the period of a statistic began. */
static void parse_step(cJSON *json, ZfIndexLine *line)
{
	g_auto(GStrv) ends = g_strsplit(zf_json_get_string(json, "step") ?: "", "-", 2);
	uint64_t first, last;

	if (!to_count(ends[0], MOST_COUNT, &first) ||
	    !to_count(ends[1] ?: ends[0], MOST_COUNT, &last))
		return;
	line->lead = (int64_t)last * 3600;
	line->start = ends[1] ? (int64_t)first * 3600 : ZF_UNTOLD;
	zf_json_set(json, "step", NULL);
}

static bool parse_ecmwf(const char *text, ZfIndexLine *line)
{
	static const char *const taken[] = { "_offset", "_length", "date", "time" };
	g_autoptr(cJSON) json = zf_json_parse(text, strlen(text), NULL);
	g_autofree char *run = g_strconcat(zf_json_get_string(json, "date") ?: "",
	                                   zf_json_get_string(json, "time"), NULL);
	uint64_t member;

	line->length = zf_json_get_count(json, "_length");
	if (!zf_json_to_uint(zf_json_get(json, "_offset"), &line->offset) || line->length == 0 ||
	    (line->offset | line->length) > INT64_MAX || !parse_run(run, &line->run))
		return false;
	parse_step(json, line);
	if (to_count(zf_json_get_string(json, "number"), MOST_COUNT, &member)) {
		line->member = (int64_t)member;
		zf_json_set(json, "number", NULL);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
		zf_json_set(json, taken[i], NULL);
	line->signature = zf_json_print(json);
	return true;
}

static ZfIndexLine *line_at(const GArray *lines, size_t n)
{
	return &g_array_index(lines, ZfIndexLine, n);
}

static int compare_places(const void *a, const void *b)
{
	const ZfIndexLine *one = a, *other = b;

	return ZF_ORDER(one->offset, other->offset) ?: ZF_ORDER(one->number, other->number);
}

static bool follows(const ZfIndexLine *before, const ZfIndexLine *line)
{
	if (line->number > 0)
		return line->offset == before->offset && line->number == before->number + 1;
	return line->offset > before->offset &&
	       (!before->length || line->offset - before->offset - before->length <= MOST_PADDING);
}

/* False unless the messages lie one after the other, from the file's start. */
static bool measure(GArray *lines)
{
	g_array_sort(lines, compare_places);
	for (size_t n = lines->len; n-- > 1;) {
		ZfIndexLine *line = line_at(lines, n), *before = line - 1;

		if (!follows(before, line))
			return false;
		if (!before->length)
			before->length =
			        line->number > 0 ? line->length : line->offset - before->offset;
	}
	return lines->len > 0 && line_at(lines, 0)->offset <= MOST_PADDING &&
	       line_at(lines, 0)->number == 0;
}

/* Lines that say just the same may still be of different fields. */
static void tell_twins_apart(const GArray *lines)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (ZfIndexLine *line = line_at(lines, 0); line < line_at(lines, lines->len); line++) {
		char *key = g_strdup_printf("%s %ld %ld %ld %ld", line->signature, line->run,
		                            line->lead, line->start, line->member);
		size_t earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
		g_autofree char *plain = earlier ? line->signature : NULL;

		g_hash_table_insert(counts, key, GSIZE_TO_POINTER(earlier + 1));
		if (plain)
			line->signature = g_strdup_printf("%s\n%zu", plain, earlier);
	}
}

static void clear_line(void *line)
{
	g_free(((ZfIndexLine *)line)->signature);
}

GArray *zf_grib_index_parse(const char *text, size_t size, GError **error)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(ZfIndexLine));
	g_autoptr(GRegex) period = g_regex_new(PERIOD, G_REGEX_RAW, 0, NULL);
	Parser parser = { period, lines };

	g_array_set_clear_func(lines, clear_line);
	for (const char *at = text, *end; at < text + size; at = end + 1) {
		end = memchr(at, '\n', text + size - at) ?: text + size;

		g_autofree char *written = g_strstrip(g_strndup(at, end - at));
		ZfIndexLine line = { .lead = ZF_UNTOLD, .start = ZF_UNTOLD, .member = ZF_UNTOLD };

		if (!*written)
			continue;
		if (!(*written == '{' ? parse_ecmwf(written, &line)
		                      : parse_noaa(&parser, written, &line)))
			return zf_fail_null(error, INVALID,
			                    "its line for field %u is not understood",
			                    lines->len + 1);
		g_array_append_val(lines, line);
	}
	if (!measure(lines))
		return zf_fail_null(error, INVALID, "its messages do not lie one after the other");
	tell_twins_apart(lines);
	return g_steal_pointer(&lines);
}
