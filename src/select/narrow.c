/* Cuts the arrays of a subset. Groups may each have their own coordinate for a dimension. */
#include "zarrfs/select/subset.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/cf/transform.h"
#include "zarrfs/select/coordinate.h"

typedef struct {
	const ZfValues *values;
	GArray *found;
	guint asked;
} Finder;

GArray *zf_find_uses(const ZfDataset *dataset, const char *dimension, GError **error)
{
	if (!zf_check_dimension(dataset, dimension, error))
		return NULL;

	GArray *uses = g_array_new(false, false, sizeof(ZfUse));

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			for (size_t d = array->rank; d-- > 0;) {
				g_autofree char *name = zf_array_dimension(array, d);

				if (zf_is(name, dimension))
					g_array_append_vals(
					        uses,
					        &(ZfUse){ group, array, d,
					                  zf_group_find_axis(group, array, d) },
					        1);
			}
		}
	}
	return uses;
}

/* They would put a cut raster in the wrong place. cf/places.h puts back those that it can move. */
static void drop_transforms(const ZfUse *use)
{
	const char *mapping = zf_array_text(use->array, "grid_mapping"),
	           *coordinates = zf_array_text(use->array, "coordinates");
	g_autofree char *list =
	        g_strjoin(" ", use->array->name, mapping ? mapping : "", coordinates, NULL);
	g_auto(GStrv) names = g_strsplit_set(list, " :", -1);

	for (char **name = names; *name; name++) {
		const ZfArray *holder = zf_group_follow(use->group, *name, NULL);

		if (holder && zf_placement_has_transform(holder->node.attributes))
			zf_placement_drop_transform(zf_part_own_attributes((ZfArray *)holder));
	}
	for (const ZfGroup *group = use->group; group; group = group->parent)
		if (zf_placement_has_transform(group->node.attributes))
			zf_placement_drop_transform(zf_group_own_attributes((ZfGroup *)group));
}

/* A raster's dimensions come last, unless their names say otherwise. Bounds are no raster. */
static bool is_across_raster(const ZfUse *use)
{
	const ZfArray *array = use->array, *coordinate = use->coordinate;
	const char *dimension = array->dimensions[use->d];
	size_t rank = array->stored->rank;

	if (rank < 2 || zf_is_time(dimension, coordinate) ||
	    (coordinate && zf_is(zf_array_text(coordinate, "bounds"), array->name)))
		return false;
	return array->axes[use->d] >= rank - 2 || zf_is_horizontal(dimension, coordinate);
}

/* The coordinate of a dropped dimension is left as a scalar, which CF has its users name. */
static void name_scalar(const ZfUse *use)
{
	const char *listed = zf_array_text(use->array, "coordinates"),
	           *name = use->coordinate->name;
	g_auto(GStrv) names = g_strsplit(listed ? listed : "", " ", -1);
	g_autofree char *list = g_strchug(g_strjoin(" ", listed ? listed : "", name, NULL));

	if (!g_strv_contains((const char **)names, name) && !strchr(name, ' ') &&
	    !zf_is(zf_array_text(use->coordinate, "bounds"), use->array->name))
		zf_part_set_attribute(use->array, "coordinates", list);
}

void zf_use_cut(const ZfUse *use, ZfCut cut)
{
	if ((cut.low > 0 || cut.drops) && is_across_raster(use))
		drop_transforms(use);
	zf_part_cut(use->array, use->d, cut);
	if (cut.drops && use->coordinate && use->coordinate != use->array)
		name_scalar(use);
}

/* A negative index counts from the end. */
static int64_t index_of(const char *text, int64_t length, int64_t otherwise)
{
	int64_t index = text ? g_ascii_strtoll(text, NULL, 10) : otherwise;

	return index < 0 ? index + length : index;
}

static bool cut_by_index(const ZfRange *range, uint64_t length, ZfCut *cut, GError **error)
{
	int64_t from = index_of(range->from, (int64_t)length, -INT64_MAX);
	int64_t to = range->is_single ? from : index_of(range->to, (int64_t)length, INT64_MAX - 1);

	/* "100..-1" means "from 100 on", even where there is nothing. */
	bool is_reversed = from > to && range->from && range->to &&
	                   (*range->from == '-') == (*range->to == '-');
	int64_t low = MAX(is_reversed ? to : from, 0),
	        high = MIN((is_reversed ? from : to) + 1, (int64_t)length);

	*cut = (ZfCut){ low, high, range->is_single };
	return low < high || zf_fail(error, USAGE,
	                             "this selects nothing; the dimension has a length of %" PRIu64
	                             ", and counts from 0",
	                             length);
}

static bool cut_by_value(Finder *finder, const ZfRange *range, const ZfArray *array, ZfCut *cut,
                         GError **error)
{
	if (finder->asked < finder->found->len) {
		*cut = g_array_index(finder->found, ZfCut, finder->asked++);
		return true;
	}

	g_autoptr(ZfCoordinate) coordinate = zf_coordinate_load(array, finder->values, error);

	if (!coordinate ||
	    !(range->is_single
	              ? zf_coordinate_find(coordinate, range->from, cut, error)
	              : zf_coordinate_find_range(coordinate, range->from, range->to, cut, error)))
		return false;
	g_array_append_val(finder->found, *cut);
	finder->asked++;
	return true;
}

static bool find_cuts(Finder *finder, const ZfRange *range, GArray *uses, ZfCut *cuts,
                      GError **error)
{
	g_autoptr(GHashTable) by_coordinate = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < uses->len; i++) {
		const ZfUse *use = &g_array_index(uses, ZfUse, i);
		const ZfCut *known = g_hash_table_lookup(by_coordinate, use->coordinate);
		g_autofree char *label = zf_array_label(use->array);

		if (range->is_by_index) {
			if (!cut_by_index(range, use->array->shape[use->d], &cuts[i], error))
				return false;
		} else if (known) {
			cuts[i] = *known;
		} else if (!use->coordinate) {
			return zf_fail(error, USAGE,
			               "%s has no coordinate for this dimension; select by index",
			               label);
		} else if (cut_by_value(finder, range, use->coordinate, &cuts[i], error)) {
			g_hash_table_insert(by_coordinate, (void *)use->coordinate, &cuts[i]);
		} else {
			return false;
		}
	}
	return true;
}

static bool narrow(ZfDataset *subset, Finder *finder, const ZfRange *range, GError **error)
{
	g_autoptr(GArray) uses = zf_find_uses(subset, range->dimension, error);
	g_autofree ZfCut *cuts = uses ? g_new0(ZfCut, uses->len) : NULL;

	if (!uses || !find_cuts(finder, range, uses, cuts, error))
		return false;
	for (guint i = 0; i < uses->len; i++)
		zf_use_cut(&g_array_index(uses, ZfUse, i), cuts[i]);
	return true;
}

bool zf_subset_narrow(ZfDataset *subset, const ZfSelection *selection, const ZfValues *values,
                      GArray *found, GError **error)
{
	Finder finder = { values, found };

	for (guint i = 0; selection->ranges && i < selection->ranges->len; i++) {
		const ZfRange *range = selection->ranges->pdata[i];

		if (!narrow(subset, &finder, range, error)) {
			g_prefix_error(error, "%s: ", range->item);
			return false;
		}
	}
	return true;
}
