#include "zarrfs/cf/survey.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/marks.h"

#define MOST_BYTES (256 * ZF_MIB)
#define MOST_CHUNKS 100000

struct ZfSurvey {
	GMutex lock;
	GHashTable *by_array;
};

ZfSurvey *zf_survey_new(void)
{
	ZfSurvey *survey = g_new(ZfSurvey, 1);

	g_mutex_init(&survey->lock);
	survey->by_array = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return survey;
}

void zf_survey_free(ZfSurvey *survey)
{
	g_hash_table_destroy(survey->by_array);
	g_mutex_clear(&survey->lock);
	g_free(survey);
}

static bool is_small_enough(const ZfArray *array)
{
	uint64_t chunks;

	return zf_product(array->grid, array->rank, 1, &chunks) && chunks <= MOST_CHUNKS &&
	       zf_array_size(array) <= MOST_BYTES / array->type.size;
}

static ZfSummary summarise(const ZfArray *array, const char *elements)
{
	ZfSummary values = { .are_whole = true, .least = NAN, .most = NAN };
	ZfType type = zf_value_type(array);
	ZfMarks marks;

	zf_find_marks(array, &(ZfRole){ .is_coordinate = true }, false, &marks);
	for (uint64_t i = 0, count = zf_array_size(array); i < count; i++) {
		ZfNumber number = zf_number_load(type, elements + i * type.size);

		if (isnan(number) || number == ZF_NOT_A_TIME || zf_marks_have(&marks, number))
			continue;
		values.least = fminl(values.least, number);
		values.most = fmaxl(values.most, number);
		values.are_whole &= number == floorl(number) && fabsl(number) < 0x1p100L;
		if (values.are_whole)
			values.divisor = zf_common_divisor((ZfInstant)number, values.divisor);
	}
	return values;
}

static bool is_known(ZfSurvey *survey, const ZfArray *array)
{
	ZF_LOCK_SCOPE(&survey->lock);

	return g_hash_table_contains(survey->by_array, array);
}

static bool read_array(ZfSurvey *survey, const ZfArray *array, const ZfValues *values,
                       GError **error)
{
	g_autoptr(GError) cause = NULL;
	ZfEncoding unchanged = { .from = array->type, .to = array->type };
	g_autofree char *elements =
	        zf_array_size(array) > 0 ? values->load(values->context, array, &unchanged, &cause)
	                                 : NULL;

	if (cause && !zf_error_is(cause, INVALID) && !zf_error_is(cause, UNSUPPORTED)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}

	ZfSummary found =
	        cause ? (ZfSummary){ .obstacle = "cannot be decoded" } : summarise(array, elements);
	ZF_LOCK_SCOPE(&survey->lock);

	g_hash_table_insert(survey->by_array, (void *)array, g_memdup2(&found, sizeof found));
	return true;
}

bool zf_survey_read(ZfSurvey *survey, const GPtrArray *arrays, const ZfValues *values,
                    GError **error)
{
	g_autoptr(GPtrArray) unread = g_ptr_array_new();

	ZF_EACH (ZfArray, array, arrays)
		if (!array->elements && is_small_enough(array->stored) &&
		    !is_known(survey, array->stored))
			g_ptr_array_add(unread, (void *)array->stored);
	ZF_EACH (ZfArray, array, unread)
		values->prefetch(values->context, array);
	ZF_EACH (ZfArray, array, unread)
		if (!read_array(survey, array, values, error))
			return false;
	return true;
}

ZfSummary zf_survey_get(ZfSurvey *survey, const ZfArray *array)
{
	if (array->elements) /* which does not last as long as the survey */
		return summarise(array->stored, array->elements);

	ZF_LOCK_SCOPE(&survey->lock);
	const ZfSummary *values = g_hash_table_lookup(survey->by_array, array->stored);

	return values ? *values : (ZfSummary){ .obstacle = "are too many to examine" };
}
