#include "zarrfs/select/join/variable.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/fill.h"
#include "zarrfs/zarr/joined.h"

static const ZfVariableCopy *copy_at(const ZfJoinLayout *layout, guint i)
{
	return g_array_index(layout->placed, ZfPlacedCopy, i).copy;
}

static bool is_quantity(ZfType type)
{
	return zf_type_is_number(type) || zf_type_is_time(type);
}

static bool check_copies(const ZfJoinLayout *layout, const char *label, GError **error)
{
	const ZfVariableCopy *first = copy_at(layout, 0);

	for (guint i = 1; i < layout->placed->len; i++) {
		const ZfVariableCopy *copy = copy_at(layout, i);
		ZfType one = first->array->type, other = copy->array->type;

		if (!(is_quantity(one) && is_quantity(other)) &&
		    (one.kind != other.kind || (one.kind == ZF_COMPLEX && one.size != other.size)))
			return zf_fail_to_join(
			        first->store, copy->store, error,
			        "%s has types that cannot be converted into each other", label);
	}
	return true;
}

typedef struct {
	GArray *members;
	GPtrArray *conversions; /* of those that have an array */
	uint64_t missing;       /* indices that no store has */
} Members;

static void add_missing(Members *found, uint64_t from, uint64_t to)
{
	if (from >= to)
		return;
	g_array_append_vals(found->members, &(ZfMember){ .start = from, .count = to - from }, 1);
	found->missing += to - from;
}

static bool find_members(Members *found, const ZfJoinLayout *layout, const char *label,
                         GError **error)
{
	const ZfVariableCopy *furthest = NULL;
	uint64_t end = 0;

	for (guint i = 0; i < layout->placed->len; i++) {
		const ZfVariableCopy *copy = copy_at(layout, i);
		uint64_t start = g_array_index(layout->placed, ZfPlacedCopy, i).start;
		uint64_t own_end = start + (layout->stacked ? 1 : copy->array->shape[layout->axis]);
		uint64_t from = MAX(start, end);

		if (furthest && start < end && !copy->role->is_coordinate)
			return zf_fail_to_join(furthest->store, copy->store, error,
			                       "they overlap, since both have %s at %" PRIu64
			                       " of the values of %s",
			                       label, MIN(end, own_end) - start,
			                       copy->array->dimensions[layout->axis]);
		if (own_end <= end)
			continue;

		ZfConversion *conversion = g_new(ZfConversion, 1);

		add_missing(found, end, start);
		zf_copy_conversion(copy, conversion);
		g_ptr_array_add(found->conversions, conversion);
		g_array_append_vals(found->members,
		                    &(ZfMember){ .array = copy->array,
		                                 .start = from,
		                                 .count = own_end - from,
		                                 .offset = from - start,
		                                 .conversion = conversion },
		                    1);
		furthest = copy;
		end = own_end;
	}
	add_missing(found, end, layout->length);
	return true;
}

static bool needs_conversion(const Members *found)
{
	const ZfConversion *first = found->conversions->pdata[0];

	ZF_EACH (ZfConversion, conversion, found->conversions)
		if (!zf_conversions_agree(first, conversion))
			return true;
	return found->missing > 0 && is_quantity(first->source.from);
}

/* Makes `like` an array of the common form, with a fill that is a gap and is the caller's to free.
 */
static void describe_converted(ZfArray *like, const ZfConversion *conversion, ZfDataset *dataset)
{
	cJSON *metadata = cJSON_CreateObject(),
	      *attributes = zf_converted_attributes(like, conversion);

	like->type = conversion->to;
	like->fill = zf_fill_parse(NULL, like->type, NULL);
	if (like->type.kind == ZF_FLOAT || conversion->to_time.unit > 0)
		zf_number_store(like->type,
		                like->type.kind == ZF_FLOAT ? NAN : (ZfNumber)ZF_NOT_A_TIME,
		                like->fill);
	cJSON_AddItemToObject(metadata, "fill_value", zf_fill_to_json(like->fill, like->type));
	cJSON_AddItemToObject(metadata, "attributes", attributes);
	g_ptr_array_add(dataset->hierarchy->documents, metadata);
	like->node = (ZfNode){ .format = 3, .metadata = metadata, .attributes = attributes };
	like->states_fill = like->type.kind == ZF_FLOAT;
}

