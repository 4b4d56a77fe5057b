#include "zarrfs/select/search.h"

#include "zarrfs/array/in_memory.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/interpret.h"

static void free_match(void *data)
{
	ZfMatch *match = data;

	zf_indices_unref(match->cut.positions);
	g_clear_pointer(&match->values, zf_array_free);
	g_clear_pointer(&match->bounds, zf_array_free);
	g_free(match);
}

GPtrArray *zf_matches_new(void)
{
	return g_ptr_array_new_with_free_func(free_match);
}

static size_t footprint_of(const ZfArray *derived)
{
	return derived ? 2 * sizeof *derived + derived->chunk_bytes : 0;
}

size_t zf_matches_footprint(const GPtrArray *matches)
{
	size_t footprint = 0;

	ZF_EACH (ZfMatch, match, matches)
		footprint += zf_indices_footprint(match->cut.positions) +
		             footprint_of(match->values) + footprint_of(match->bounds);
	return footprint;
}

const ZfMatch *zf_search_recall(ZfSearch *search)
{
	return search->recalled < search->matches->len ? search->matches->pdata[search->recalled++]
	                                               : NULL;
}

const ZfMatch *zf_search_keep(ZfSearch *search, ZfMatch match)
{
	g_ptr_array_add(search->matches, g_memdup2(&match, sizeof match));
	return zf_search_recall(search);
}

ZfCoordinate *zf_search_load(const ZfSearch *search, const ZfArray *array, GError **error)
{
	ZfInterpretation interpretation;

	return zf_interpret(search, array, &interpretation, error)
	               ? zf_coordinate_cache_get(search->coordinates, array, &interpretation, error)
	               : NULL;
}
