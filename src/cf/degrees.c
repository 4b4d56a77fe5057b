#include "zarrfs/cf/degrees.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/zarr/part.h"

static bool has_grid_mapping(const ZfGroup *group)
{
	ZF_EACH (ZfArray, array, group->arrays)
		if (zf_array_attribute(array, "grid_mapping"))
			return true;
	return false;
}

/* A standard name outranks the array's own. */
static const char *implied_units(const ZfArray *coordinate)
{
	const char *name = zf_array_text(coordinate, "standard_name");

	if (name ? zf_is(name, "latitude") : zf_is_latitude(coordinate))
		return "degrees_north";
	if (name ? zf_is(name, "longitude") : zf_is_longitude(coordinate))
		return "degrees_east";
	return NULL;
}

static void add_units(ZfArray *coordinate, GPtrArray *notes)
{
	const char *units = implied_units(coordinate);
	g_autofree char *label = zf_array_label(coordinate);

	if (!units || zf_array_attribute(coordinate, "units") ||
	    !zf_type_is_number(coordinate->type))
		return;
	zf_part_set_attribute(coordinate, "units", units);
	zf_note(&(ZfNotes){ notes, label }, "has no units, and is given \"%s\" in netCDF", units);
}

void zf_degrees_add_units(ZfDataset *subset, GHashTable *roles, GPtrArray *notes)
{
	ZF_EACH (ZfGroup, group, subset->groups) {
		/* It says what the axes are, which under a rotated pole may be named lat and lon.
		 */
		bool is_mapped = has_grid_mapping(group);

		ZF_EACH (ZfArray, array, group->arrays) {
			const ZfRole *role = g_hash_table_lookup(roles, array);

			if (role->is_coordinate && !role->bounded &&
			    !(is_mapped && zf_array_is_axis(array->stored)))
				add_units(array, notes);
		}
	}
}
