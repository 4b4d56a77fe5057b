#include "zarrfs/view/zarr/provenance.h"

#include "zarrfs/array/joined.h"
#include "zarrfs/base/checksum.h"
#include "zarrfs/base/util.h"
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

static int compare_digests(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void add_store(ZfProvenance *provenance, const ZfArray *stored, uint64_t start)
{
	const char *name = stored && stored->locator ? zf_store_name(stored->locator->store) : NULL;

	if (name)
		provenance->stores[provenance->count++] = zf_digest(name, strlen(name)) + start;
}

/* Many stores have the same coordinates, and any of them may give those. */
ZfProvenance *zf_provenance_new(const ZfArray *array, const ZfRole *role)
{
	const ZfJoin *join = array->stored->join;
	ZfProvenance *provenance =
	        g_malloc0(sizeof *provenance + (join ? join->count : 1) * sizeof(uint64_t));

	provenance->form = form_of(array->stored);
	provenance->is_joined = join != NULL;
	if (!join && !role->is_coordinate)
		add_store(provenance, array->stored, 0);
	for (size_t i = 0; join && !role->is_coordinate && i < join->count; i++)
		add_store(provenance, join->members[i].array,
		          join->members[i].start - join->members[i].offset +
		                  zf_digest(&join->members[i].orientation, sizeof(ZfOrientation)));
	qsort(provenance->stores, provenance->count, sizeof(uint64_t), compare_digests);
	return provenance;
}

bool zf_provenance_continues(const ZfProvenance *before, const ZfProvenance *now)
{
	for (size_t i = 0; i < before->count; i++)
		if (!bsearch(&before->stores[i], now->stores, now->count, sizeof(uint64_t),
		             compare_digests))
			return false;
	return before->form == now->form || !(before->is_joined || now->is_joined);
}
