/* Which arrays a subset has. narrow.c cuts them. */
#include "zarrfs/plan/subset.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/spelling.h"
#include "zarrfs/base/util.h"
#include "zarrfs/plan/role.h"

typedef struct {
	GHashTable *kept; /* arrays, and the groups that lead to them */
	GQueue unread;    /* a group and then its array, whose needs are yet to be followed */
} Choice;

static const ZfGroup *find_group(const ZfGroup *group, const char *path, bool may_climb)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);

	while (may_climb && *path == '/' && group->parent)
		group = group->parent;
	for (char **name = names; *name && group; name++)
		if (**name && !zf_is(*name, "."))
			group = may_climb && zf_is(*name, "..") ? group->parent
			                                        : zf_group_find_child(group, *name);
	return group;
}

static bool is_inside(const ZfGroup *group, const ZfGroup *top)
{
	return g_str_has_prefix(group->path, top->path);
}

static const ZfGroup *find_top(const ZfDataset *dataset, const char *path, GError **error)
{
	const ZfGroup *top = find_group(dataset->root, path ? path : "", false);
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);

	if (top)
		return top;
	ZF_EACH (ZfGroup, group, dataset->groups)
		if (group->parent)
			g_ptr_array_add(known, g_strndup(group->path, strlen(group->path) - 1));
	zf_set_unknown_name(error, "group", path, known);
	return NULL;
}

static void explain_absence(const ZfDataset *dataset, const ZfGroup *top, const char *path,
                            GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *omitted = g_strconcat(top->path, path, ": ", NULL);

	ZF_EACH (char, omission, dataset->omissions) {
		if (g_str_has_prefix(omission, omitted)) {
			zf_set_error(error, UNSUPPORTED, "%s", omission);
			return;
		}
	}
	ZF_EACH (ZfGroup, group, dataset->groups)
		if (is_inside(group, top))
			ZF_EACH (ZfArray, array, group->arrays)
				zf_add_printf(known, "%s%s", group->path + strlen(top->path),
				              array->name);
	zf_set_unknown_name(error, "variable", path, known);
}

static const ZfArray *find_array(const ZfDataset *dataset, const ZfGroup *top, const char *path,
                                 const ZfGroup **group, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
	const ZfArray *array =
	        (*group = find_group(top, folder, false)) ? zf_group_find(*group, name) : NULL;

	if (!array)
		explain_absence(dataset, top, path, error);
	return array;
}

const ZfArray *zf_find_variable(const ZfDataset *dataset, const char *path, GError **error)
{
	const ZfGroup *group;

	return find_array(dataset, dataset->root, path, &group, error);
}

static void keep(Choice *choice, const ZfGroup *group, const ZfArray *array)
{
	if (array && g_hash_table_add(choice->kept, (void *)array)) {
		g_queue_push_tail(&choice->unread, (void *)group);
		g_queue_push_tail(&choice->unread, (void *)array);
	}
	while (group && g_hash_table_add(choice->kept, (void *)group))
		group = group->parent;
}

static bool has_no_other_dimensions(const ZfArray *array, const ZfArray *than)
{
	for (size_t d = 0; d < array->rank; d++) {
		bool is_shared = false;

		for (size_t e = 0; e < than->rank && array->dimensions[d]; e++)
			is_shared |= zf_is(than->dimensions[e], array->dimensions[d]);
		if (!is_shared)
			return false;
	}
	return true;
}

/* A word is a path, or a name in the nearest group that has it. `user` may narrow the choice. */
static void keep_listed(Choice *choice, const ZfGroup *group, const char *list, bool has_terms,
                        const ZfArray *user)
{
	g_auto(GStrv) words = g_strsplit_set(list ? list : "", " \t\n,", -1);

	for (char **word = words; *word; word++) {
		bool has_colon = g_str_has_suffix(*word, ":");
		g_autofree char *path = g_strndup(*word, strlen(*word) - has_colon);
		g_autofree char *folder = g_path_get_dirname(path),
		                *name = g_path_get_basename(path);
		const ZfGroup *holder = strchr(path, '/') ? find_group(group, folder, true)
		                                          : zf_group_holder(group, name);
		const ZfArray *array = holder ? zf_group_find(holder, name) : NULL;

		if (array && !(has_colon && has_terms) &&
		    (!user || has_no_other_dimensions(array, user)))
			keep(choice, holder, array);
	}
}

