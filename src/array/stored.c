#include "zarrfs/array/stored.h"

#include "zarrfs/array/kind.h"

typedef struct {
	ZfArray array;
	ZfMember self;
	GDestroyNotify free_storage;
} Stored;

static const ZfMember *member_at(const ZfArray *array, uint64_t layer, uint64_t index)
{
	return &((const Stored *)array)->self;
}

static void clear(ZfArray *array)
{
	g_clear_pointer(&array->storage, ((Stored *)array)->free_storage);
	g_free(array->locator);
}

static const ZfArrayKind kind = { .size = sizeof(Stored), .member_at = member_at, .clear = clear };

ZfArray *zf_stored_new(const ZfArray *like, struct ZfStorage *storage, GDestroyNotify free_storage,
                       GError **error)
{
	Stored *stored = (Stored *)zf_array_new(&kind, like, error);

	if (!stored) {
		free_storage(storage);
		return NULL;
	}
	stored->array.storage = storage;
	stored->free_storage = free_storage;
	stored->self = (ZfMember){ .array = &stored->array, .count = INT64_MAX };
	memcpy(stored->self.orientation.axes, stored->array.axes, sizeof stored->array.axes);
	return &stored->array;
}
