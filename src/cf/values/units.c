#include "zarrfs/cf/values/units.h"

#include <math.h>
#include <udunits2.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define LONGEST_UNITS 256
#define FAR 0x1p60     /* so that an offset takes no digits from the factor */
#define ROUNDING 1e-12 /* of a factor that is reached in two ways */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ut_unit, ut_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cv_converter, cv_free)

static GMutex lock;
static ut_system *database; /* guarded by the lock, as is all of the library */

/* Customary spellings that the library lacks, or reads otherwise: "mb" would be a millibarn. */
static const struct {
	const char *written, *meant;
} customs[] = {
	{ "mb", "mbar" },       { "PSU", "psu" },       { "dimensionless", "1" },
	{ "unitless", "1" },    { "(0 - 1)", "1" },     { "", "1" },
	{ "deg", "degree" },    { "ppmv", "umol/mol" }, { "ppbv", "nmol/mol" },
	{ "pptv", "pmol/mol" },
};

static char *respell(const char *text)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));

	for (size_t i = 0; i < G_N_ELEMENTS(customs); i++)
		if (zf_is(trimmed, customs[i].written))
			return g_strdup(customs[i].meant);
	return g_steal_pointer(&trimmed);
}

static bool open_database_locked(GError **error)
{
	if (!database) {
		ut_set_error_message_handler(ut_ignore);
		database = ut_read_xml(NULL);
	}
	return database ||
	       zf_fail(error, FAILED,
	               "units cannot be read without the database of UDUNITS-2; install it, or set UDUNITS2_XML_PATH");
}

/* NULL if it is not known. "degrees C" is one name, and not an angle times a coulomb. */
static ut_unit *parse_locked(const char *text)
{
	if (strlen(text) > LONGEST_UNITS || strchr(text, '\n')) /* which the parser would print */
		return NULL;

	g_autofree char *name = g_strdelimit(g_strdup(text), " ", '_');
	ut_unit *named = g_ascii_strncasecmp(text, "deg", strlen("deg")) == 0
	                         ? ut_get_unit_by_name(database, name)
	                         : NULL;

	return named ? named : ut_parse(database, text, UT_UTF8);
}

static bool are_equal_locked(const char *one, const char *other)
{
	g_autoptr(ut_unit) from = parse_locked(one), to = parse_locked(other);
	g_autoptr(cv_converter) converter = from && to ? ut_get_converter(from, to) : NULL;

	return converter && fabs(cv_convert_double(converter, 0)) <= ROUNDING &&
	       fabs(cv_convert_double(converter, 1) - 1) <= ROUNDING;
}

/* The first factor of a ratio such as "kg/kg" or "m3 m-3"; NULL for any other unit. */
static ut_unit *numerator_locked(const char *text)
{
	g_autofree char *factor = g_strndup(text, strcspn(text, " /."));
	g_autoptr(ut_unit) whole = parse_locked(text), first = parse_locked(factor);

	return first && ut_is_dimensionless(whole) && !ut_is_dimensionless(first)
	               ? g_steal_pointer(&first)
	               : NULL;
}

/* The library cancels both "kg/kg" and "mol/mol" to 1, and a gas has other numbers in each. */
static bool are_unlike_ratios_locked(const char *one, const char *other)
{
	g_autoptr(ut_unit) first = numerator_locked(one), second = numerator_locked(other);

	return first && second && !ut_are_convertible(first, second);
}

bool zf_units_compare(const char *one, const char *other, bool *are_same, GError **error)
{
	g_autofree char *first = respell(one), *second = respell(other);

	*are_same = zf_is(first, second);
	if (*are_same)
		return true;

	ZF_LOCK_SCOPE(&lock);

	if (!open_database_locked(error))
		return false;
	*are_same = are_equal_locked(first, second) && !are_unlike_ratios_locked(first, second);
	return true;
}

/* NULL, or why not. The library would also take a reciprocal, or a logarithm. */
static const char *convert_locked(const char *one, const char *other, ZfPacking *change)
{
	g_autoptr(ut_unit) from = parse_locked(one), to = parse_locked(other);
	g_autoptr(cv_converter) converter = from && to ? ut_get_converter(from, to) : NULL;

	if (!from || !to)
		return from ? "UDUNITS-2 does not know the second"
		            : "UDUNITS-2 does not know the first";
	if (!converter || are_unlike_ratios_locked(one, other))
		return "they measure different things";
	change->offset = cv_convert_double(converter, 0);
	change->scale = (cv_convert_double(converter, FAR) - change->offset) / FAR;

	double slip = cv_convert_double(converter, 1) - change->offset - change->scale;

	return fabs(slip) <= ROUNDING * (fabs(change->scale) + fabs(change->offset)) &&
	                       isfinite(change->scale + change->offset)
	               ? NULL
	               : "no factor and offset lead from one to the other";
}

bool zf_units_convert(const char *from, const char *to, ZfPacking *change, GError **error)
{
	g_autofree char *first = respell(from), *second = respell(to);

	*change = (ZfPacking){ .scale = 1 };
	if (zf_is(first, second))
		return true;

	ZF_LOCK_SCOPE(&lock);

	if (!open_database_locked(error))
		return false;

	const char *obstacle = convert_locked(first, second, change);

	return !obstacle ||
	       zf_fail(error, USAGE, "\"%s\" cannot become \"%s\": %s", from, to, obstacle);
}
