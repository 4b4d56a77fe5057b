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
	if (member->address_digest) /* which must not depend on whether it has been opened */
		return member->address_digest + member->start;

	const char *name = zf_store_name(member->array->locator->store);

	return zf_digest(name, strlen(name)) + member->start - member->offset +
	       zf_digest(&member->orientation, sizeof member->orientation);
}

typedef struct {
	const ZfArray *whole;
	GArray *stores; /* or NULL, if they do not matter */
	bool is_joined;
} Sources;

static void add_source(void *context, const ZfMember *member, ZfSegment shown)
{
	Sources *sources = context;

	sources->is_joined |=
	        member->address_digest || (member->array && member->array != sources->whole);
	if (sources->stores &&
	    (member->address_digest || (member->array && member->array->locator)))
		g_array_append_vals(sources->stores, &(uint64_t){ digest_of(member) }, 1);
}

/* Many stores have the same coordinates, and any of them may give those. */
ZfProvenance *zf_provenance_new(const ZfArray *array, const ZfRole *role)
{
	const ZfArray *whole = array->stored;
	g_autoptr(GArray) stores = g_array_new(false, false, sizeof(uint64_t));
	Sources sources = { .whole = whole, .stores = role->is_coordinate ? NULL : stores };

	zf_visit_members(whole, add_source, &sources);
	g_array_sort(stores, zf_compare_uint64s);

	ZfProvenance *provenance = g_malloc(sizeof *provenance + stores->len * sizeof(uint64_t));

	*provenance = (ZfProvenance){ .form = form_of(whole),
		                      .is_joined = sources.is_joined,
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
