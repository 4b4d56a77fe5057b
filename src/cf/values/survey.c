#include "zarrfs/cf/values/survey.h"

#include <math.h>

#include "zarrfs/array/member.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/values/marks.h"
#include "zarrfs/cf/values/sample.h"

#define MOST_BYTES (256 * ZF_MIB)
#define MOST_CHUNKS 100000

struct ZfSurvey {
	GMutex lock;
	GHashTable *summaries, *samples; /* by stored array; a sample is never replaced */
};

static void free_sample(void *sample)
{
	if (sample)
		g_array_unref(sample);
}

ZfSurvey *zf_survey_new(void)
{
	ZfSurvey *survey = g_new(ZfSurvey, 1);

	g_mutex_init(&survey->lock);
	survey->summaries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	survey->samples = g_hash_table_new_full(NULL, NULL, NULL, free_sample);
	return survey;
}

void zf_survey_free(ZfSurvey *survey)
{
	g_hash_table_destroy(survey->summaries);
	g_hash_table_destroy(survey->samples);
	g_mutex_clear(&survey->lock);
	g_free(survey);
}

static ZfSummary summarise(const ZfArray *array, const char *elements)
{
	ZfSummary values = { .are_whole = true, .are_halves = true, .least = NAN, .most = NAN };
	ZfType type = zf_value_type(array);
	ZfMarks marks;

	zf_find_marks(array, &(ZfRole){ .is_coordinate = true }, ZF_FILL_BY_EVIDENCE, &marks);
	for (uint64_t i = 0, count = zf_array_size(array); i < count; i++) {
		ZfNumber number = zf_number_load(type, elements + i * type.size);

		if (zf_is_gap(&marks, NULL, number))
			continue;
		values.least = fminl(values.least, number);
		values.most = fmaxl(values.most, number);
		values.are_whole &= number == floorl(number) && fabsl(number) < 0x1p100L;
		values.are_halves &= 2 * number == floorl(2 * number);
		if (values.are_whole)
			values.divisor = zf_common_divisor((ZfInstant)number, values.divisor);
	}
	return values;
}

/* A fault in the store's contents is alike on every node, and leaves the question open. */
static bool may_pass(GError **cause, GError **error)
{
	if (!*cause || zf_error_is(*cause, INVALID) || zf_error_is(*cause, UNSUPPORTED))
		return false;
	g_propagate_error(error, g_steal_pointer(cause));
	return true;
}

static bool read_summary(ZfSurvey *survey, const ZfArray *array, const ZfValues *values,
                         GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *elements =
	        zf_array_size(array) > 0 ? zf_load_unchanged(values, array, &cause) : NULL;

	if (may_pass(&cause, error))
		return false;

	ZfSummary found =
	        cause ? (ZfSummary){ .obstacle = "cannot be decoded" } : summarise(array, elements);
	ZF_LOCK_SCOPE(&survey->lock);

	g_hash_table_insert(survey->summaries, (void *)array, g_memdup2(&found, sizeof found));
	return true;
}

static bool read_sample(ZfSurvey *survey, const ZfArray *array, const ZfValues *values,
                        GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(GArray) sample = zf_sample_read(array, values, &cause);
	ZF_LOCK_SCOPE(&survey->lock);

	if (may_pass(&cause, error))
		return false;
	if (!g_hash_table_contains(survey->samples, array))
		g_hash_table_insert(survey->samples, (void *)array, g_steal_pointer(&sample));
	return true;
}

static GPtrArray *unread_among(ZfSurvey *survey, GHashTable *table, const GPtrArray *arrays)
{
	GPtrArray *unread = g_ptr_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	ZF_LOCK_SCOPE(&survey->lock);

	ZF_EACH (ZfArray, array, arrays)
		if (!array->is_derived && !g_hash_table_contains(table, array->stored) &&
		    (table == survey->samples ||
		     zf_array_is_within(array->stored, MOST_BYTES, MOST_CHUNKS)) &&
		    g_hash_table_add(seen, (void *)array->stored))
			g_ptr_array_add(unread, (void *)array->stored);
	return unread;
}

bool zf_survey_read(ZfSurvey *survey, const GPtrArray *summarised, const GPtrArray *sampled,
                    const ZfValues *values, GError **error)
{
	g_autoptr(GPtrArray) wholes = unread_among(survey, survey->summaries, summarised),
	                     samples = unread_among(survey, survey->samples, sampled);

	ZF_EACH (ZfArray, array, wholes)
		values->prefetch(values->context, array);
	ZF_EACH (ZfArray, array, samples)
		zf_sample_prefetch(array, values);
	ZF_EACH (ZfArray, array, wholes)
		if (!read_summary(survey, array, values, error))
			return false;
	ZF_EACH (ZfArray, array, samples)
		if (!read_sample(survey, array, values, error))
			return false;
	return true;
}

ZfSummary zf_survey_get(ZfSurvey *survey, const ZfArray *array)
{
	if (array->is_derived) { /* which does not last as long as the survey */
		g_autofree char *elements = zf_array_compute(array->stored);

		return summarise(array->stored, elements);
	}

	ZF_LOCK_SCOPE(&survey->lock);
	const ZfSummary *values =
	        array->conversion ? NULL : g_hash_table_lookup(survey->summaries, array->stored);

	return values ? *values : (ZfSummary){ .obstacle = "are too many to examine" };
}

const GArray *zf_survey_sample(ZfSurvey *survey, const ZfArray *array)
{
	ZF_LOCK_SCOPE(&survey->lock);

	return array->is_derived || array->conversion
	               ? NULL
	               : g_hash_table_lookup(survey->samples, array->stored);
}
