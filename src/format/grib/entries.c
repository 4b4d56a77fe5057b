#include "zarrfs/format/grib/entries.h"

#include "zarrfs/base/json.h"
#include "zarrfs/base/util.h"

#define LONGEST_DESCRIPTION (4 * ZF_MIB)

static int compare_times(const ZfGribField *one, const ZfGribField *other)
{
	return ZF_ORDER(one->quantity, other->quantity) ?: ZF_ORDER(one->levels[0], other->levels[0])
	       ?: ZF_ORDER(one->levels[1], other->levels[1]) ?: ZF_ORDER(one->run, other->run)
	       ?: ZF_ORDER(one->lead, other->lead);
}

static int compare_twins(const ZfGribField *one, const ZfGribField *other)
{
	return compare_times(one, other) ?: ZF_ORDER(one->member, other->member) ?: ZF_ORDER(one->grid, other->grid);
}

bool zf_fields_equal(const ZfGribField *one, const ZfGribField *other)
{
	return compare_twins(one, other) == 0 && one->start == other->start;
}

static int compare_entries(const void *a, const void *b)
{
	const ZfGribEntry *one = a, *other = b;

	return compare_twins(&one->field, &other->field) ?: ZF_ORDER(one->field.start, other->field.start)
	       ?: ZF_ORDER(one->file, other->file) ?: ZF_ORDER(one->offset, other->offset)
	       ?: ZF_ORDER(one->number, other->number);
}

GBytes *zf_inventory_new(GArray *entries)
{
	size_t size = entries->len * sizeof(ZfGribEntry);

	g_array_sort(entries, compare_entries);
	return g_bytes_new_take(g_realloc(g_array_free(entries, false), size + 1), size);
}

ZfGribEntries zf_inventory_all(GBytes *inventory)
{
	const ZfGribEntry *first = g_bytes_get_data(inventory, NULL);

	return (ZfGribEntries){ first, first + g_bytes_get_size(inventory) / sizeof *first };
}

ZfGribEntries zf_inventory_find(GBytes *inventory, const ZfGribField *field)
{
	ZfGribEntries all = zf_inventory_all(inventory), found = all;

	while (found.at < found.end) {
		const ZfGribEntry *middle = found.at + (found.end - found.at) / 2;

		if (compare_times(&middle->field, field) < 0)
			found.at = middle + 1;
		else
			found.end = middle;
	}
	while (found.end < all.end && compare_times(&found.end->field, field) == 0)
		found.end++;
	return found;
}

ZfGribEntries zf_take_twins(ZfGribEntries *entries)
{
	const ZfGribEntry *first = entries->at;

	while (entries->at < entries->end && compare_twins(&entries->at->field, &first->field) == 0)
		entries->at++;
	return (ZfGribEntries){ first, entries->at };
}

GBytes *zf_field_kind(const ZfGribField *field)
{
	ZfGribField kind = { .quantity = field->quantity,
		             .levels = { field->levels[0], field->levels[1] },
		             .grid = field->grid };

	return g_bytes_new(&kind, sizeof kind);
}

GHashTable *zf_kind_table_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
	                             free_value);
}

bool zf_head_identify(GBytes *head, ZfGribField *field, GError **error)
{
	ZfGribReply reply = { 0 };
	bool ok = zf_grib_ask(&(ZfGribRequest){ .message_size = g_bytes_get_size(head),
	                                        .question = ZF_GRIB_FIELD },
	                      g_bytes_get_data(head, NULL), &reply, NULL, error);

	*field = reply.field;
	return ok;
}

cJSON *zf_head_describe(GBytes *head, ZfGribQuestion question, GError **error)
{
	ZfGribRequest request = { .message_size = g_bytes_get_size(head),
		                  .count = LONGEST_DESCRIPTION,
		                  .element_size = 1,
		                  .question = question };
	g_autofree char *text = g_malloc(request.count);
	ZfGribReply reply;

	return zf_grib_ask(&request, g_bytes_get_data(head, NULL), &reply, text, error)
	               ? zf_json_parse(text, reply.count, error)
	               : NULL;
}
