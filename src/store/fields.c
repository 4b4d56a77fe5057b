#include "zarrfs/store/fields.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define NAME_START G_CSET_a_2_z G_CSET_A_2_Z "_"

static const struct {
	char letter;
	unsigned digits, least, most;
	unsigned needs; /* a bit for each field of which it needs one */
} rows[] = {
	[ZF_YEAR] = { 'Y', 4, 0, 9999, 1 << ZF_YEAR },
	[ZF_MONTH] = { 'm', 2, 1, 12, 1 << ZF_YEAR },
	[ZF_DAY] = { 'd', 2, 1, 31, 1 << ZF_MONTH },
	[ZF_DAY_OF_YEAR] = { 'j', 3, 1, 366, 1 << ZF_YEAR },
	[ZF_HOUR] = { 'H', 2, 0, 23, 1 << ZF_DAY | 1 << ZF_DAY_OF_YEAR },
	[ZF_MINUTE] = { 'M', 2, 0, 59, 1 << ZF_HOUR },
	[ZF_SECOND] = { 'S', 2, 0, 59, 1 << ZF_MINUTE },
	[ZF_LABEL] = { 0 },
};

static bool is_date(const char *text)
{
	return g_str_has_prefix(text, "{time:");
}

bool zf_is_field(const char *text)
{
	return *text == '{' && strspn(text + 1, NAME_START) > 0 &&
	       text[1 + (is_date(text) ? strcspn(text + 1, "{}")
	                               : strspn(text + 1, NAME_START G_CSET_DIGITS))] == '}';
}

static bool append_format(GString *out, const char *format, unsigned *given, GError **error)
{
	for (const char *at = format; *at; at++) {
		ZfPatternField field = ZF_YEAR;

		if (*at != '%') {
			g_string_append_c(out, *at);
			continue;
		}
		for (at++; field < ZF_LABEL && rows[field].letter != *at;)
			field++;
		if (field == ZF_LABEL)
			return zf_fail(
			        error, USAGE,
			        "{time:FORMAT} knows only %%Y, %%m, %%d, %%j, %%H, %%M and %%S");
		g_string_append_c(out, (char)field);
		*given |= 1U << field;
	}
	return strchr(format, '%') || zf_fail(error, USAGE, "{time:FORMAT} needs at least %%Y");
}

static bool append_label(GString *out, const char *own, const char **names, GError **error)
{
	if (zf_is(own, ZF_LEAD_DIMENSION)) {
		g_string_append_c(out, ZF_LEAD);
		return true;
	}
	if (zf_is(own, "time"))
		return zf_fail(error, USAGE, "{time} needs a format, as in {time:%%Y%%m%%d}");

	size_t n = 0;

	while (n < ZF_MOST_LABELS && names[n] && !zf_is(names[n], own))
		n++;
	if (n == ZF_MOST_LABELS)
		return zf_fail(error, UNSUPPORTED,
		               "a pattern can name only two new dimensions, and {%s} is a third",
		               own);
	names[n] = g_intern_string(own);
	g_string_append_c(out, n ? ZF_INNER_LABEL : ZF_LABEL);
	return true;
}

static bool check_whole(unsigned given, GError **error)
{
	for (ZfPatternField field = ZF_YEAR; field < ZF_LABEL; field++)
		if (given >> field & 1 && !(given & rows[field].needs))
			return zf_fail(
			        error, USAGE,
			        "{time:FORMAT} has %%%c, and lacks the part of a date before it",
			        rows[field].letter);
	return true;
}

char *zf_fields_parse(const char *pattern, const char **names, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	unsigned given = 0;

	names[0] = names[1] = NULL;
	for (const char *at = pattern; *at; at++) {
		if (!zf_is_field(at)) {
			g_string_append_c(out, *at);
			continue;
		}

		g_autofree char *inside = g_strndup(at + 1, strcspn(at + 1, "}"));

		if (!(is_date(at) ? append_format(out, inside + strlen("time:"), &given, error)
		                  : append_label(out, inside, names, error)))
			return NULL;
		at += strlen(inside) + 1;
	}
	return check_whole(given, error) ? g_string_free(g_steal_pointer(&out), false) : NULL;
}

unsigned zf_field_digits(ZfPatternField field)
{
	return rows[field].digits;
}

bool zf_date_set(ZfNamedDate *date, ZfPatternField field, unsigned number, GError **error)
{
	if (field == ZF_LEAD) {
		bool agrees = !date->has_lead || date->lead == number;

		date->has_lead = true;
		date->lead = number;
		return agrees || zf_fail(error, USAGE, "its name has two lead times");
	}
	if (number < rows[field].least || number > rows[field].most)
		return zf_fail(error, USAGE, "its date has %u for %%%c", number,
		               rows[field].letter);
	if (zf_date_has(date, field) && date->values[field] != number)
		return zf_fail(
		        error, USAGE,
		        "its date has both %u and %u for %%%c; write * for the one that is not its start",
		        date->values[field], number, rows[field].letter);
	date->values[field] = number;
	date->given |= 1U << field;
	return true;
}

/* Every month counts as 31 days, so that the dates of any calendar have a place. */
static int64_t count_seconds(ZfNamedDate date, bool is_last)
{
	uint16_t *values = date.values;

	for (ZfPatternField field = ZF_MONTH; field < ZF_LABEL; field++)
		if (!zf_date_has(&date, field))
			values[field] = is_last ? rows[field].most : rows[field].least;
	if (zf_date_has(&date, ZF_DAY_OF_YEAR) && !zf_date_has(&date, ZF_DAY)) {
		GDate day = { 0 };

		g_date_set_dmy(&day, 1, 1, values[ZF_YEAR] % 400 + 400);
		g_date_add_days(&day, MIN(values[ZF_DAY_OF_YEAR],
		                          365 + g_date_is_leap_year(g_date_get_year(&day))) -
		                              1);
		values[ZF_MONTH] = g_date_get_month(&day);
		values[ZF_DAY] = g_date_get_day(&day);
	}

	int64_t days = ((int64_t)values[ZF_YEAR] * 12 + values[ZF_MONTH]) * 31 + values[ZF_DAY];

	return ((days * 24 + values[ZF_HOUR]) * 60 + values[ZF_MINUTE]) * 60 + values[ZF_SECOND];
}

int64_t zf_date_first(const ZfNamedDate *date)
{
	return count_seconds(*date, false);
}

int64_t zf_date_last(const ZfNamedDate *date)
{
	return count_seconds(*date, true);
}
