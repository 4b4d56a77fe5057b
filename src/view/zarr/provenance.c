#include "zarrfs/view/zarr/provenance.h"

#include "zarrfs/array/member.h"
#include "zarrfs/base/checksum.h"
#include "zarrfs/locate/locator.h"

static uint64_t form_of(const ZfArray *array)
{
	static const char *const telling[] = { "units",      "calendar",   "scale_factor",
		                               "add_offset", "_FillValue", "missing_value",
		                               "_Unsigned" };
	g_autoptr(cJSON) form = cJSON_CreateArray();

	cJSON_AddItemToArray(form, zf_type_to_v3(array->type));
	cJSON_AddItemToArray(form, zf_json_new_uint(array->rank));
	for (size_t i = 0; i < G_N_ELEMENTS(telling); i++)
		cJSON_AddItemToArray(form,
		                     cJSON_Duplicate(zf_array_attribute(array, telling[i]), true));

	g_autofree char *text = zf_json_print(form);

	return zf_digest(text, strlen(text)) +
	       (array->states_fill ? zf_digest(array->fill, array->type.size) : 0);
}

/* Of its store, and of how it lies in the array. */
static uint64_t digest_of(const ZfMember *member)
{
	const char *name = zf_store_name(member->array->locator->store);

	return zf_digest(name, strlen(name)) + member->start - member->offset +
	       zf_digest(&member->orientation, sizeof member->orientation);
}

/* Many stores have the same coordinates, and any of them may give those. */
ZfProvenance *zf_provenance_new(const ZfArray *array, const ZfRole *role)
{
	const ZfArray *whole = array->stored;
	g_autoptr(GArray) stores = g_array_new(false, false, sizeof(uint64_t));
	uint64_t index = 0, length = whole->rank ? whole->shape[whole->member_axis] : 1;
	bool is_joined = false;

	do {
		const ZfMember *member = zf_array_member_at(whole, index);

		is_joined |= member->array && member->array != whole;
		if (member->array && member->array->locator && !role->is_coordinate)
			g_array_append_vals(stores, &(uint64_t){ digest_of(member) }, 1);
		index = member->start + member->count;
	} while (index < length);
	g_array_sort(stores, zf_compare_uint64s);

	ZfProvenance *provenance = g_malloc(sizeof *provenance + stores->len * sizeof(uint64_t));

	*provenance = (ZfProvenance){ .form = form_of(whole),
		                      .is_joined = is_joined,
		                      .count = stores->len };
	for (guint i = 0; i < stores->len; i++)
		provenance->stores[i] = g_array_index(stores, uint64_t, i);
	return provenance;
}

bool zf_provenance_continues(const ZfProvenance *before, const ZfProvenance *now)
{
	for (size_t i = 0; i < before->count; i++)
		if (!bsearch(&before->stores[i], now->stores, now->count, sizeof(uint64_t),
		             zf_compare_uint64s))
			return false;
	return before->form == now->form || !(before->is_joined || now->is_joined);
}
