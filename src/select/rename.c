#include "zarrfs/select/rename.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/select/kinds.h"

static const char *new_name(GHashTable *names, const char *name)
{
	const char *found = names ? g_hash_table_lookup(names, name) : NULL;

	return found ? found : name;
}

/* NULL for no change. A word that ends in a colon has its own table. Either may be NULL. */
static char *rename_words(const char *list, GHashTable *plain, GHashTable *with_colon)
{
	g_auto(GStrv) words = g_strsplit(list ? list : "", " ", -1);

	for (char **word = words; *word; word++) {
		g_autofree char *old = *word;
		const char *base = strrchr(old, '/') ? strrchr(old, '/') + 1 : old;
		bool has_colon = g_str_has_suffix(base, ":");
		g_autofree char *name = g_strndup(base, strlen(base) - has_colon);

		*word = g_strdup_printf("%.*s%s%s", (int)(base - old), old,
		                        new_name(has_colon ? with_colon : plain, name),
		                        has_colon ? ":" : "");
	}

	g_autofree char *renamed = g_strjoinv(" ", words);

	return !list || zf_is(list, renamed) ? NULL : g_steal_pointer(&renamed);
}

static void rename_in_attribute(ZfArray *array, const char *attribute, GHashTable *plain,
                                GHashTable *with_colon)
{
	g_autofree char *list = rename_words(zf_array_text(array, attribute), plain, with_colon);

	if (list)
		zf_part_set_attribute(array, attribute, list);
}

static void rename_array(ZfArray *array, GHashTable *variables, GHashTable *dimensions)
{
	array->name = (char *)new_name(variables, array->name);
	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *old = zf_array_dimension(array, d);

		if (g_hash_table_contains(dimensions, old))
			array->dimensions[d] = new_name(dimensions, old);
	}
	rename_in_attribute(array, "cell_methods", NULL, dimensions);
	rename_in_attribute(array, "sample_dimension", dimensions, NULL);
	rename_in_attribute(array, "instance_dimension", dimensions, NULL);
	rename_in_attribute(array, "compress", dimensions, NULL);
	for (const ZfNamingAttribute *kind = zf_naming_attributes; kind->attribute; kind++)
		rename_in_attribute(array, kind->attribute, variables,
		                    kind->has_terms ? NULL : variables);
}

static void rename_in_group(ZfGroup *group, GHashTable *variables, GHashTable *dimensions)
{
	ZF_EACH (ZfArray, array, group->arrays)
		rename_array(array, variables, dimensions);
	for (const ZfNamingAttribute *kind = zf_naming_attributes; kind->attribute; kind++) {
		g_autofree char *list =
		        rename_words(zf_json_get_string(group->node.attributes, kind->attribute),
		                     variables, kind->has_terms ? NULL : variables);

		if (list)
			zf_json_set(zf_group_own_attributes(group), kind->attribute,
			            cJSON_CreateString(list));
	}
	zf_group_sort(group);
}

static bool check_distinct(const GPtrArray *old, GHashTable *names, const char *kind,
                           GError **error)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);

	ZF_EACH (char, name, old)
		if (!g_hash_table_add(taken, (void *)new_name(names, name)))
			return zf_fail(error, USAGE, "two %s would be called \"%s\"", kind,
			               new_name(names, name));
	return true;
}

/* The whole dataset counts, or a variable could come to hide the coordinate of a group above. */
static GPtrArray *variable_names(const ZfDataset *subset)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);
	GPtrArray *names = g_ptr_array_new();

	ZF_EACH (ZfArray, array, arrays)
		if (g_hash_table_add(seen, array->name))
			g_ptr_array_add(names, array->name);
	return names;
}

bool zf_rename(ZfDataset *subset, GHashTable *variables, GHashTable *dimensions, GError **error)
{
	g_autoptr(GPtrArray) old_variables = variable_names(subset),
	                     old_dimensions = zf_dimension_names(subset);

	if (!check_distinct(old_variables, variables, "variables", error) ||
	    !check_distinct(old_dimensions, dimensions, "dimensions", error))
		return false;
	ZF_EACH (ZfGroup, group, subset->groups) {
		rename_in_group(group, variables, dimensions);
		ZF_EACH (ZfGroup, child, group->groups)
			if (zf_group_find(group, child->name))
				return zf_fail(error, USAGE, "a group is called \"%s\" already",
				               child->name);
	}
	return true;
}

/* It has to serve as a word in an attribute, and as a folder in a Zarr view. */
static bool check_new_name(const char *name, GError **error)
{
	return (g_regex_match_simple("^[\\pL\\pN_][\\pL\\pN_.+@-]{0,63}\\z", name, 0, 0) &&
	        !zf_is(name, "zarr.json")) ||
	       zf_fail(error, USAGE, "\"%s\" is not a name: up to 64 letters, digits and _.+@-",
	               name);
}

/* A name that is both a variable's and a dimension's changes for both. */
static bool rename_as_asked(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) known = variable_names(subset),
	                     dimensions = zf_dimension_names(subset);

	ZF_EACH (char, dimension, dimensions)
		if (!g_ptr_array_find_with_equal_func(known, dimension, g_str_equal, NULL))
			g_ptr_array_add(known, dimension);
	ZF_EACH (ZfTerm, term, step->terms) {
		const char *name = zf_term_first(term)->from;
		g_autofree char *valid = g_utf8_make_valid(name, -1);

		if (!g_ptr_array_find_with_equal_func(known, term->name, g_str_equal, NULL)) {
			zf_set_unknown_name(error, "variable or dimension", term->name, known);
			return false;
		}
		if (!check_new_name(valid, error))
			return false;
		g_hash_table_insert(names, term->name, (void *)name);
	}
	return zf_rename(subset, names, names, error);
}

bool zf_parse_rename(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = rename_as_asked,
		                         .form = "OLD=NEW",
		                         .renames = true };

	return zf_selection_add_terms(selection, &kind, text, error);
}