/* xarray lists in the group's own attribute the coordinates that no variable names. */
static void keep_needs(Choice *choice)
{
	const ZfGroup *group;

	while ((group = g_queue_pop_head(&choice->unread))) {
		const ZfArray *array = g_queue_pop_head(&choice->unread), *axis;

		for (size_t d = 0; d < array->rank; d++)
			if ((axis = zf_group_find_axis(group, array, d)))
				keep(choice, zf_group_holder(group, axis->name), axis);
		for (const ZfReference *kind = zf_references; kind->attribute; kind++)
			if (kind->is_needed)
				keep_listed(choice, group, zf_array_text(array, kind->attribute),
				            kind->has_terms, NULL);
		keep_listed(choice, group,
		            zf_json_get_string(group->node.attributes, "coordinates"), false,
		            array);
	}
}

static bool keep_chosen(Choice *choice, const ZfDataset *dataset, const ZfGroup *top,
                        GPtrArray *variables, GError **error)
{
	if (!variables) {
		ZF_EACH (ZfGroup, group, dataset->groups) {
			if (!is_inside(group, top))
				continue;
			keep(choice, group, NULL);
			ZF_EACH (ZfArray, array, group->arrays)
				keep(choice, group, array);
		}
		return true;
	}
	ZF_EACH (char, path, variables) {
		const ZfGroup *group;
		const ZfArray *array = find_array(dataset, top, path, &group, error);

		if (!array)
			return false;
		keep(choice, group, array);
	}
	return true;
}

static void copy_group(ZfDataset *subset, ZfGroup *copy, const ZfGroup *group, GHashTable *kept)
{
	copy->node = group->node;
	ZF_EACH (ZfArray, array, group->arrays)
		if (g_hash_table_contains(kept, array))
			g_ptr_array_add(copy->arrays, zf_part_new(array));
	ZF_EACH (ZfGroup, child, group->groups)
		if (g_hash_table_contains(kept, child))
			copy_group(subset, zf_dataset_add_group(subset, copy, child->name), child,
			           kept);
}

static bool is_hidden(const ZfGroup *top, const ZfGroup *ancestor, const char *name,
                      GHashTable *kept)
{
	for (const ZfGroup *group = top; group != ancestor; group = group->parent)
		if (g_hash_table_contains(kept, zf_group_find(group, name)))
			return true;
	return zf_group_find_child(top, name) != NULL;
}

/* What the group inherits moves into it, unless a nearer name hides it. */
static void copy_inherited(ZfDataset *subset, const ZfGroup *top, GHashTable *kept)
{
	for (const ZfGroup *ancestor = top->parent; ancestor; ancestor = ancestor->parent)
		ZF_EACH (ZfArray, array, ancestor->arrays)
			if (g_hash_table_contains(kept, array) &&
			    !is_hidden(top, ancestor, array->name, kept))
				g_ptr_array_add(subset->root->arrays, zf_part_new(array));
}

ZfDataset *zf_subset_new(const ZfDataset *dataset, const ZfSelection *selection, GError **error)
{
	const ZfGroup *top = find_top(dataset, selection->group, error);
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	Choice choice = { kept };
	bool ok = top && keep_chosen(&choice, dataset, top, selection->variables, error);

	keep_needs(&choice);
	if (!ok)
		return NULL;

	ZfDataset *subset = zf_dataset_new_subset(dataset);

	copy_group(subset, subset->root, top, kept);
	copy_inherited(subset, top, kept);
	zf_dataset_sort(subset);
	return subset;
}
