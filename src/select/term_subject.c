#include "zarrfs/select/term_subject.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/select/uses.h"

/* A latitude or longitude that says so goes before one that only has a customary name. */
static bool describes(const char *word, const ZfArray *array, bool takes_custom)
{
	const ZfArray *named = &(ZfArray){ .name = (char *)word };

	return (zf_is_latitude(named) &&
	        (takes_custom ? zf_geographic_axis(array) == 'Y' : zf_is_latitude(array))) ||
	       (zf_is_longitude(named) &&
	        (takes_custom ? zf_geographic_axis(array) == 'X' : zf_is_longitude(array))) ||
	       (zf_is(word, "time") && zf_holds_times(array));
}

/* The names of the arrays that a word such as "lat" describes. Bounds do not count. */
static GPtrArray *find_described(const ZfDataset *dataset, const char *word, bool takes_custom)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);
	g_autoptr(GHashTable) roles = zf_roles_new(dataset, NULL);
	GPtrArray *names = g_ptr_array_new();

	ZF_EACH (ZfArray, array, arrays) {
		if (array->rank == 0 && zf_is(array->name, word)) {
			g_ptr_array_set_size(names, 0);
			break;
		}
		if (describes(word, array, takes_custom) && array->rank > 0 &&
		    !((const ZfRole *)g_hash_table_lookup(roles, array))->bounded &&
		    !g_ptr_array_find_with_equal_func(names, array->name, g_str_equal, NULL))
			g_ptr_array_add(names, array->name);
	}
	return names;
}

/* Leaves the subject empty if nothing has the name. */
static bool find_named(const ZfDataset *dataset, const char *name, ZfTermSubject *subject,
                       GError **error)
{
	if (zf_check_dimension(dataset, name, NULL)) {
		subject->dimension = g_strdup(name);
		return true;
	}
	ZF_EACH (ZfGroup, group, dataset->groups) {
		const ZfArray *array = zf_group_find(group, name);

		if (array && array->rank > 0 && subject->auxiliary)
			return zf_fail(error, USAGE, "several groups have \"%s\"; choose one first",
			               name);
		subject->auxiliary = array && array->rank > 0 ? array : subject->auxiliary;
	}
	return true;
}

static bool is_found(const ZfTermSubject *subject)
{
	return subject->dimension || subject->auxiliary;
}

static bool fail_unknown(const ZfDataset *dataset, const char *name, GError **error)
{
	g_autoptr(GPtrArray) known = zf_dimension_names(dataset),
	                     arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays) {
		if (array->rank == 0 && zf_is(array->name, name))
			return zf_fail(error, USAGE,
			               "there is no dimension \"%s\", only a single value", name);
		if (array->rank == 1 && !zf_array_is_axis(array))
			g_ptr_array_add(known, g_strdup(array->name));
	}
	zf_set_unknown_name(error, "dimension", name, known);
	return false;
}

/* The same, by its own name or else by what it is. */
static bool find_meant(const ZfDataset *dataset, const char *name, ZfTermSubject *subject,
                       GError **error)
{
	if (!find_named(dataset, name, subject, error))
		return false;
	if (is_found(subject))
		return true;

	g_autoptr(GPtrArray) described = find_described(dataset, name, false);

	if (described->len == 0)
		g_ptr_array_extend_and_steal(described, find_described(dataset, name, true));
	if (described->len > 1)
		return zf_fail(
		        error, USAGE,
		        "\"%s\" may be \"%s\" or \"%s\"; name one, or choose variables first", name,
		        (char *)described->pdata[0], (char *)described->pdata[1]);
	return described->len == 0 || find_named(dataset, described->pdata[0], subject, error);
}

bool zf_term_subject_find(const ZfDataset *dataset, const char *name, ZfTermSubject *subject,
                          GError **error)
{
	if (!find_meant(dataset, name, subject, error))
		return false;
	if (is_found(subject))
		return true;

	const char *dot = strrchr(name, '.');
	g_autofree char *stem = dot ? g_strndup(name, dot - name) : NULL;

	subject->date_part = dot ? dot + 1 : NULL;
	if (stem && !find_meant(dataset, stem, subject, error))
		return false;
	return is_found(subject) || fail_unknown(dataset, stem ? stem : name, error);
}

const ZfArray *zf_term_subject_coordinate(const ZfDataset *dataset, const ZfTermSubject *subject)
{
	g_autoptr(GArray) uses =
	        subject->dimension ? zf_find_uses(dataset, subject->dimension, NULL) : NULL;

	return uses ? g_array_index(uses, ZfUse, 0).coordinate : subject->auxiliary;
}

bool zf_has_latitudes(const ZfDataset *dataset)
{
	g_autoptr(GPtrArray) described = find_described(dataset, "lat", true);

	return described->len > 0;
}

char *zf_dimension_meant(const ZfDataset *dataset, const char *name)
{
	g_auto(ZfTermSubject) subject = { 0 };

	find_meant(dataset, name, &subject, NULL);
	return g_strdup(subject.dimension ? subject.dimension : name);
}

bool zf_is_at_stations(const ZfDataset *dataset, const ZfArray *auxiliary)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);
	char own = zf_geographic_axis(auxiliary);

	ZF_EACH (ZfArray, array, arrays)
		if (own && auxiliary->rank == 1 && zf_have_same_dimensions(array, auxiliary) &&
		    zf_geographic_axis(array) == (own == 'X' ? 'Y' : 'X'))
			return true;
	return false;
}
