#include "zarrfs/container/icechunk/flatbuffer.h"

#include "zarrfs/base/util.h"

ZfFlat zf_flat_of(GBytes *bytes)
{
	return (ZfFlat){ .data = g_bytes_get_data(bytes, NULL), .size = g_bytes_get_size(bytes) };
}

static bool holds(ZfFlat *flat, size_t position, size_t size)
{
	bool is_inside = position <= flat->size && size <= flat->size - position;

	flat->is_damaged |= !is_inside;
	return is_inside;
}

static uint64_t load(ZfFlat *flat, size_t position, size_t size)
{
	return holds(flat, position, size) ? zf_load_le(flat->data + position, size) : 0;
}

static size_t follow(ZfFlat *flat, size_t position)
{
	size_t offset = load(flat, position, ZF_FLAT_OFFSET);

	flat->is_damaged |= offset == 0;
	return offset && holds(flat, position + offset, ZF_FLAT_OFFSET) ? position + offset : 0;
}

size_t zf_flat_root(ZfFlat *flat)
{
	return follow(flat, 0);
}

/* A table begins with the distance back to its list of slots, which begins with two sizes. */
static size_t field(ZfFlat *flat, size_t table, size_t slot)
{
	if (!table)
		return 0;

	size_t slots = table - (size_t)(int32_t)load(flat, table, 4), entry = 4 + 2 * slot;
	size_t offset = entry < load(flat, slots, 2) ? load(flat, slots + entry, 2) : 0;

	return offset ? table + offset : 0;
}

uint64_t zf_flat_number(ZfFlat *flat, size_t table, size_t slot, size_t size)
{
	size_t position = field(flat, table, slot);

	return position ? load(flat, position, size) : 0;
}

const char *zf_flat_struct(ZfFlat *flat, size_t table, size_t slot, size_t size)
{
	size_t position = field(flat, table, slot);

	return position && holds(flat, position, size) ? flat->data + position : NULL;
}

size_t zf_flat_table(ZfFlat *flat, size_t table, size_t slot)
{
	size_t position = field(flat, table, slot);

	return position ? follow(flat, position) : 0;
}

ZfFlatVector zf_flat_vector(ZfFlat *flat, size_t table, size_t slot, size_t item_size)
{
	size_t position = zf_flat_table(flat, table, slot);
	ZfFlatVector vector = { .start = position + 4,
		                .count = position ? load(flat, position, 4) : 0 };

	return position && holds(flat, vector.start, vector.count * item_size)
	               ? vector
	               : (ZfFlatVector){ 0 };
}

const char *zf_flat_string(ZfFlat *flat, size_t table, size_t slot)
{
	ZfFlatVector bytes = zf_flat_vector(flat, table, slot, 1);
	const char *text = flat->data + bytes.start;

	if (!bytes.start || !holds(flat, bytes.start, bytes.count + 1))
		return NULL;
	if (strnlen(text, bytes.count + 1) == bytes.count)
		return text;
	flat->is_damaged = true;
	return NULL;
}

size_t zf_flat_nth_table(ZfFlat *flat, ZfFlatVector vector, size_t n)
{
	flat->is_damaged |= n >= vector.count;
	return n < vector.count ? follow(flat, vector.start + n * ZF_FLAT_OFFSET) : 0;
}
