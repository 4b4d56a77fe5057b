#include "zarrfs/cf/time/time_units.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"

#define BLANKS " \t"
#define SHORTEST_MONTH 28

static bool take_numpy_type(const ZfArray *array, ZfTimeUnits *units, ZfEncoding *encoding,
                            GError **error)
{
	*encoding = (ZfEncoding){ array->type, ZF_TYPE(INT, 8), .marks = { 1, { ZF_NOT_A_TIME } } };

	const ZfTimeUnit *unit = zf_rescale_numpy_time(&encoding->time, array->type);

	*units = (ZfTimeUnits){ zf_unit_nanoseconds(unit), array->type.kind == ZF_DATETIME,
		                ZF_GREGORIAN, encoding->time.epoch, unit->name };
	return units->has_dates || !encoding->time.months ||
	       zf_fail(error, UNSUPPORTED, "months and years are not fixed lengths of time");
}

/* Months and years are units only in a calendar where they all have one length. */
static int days_in(const char *text, ZfCalendar calendar)
{
	if (g_str_has_prefix(text, "month"))
		return calendar == ZF_360_DAYS ? 30 : 0;
	if (g_str_has_prefix(text, "common_year"))
		return 365;
	if (g_str_has_prefix(text, "year"))
		return calendar >= ZF_360_DAYS ? (int)calendar : 0;
	return g_str_has_prefix(text, "week") ? 7 : 0;
}

/* UDUNITS has all these words. But for the first, they also occur in "days after sowing". */
const char *zf_epoch_in(const char *text)
{
	static const char *const words[] = { "since", "after", "from", "ref", "@" };
	const char *word = text ? text + strspn(text, BLANKS) : "";

	word += strcspn(word, BLANKS);
	word += strspn(word, BLANKS);
	for (size_t i = 0, length = strcspn(word, BLANKS); i < G_N_ELEMENTS(words); i++) {
		const char *epoch = word + length + strspn(word + length, BLANKS);
		size_t digits = strspn(epoch, G_CSET_DIGITS);

		if (length == strlen(words[i]) && g_ascii_strncasecmp(word, words[i], length) == 0)
			return *epoch && (i == 0 || digits == 8 ||
			                  (digits > 0 && epoch[digits] == '-'))
			               ? epoch
			               : NULL;
	}
	return NULL;
}

static const cJSON *own_or_inherited(const ZfArray *array, const ZfArray *axis, const char *name)
{
	const cJSON *own = zf_array_attribute(array, name);

	return own || !axis ? own : zf_array_attribute(axis, name);
}

/* GFDL's models have a name of their own for the attribute, and some writers a number for 360. */
static const char *calendar_text(const ZfArray *array, const ZfArray *axis)
{
	const cJSON *name = own_or_inherited(array, axis, "calendar");

	name = name ? name : own_or_inherited(array, axis, "calendar_type");
	return !name ? NULL : name->valuestring ? name->valuestring : "?";
}

static bool has_month_lengths(ZfCalendar calendar, const GArray *lengths)
{
	ZfDate date = { .year = 2001, .day = 1 };

	for (date.month = 1; date.month <= 12 && lengths && lengths->len == 12; date.month++) {
		ZfDate next = { .year = date.year, .month = date.month + 1, .day = 1 };

		if ((ZfNumber)(zf_midnight_of(next, calendar) - zf_midnight_of(date, calendar)) !=
		    g_array_index(lengths, ZfNumber, date.month - 1) * ZF_NANOSECONDS_PER_DAY)
			return false;
	}
	return date.month > 12;
}

/* CF lets a store define its own calendar, which no tool reads. It may be one that has a name. */
static bool find_defined_calendar(const ZfArray *array, ZfCalendar *calendar, GError **error)
{
	static const ZfCalendar without_leap_years[] = { ZF_360_DAYS, ZF_365_DAYS, ZF_366_DAYS };
	g_autoptr(GArray) lengths = zf_numbers_meant(zf_array_attribute(array, "month_lengths"));
	ZfNumber leap_year = zf_attribute_or(array, "leap_year", NAN);

	*calendar = ZF_JULIAN;
	if (fmodl(leap_year, 4) == 0 && zf_attribute_or(array, "leap_month", 2) == 2 &&
	    has_month_lengths(*calendar, lengths))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(without_leap_years) && isnan(leap_year); i++) {
		*calendar = without_leap_years[i];
		if (has_month_lengths(*calendar, lengths))
			return true;
	}
	return zf_fail(error, UNSUPPORTED,
	               "its month_lengths define a calendar that no tool knows");
}

