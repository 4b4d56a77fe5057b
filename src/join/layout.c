#include "zarrfs/join/layout.h"

bool zf_store_wins(const ZfJoinedStore *one, const ZfJoinedStore *other, ZfOverlap overlap)
{
	return overlap == ZF_LAST_WINS ? one->given > other->given : one->given < other->given;
}

static int compare_claims(const void *a, const void *b, void *overlap)
{
	const ZfJoinedStore *one = ((const ZfPlacedInput *)a)->input->store,
	                    *other = ((const ZfPlacedInput *)b)->input->store;

	return one == other ? 0 : zf_store_wins(one, other, *(ZfOverlap *)overlap) ? -1 : 1;
}

/* The strongest of the inputs that have begun, once those that have ended are dropped; or NULL. */
static const ZfPlacedInput *winner_at(GTree *begun, uint64_t at)
{
	for (GTreeNode *node = g_tree_node_first(begun); node; node = g_tree_node_first(begun)) {
		const ZfPlacedInput *placed = g_tree_node_key(node);

		if (placed->start + placed->count > at)
			return placed;
		g_tree_remove(begun, placed);
	}
	return NULL;
}

static void add_stretch(GArray *stretches, ZfStretch stretch)
{
	ZfStretch *last = stretches->len > 0
	                          ? &g_array_index(stretches, ZfStretch, stretches->len - 1)
	                          : NULL;

	if (last && last->placed == stretch.placed)
		last->count += stretch.count;
	else
		g_array_append_val(stretches, stretch);
}

GArray *zf_layout_stretches(const ZfJoinLayout *layout, ZfOverlap overlap)
{
	GArray *stretches = g_array_new(false, false, sizeof(ZfStretch));
	g_autoptr(GTree) begun = g_tree_new_with_data(compare_claims, &overlap);
	guint next = 0;

	for (uint64_t at = 0, end; at < layout->length; at = end) {
		for (; next < layout->placed->len && zf_placed_at(layout, next)->start <= at;
		     next++)
			g_tree_replace(begun, (void *)zf_placed_at(layout, next), NULL);

		const ZfPlacedInput *winner = winner_at(begun, at);

		end = next < layout->placed->len ? zf_placed_at(layout, next)->start
		                                 : layout->length;
		end = winner ? MIN(end, winner->start + winner->count) : end;
		add_stretch(stretches,
		            (ZfStretch){ .placed = winner, .start = at, .count = end - at });
	}
	return stretches;
}