static void note_conversion(ZfDataset *dataset, const ZfArray *like, const ZfConversion *conversion,
                            const char *label)
{
	g_autoptr(cJSON) type = zf_type_to_v3(like->type);

	if (conversion->to_time.unit > 0)
		zf_add_printf(dataset->notes,
		              "%s: the stores count time differently, so it is shown in %s", label,
		              zf_array_text(like, "units"));
	else if (zf_type_is_number(like->type))
		zf_add_printf(
		        dataset->notes,
		        "%s: the stores differ in its type, packing or gaps, or some lack it, so it is shown unpacked, as %s",
		        label, zf_extension_name(type));
}

void zf_keep_units_of_bounds(ZfArray *array, const ZfRole *role, ZfDataset *dataset)
{
	static const char *const inherited[] = { "units", "calendar" };

	if (!role->bounded || !zf_epoch_in(zf_array_text(role->bounded, "units")) ||
	    zf_type_is_time(array->type))
		return;

	cJSON *attributes = array->node.attributes ? cJSON_Duplicate(array->node.attributes, true)
	                                           : cJSON_CreateObject();

	for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
		if (!zf_array_text(array, inherited[i]) &&
		    zf_array_text(role->bounded, inherited[i]))
			zf_json_set(attributes, inherited[i],
			            cJSON_CreateString(zf_array_text(role->bounded, inherited[i])));
	g_ptr_array_add(dataset->hierarchy->documents, attributes);
	array->node.attributes = attributes;
}

static void note_descriptions(ZfDataset *dataset, const ZfJoinLayout *layout, const char *label)
{
	static const char *const describing[] = { "standard_name", "cell_methods" };

	for (size_t n = 0; n < G_N_ELEMENTS(describing); n++) {
		const char *first = zf_array_text(copy_at(layout, 0)->array, describing[n]),
		           *other = NULL;

		for (guint i = 1;
		     first && (!other || zf_is(first, other)) && i < layout->placed->len; i++)
			if ((other = zf_array_text(copy_at(layout, i)->array, describing[n])) &&
			    !zf_is(first, other))
				zf_add_printf(dataset->omissions,
				              "%s: has the %s \"%s\", but \"%s\" in %s", label,
				              describing[n], first, other,
				              copy_at(layout, i)->store->name);
	}
}

ZfArray *zf_join_variable(ZfDataset *dataset, const ZfJoinLayout *layout, GError **error)
{
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(ZfMember));
	g_autoptr(GPtrArray) conversions = g_ptr_array_new_with_free_func(g_free);
	Members found = { .members = members, .conversions = conversions };
	ZfArray like = *copy_at(layout, 0)->array;
	g_autofree char *label = zf_array_label(&like);
	g_autofree void *fill = NULL;

	if (!check_copies(layout, label, error) || !find_members(&found, layout, label, error))
		return NULL;
	if (found.missing > 0 && (like.type.kind == ZF_BOOL || like.type.kind == ZF_COMPLEX))
		return zf_fail_null(error, FAILED,
		                    "%s is in %s but not in all stores, and its type has no gaps",
		                    label, copy_at(layout, 0)->store->name);
	if (found.missing > 0)
		zf_add_printf(dataset->notes,
		              "%s: no store has it at %" PRIu64
		              " of the values of %s, where it is missing",
		              label, found.missing,
		              layout->stacked ? layout->stacked : like.dimensions[layout->axis]);
	note_descriptions(dataset, layout, label);
	zf_keep_units_of_bounds(&like, copy_at(layout, 0)->role, dataset);
	if (needs_conversion(&found)) {
		zf_conversions_unify(conversions, found.missing > 0);
		describe_converted(&like, conversions->pdata[0], dataset);
		note_conversion(dataset, &like, conversions->pdata[0], label);
		fill = like.fill;
	}
	for (guint i = 0; i < members->len; i++) {
		ZfMember *member = &g_array_index(members, ZfMember, i);
		const ZfConversion *own = member->conversion;

		member->conversion = fill && own && !zf_conversion_is_idle(own)
		                             ? g_memdup2(own, sizeof *own)
		                             : NULL;
		g_ptr_array_add(dataset->kept, (void *)member->conversion);
	}
	return zf_joined_new(&like, zf_join_new(layout->axis, layout->stacked != NULL, members),
	                     layout->stacked, error);
}