bool zf_calendar_of(const ZfArray *array, const ZfArray *axis, ZfCalendar *calendar, GError **error)
{
	const ZfArray *definer = axis && !zf_array_attribute(array, "calendar") ? axis : array;
	const char *name = calendar_text(array, axis);

	if (!zf_array_attribute(definer, "month_lengths"))
		return zf_parse_calendar(name, calendar, error);
	if (!name || !zf_parse_calendar(name, calendar, NULL))
		return find_defined_calendar(definer, calendar, error);

	g_autoptr(GArray) lengths = zf_numbers_meant(zf_array_attribute(definer, "month_lengths"));

	return has_month_lengths(*calendar, lengths) ||
	       zf_fail(error, UNSUPPORTED, "its month_lengths are not those of the calendar \"%s\"",
	               name);
}

/* GFDL's bounds are in plain "days", and count from the date of their axis. */
static const char *epoch_of(const char *text, const ZfArray *axis)
{
	const char *own = zf_epoch_in(text);

	return own || !axis || !zf_time_unit_named(text)
	               ? own
	               : zf_epoch_in(zf_array_text(axis, "units"));
}

/* All but a unit that only a calendar gives a length. `word` gets the unit as it is written. */
static bool read_units(const ZfArray *array, const ZfArray *axis, ZfTimeUnits *units, char **word,
                       GError **error)
{
	const char *text = cJSON_GetStringValue(own_or_inherited(array, axis, "units"));
	const char *epoch = epoch_of(text, axis);
	g_autofree char *name = ZF_FIRST_OF(calendar_text(array, axis), "standard");

	*word = g_strchug(g_ascii_strdown(text ? text : "", -1));
	if (epoch)
		(*word)[strcspn(*word, BLANKS)] = '\0';

	const ZfTimeUnit *unit = zf_time_unit_named(*word);

	*units = (ZfTimeUnits){ .unit = unit ? zf_unit_nanoseconds(unit) : 0,
		                .has_dates = epoch != NULL,
		                .name = unit ? unit->name : NULL,
		                .has_leap_seconds = epoch && g_ascii_strcasecmp(name, "utc") == 0 };
	if (!epoch)
		return true;
	if (!zf_calendar_of(array, axis, &units->calendar, error))
		return false;
	if (zf_parse_epoch(epoch, units->calendar, &units->epoch, error))
		return true;
	g_prefix_error(error, "the coordinate's units cannot be read, so select by index: ");
	return false;
}

bool zf_time_units_of(const ZfArray *array, const ZfArray *axis, ZfTimeUnits *units,
                      ZfEncoding *encoding, GError **error)
{
	g_autofree char *word = NULL;
	ZfEncoding unused;

	encoding = encoding ? encoding : &unused;
	if (zf_type_is_time(array->type))
		return take_numpy_type(array, units, encoding, error);
	*encoding = zf_encoding_unchanged(array->type);
	if (!read_units(array, axis, units, &word, error))
		return false;
	if (units->has_dates && units->unit == 0)
		units->unit = (long double)days_in(word, units->calendar) * ZF_NANOSECONDS_PER_DAY;
	return !units->has_dates || units->unit > 0 ||
	       zf_fail(error, UNSUPPORTED, "\"%s\" is no fixed length of time in this calendar",
	               cJSON_GetStringValue(own_or_inherited(array, axis, "units")));
}

bool zf_time_units_in_months(const ZfArray *array, const ZfArray *axis, ZfTimeUnits *units,
                             ZfRescaling *rescaling)
{
	g_autofree char *word = NULL;

	if (!read_units(array, axis, units, &word, NULL) || !units->has_dates ||
	    zf_date_of(units->epoch, units->calendar).day > SHORTEST_MONTH)
		return false;
	units->unit = ZF_NANOSECONDS_PER_DAY;
	*rescaling = (ZfRescaling){ .months = g_str_has_prefix(word, "month")  ? 1
		                              : g_str_has_prefix(word, "year") ? 12
		                                                               : 0,
		                    .calendar = units->calendar,
		                    .epoch = units->epoch };
	return rescaling->months > 0;
}
