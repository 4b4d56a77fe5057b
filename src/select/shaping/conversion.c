#include "zarrfs/select/shaping/conversion.h"

#include <math.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

static const float single_gap = NAN;
static const double double_gap = NAN;

static const char *find_encoding_attribute(const ZfArray *part)
{
	const cJSON *attribute;

	cJSON_ArrayForEach (attribute, part->node.attributes)
		if (attribute->string && zf_is_encoding_attribute(attribute->string))
			return attribute->string;
	return NULL;
}

/* As in a join, a float holds what a float or 16 bits held, unless that was packed. */
static bool read_encoding(const ZfArray *part, const ZfRole *role, const ZfSearch *search,
                          ZfEncoding *encoding, GError **error)
{
	ZfType from = part->type.kind == ZF_BOOL ? ZF_TYPE(UINT, 1) : zf_value_type(part);
	bool fits_float =
	        !zf_is_packed(part) && (from.kind == ZF_FLOAT ? from.size == 4 : from.size <= 2);
	ZfInterpretation interpretation;

	if (!zf_type_is_number(from))
		return zf_fail(error, USAGE,
		               "%s holds no plain numbers; choose other variables first",
		               part->name);
	if (!zf_search_interpret(search, part, role, &interpretation, error))
		return false;
	*encoding = (ZfEncoding){ .from = from,
		                  .to = ZF_TYPE(FLOAT, fits_float ? 4 : 8),
		                  .range = interpretation.valid,
		                  .packing = zf_packing_of(part),
		                  .rounds = true,
		                  .unifies_gaps = true,
		                  .fill = NAN };
	return (zf_find_marks(part, role, interpretation.fill, &encoding->marks) &&
	        (from.kind != ZF_FLOAT || from.size < 4 ||
	         zf_marks_add(&encoding->marks, ZF_DEFAULT_FILL))) ||
	       zf_fail(error, UNSUPPORTED, "%s is past the limit of %d marks for gaps", part->name,
	               ZF_MOST_MARKS);
}

static bool plan(const ZfArray *part, const ZfRole *role, ZfPacking change, const ZfSearch *search,
                 ZfEncoding *encoding, GError **error)
{
	ZfPacking *packing = &encoding->packing;

	if (part->conversion && find_encoding_attribute(part))
		return zf_fail(error, USAGE,
		               "%s has been converted already; set its %s before that", part->name,
		               find_encoding_attribute(part));
	if (part->conversion)
		*encoding = *part->conversion;
	else if (!read_encoding(part, role, search, encoding, error))
		return false;
	*packing = (ZfPacking){ .scale = packing->scale * change.scale,
		                .offset = packing->offset * change.scale + change.offset };
	encoding->unpacks = packing->scale != 1 || packing->offset != 0;
	return true;
}

static void forget_encoding(ZfArray *part)
{
	for (const char *name; (name = find_encoding_attribute(part));)
		cJSON_DeleteItemFromObjectCaseSensitive(zf_part_own_attributes(part), name);
	zf_forget_value_extents(part);
}

static void set_conversion(ZfArray *part, const ZfEncoding *encoding)
{
	part->conversion = encoding;
	part->type = encoding->to;
	part->fill = encoding->to.size == sizeof(float) ? (void *)&single_gap : (void *)&double_gap;
	part->states_fill = true;
	forget_encoding(part);
}

static bool convert_when_read(ZfArray *part, const ZfRole *role, ZfPacking change, ZfSearch *search,
                              GError **error)
{
	ZfEncoding encoding;
	uint64_t bytes;

	if (!zf_product(part->shape, part->rank, 2 * sizeof(double), &bytes))
		return zf_fail(error, USAGE, "%s would be too large", part->name);
	if (zf_search_is_fresh(search)) {
		if (!plan(part, role, change, search, &encoding, error))
			return false;
		zf_search_keep_for_later(
		        search, (ZfMatch){ .borrowed = g_bytes_new(&encoding, sizeof encoding) });
	}
	set_conversion(part, g_bytes_get_data(zf_search_recall(search)->borrowed, NULL));
	return true;
}

bool zf_convert_data(ZfArray *part, ZfPacking change, ZfSearch *search, GError **error)
{
	return convert_when_read(part, &(ZfRole){ .time = ZF_NO_AXIS }, change, search, error);
}

static bool derive(const ZfArray *part, const ZfRole *role, ZfPacking change, ZfSearch *search,
                   GError **error)
{
	g_autoptr(ZfArray) whole = zf_part_new_whole(part);
	ZfEncoding encoding;

	if (!plan(part, role, change, search, &encoding, error))
		return false;
	set_conversion(whole, &encoding);

	void *elements = zf_load_unchanged(search->values, whole, error);

	if (elements)
		zf_search_keep_for_later(
		        search,
		        (ZfMatch){ .values = zf_derived_new(whole, whole->name, whole->dimensions,
		                                            whole->type, elements) });
	return elements != NULL;
}

bool zf_convert(ZfDataset *subset, ZfArray *part, const ZfRole *role, ZfPacking change,
                ZfSearch *search, GError **error)
{
	if (!role->is_coordinate || part->conversion || !zf_coordinate_fits(part->stored) ||
	    zf_array_size(part) == 0)
		return convert_when_read(part, role, change, search, error);
	if (zf_search_is_fresh(search) && !derive(part, role, change, search, error))
		return false;

	g_autoptr(GArray) uses = zf_array_is_axis(part) ? zf_find_uses(subset, part->name, NULL)
	                                                : g_array_new(false, false, sizeof(ZfUse));

	zf_show_derived_along(uses, part, zf_search_recall(search)->values);
	forget_encoding(part);
	return true;
}
