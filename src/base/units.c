#include "zarrfs/base/units.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

typedef struct {
	const char *spellings[4];
	uint64_t scale;
} Unit;

static const Unit size_units[] = {
	{ { "", "b" }, 1 },
	{ { "k", "kb", "ki", "kib" }, ZF_KIB },
	{ { "m", "mb", "mi", "mib" }, ZF_MIB },
	{ { "g", "gb", "gi", "gib" }, ZF_GIB },
	{ { "t", "tb", "ti", "tib" }, 1024 * ZF_GIB },
	{ { NULL }, 0 },
};

static const Unit time_units[] = {
	{ { "ms" }, G_TIME_SPAN_MILLISECOND },  { { "", "s", "sec" }, G_TIME_SPAN_SECOND },
	{ { "m", "min" }, G_TIME_SPAN_MINUTE }, { { "h" }, G_TIME_SPAN_HOUR },
	{ { "d" }, G_TIME_SPAN_DAY },           { { NULL }, 0 },
};

static uint64_t scale_of(const Unit *unit, const char *name)
{
	for (; unit->scale; unit++)
		for (size_t i = 0; i < G_N_ELEMENTS(unit->spellings) && unit->spellings[i]; i++)
			if (g_ascii_strcasecmp(name, unit->spellings[i]) == 0)
				return unit->scale;
	return 0;
}

static bool parse_quantity(const char *text, const Unit *units, uint64_t *value)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	/* A size that we printed has a no-break space, and may be pasted back. */
	g_autofree char *trimmed = g_strstrip(g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC));
	char *end;
	double number = g_ascii_strtod(trimmed, &end);

	if (end == trimmed || end != trimmed + strspn(trimmed, "0123456789."))
		return false;

	uint64_t scale = scale_of(units, g_strchug(end));

	if (!scale || number * (double)scale >= 0x1p62)
		return false;
	*value = (uint64_t)(number * (double)scale);
	return true;
}

bool zf_parse_size(const char *text, uint64_t *bytes, GError **error)
{
	return parse_quantity(text, size_units, bytes) ||
	       zf_fail_value(error, text, "not a size such as 512M, 16MiB or 2G");
}

bool zf_parse_duration(const char *text, uint64_t *microseconds, GError **error)
{
	return parse_quantity(text, time_units, microseconds) ||
	       zf_fail_value(error, text, "not a duration such as 500ms, 60s or 5m");
}

char *zf_format_size(uint64_t bytes)
{
	return g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
}

char *zf_format_seconds(double seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "ms", 1e-3 }, { "s", 1 }, { "min", 60 }, { "h", 3600 }, { "days", 86400 } };
	size_t i = 0;

	while (i + 1 < G_N_ELEMENTS(units) && seconds >= (i ? 2 : 1) * units[i + 1].seconds)
		i++;
	seconds /= units[i].seconds;
	return g_strdup_printf("%.*f %s", seconds < 10, seconds, units[i].name);
}

bool zf_parse_float(const char *text, double *value, GError **error)
{
	char *end;

	*value = g_ascii_strtod(text, &end);
	return (end != text && !*end && (isnan(*value) || fabs(*value) <= FLT_MAX)) ||
	       zf_fail_value(error, text, "neither nan nor a number that a float can hold");
}

bool zf_parse_yes_or_no(const char *text, bool *is_yes, GError **error)
{
	*is_yes = g_ascii_strcasecmp(text, "yes") == 0;
	return *is_yes || g_ascii_strcasecmp(text, "no") == 0 ||
	       zf_fail_value(error, text, "neither yes nor no");
}

bool zf_parse_either(const char *text, int one, int other, int *value, GError **error)
{
	gint64 number = 0;

	g_ascii_string_to_signed(text, 10, one, other, &number, NULL);
	*value = (int)number;
	return number == one || number == other ||
	       zf_fail_value(error, text, "neither %d nor %d", one, other);
}
