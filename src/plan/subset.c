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

static const ZfGroup *find_group(const ZfGroup *group, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);

	for (char **name = names; *name && group; name++)
		group = **name && !zf_is(*name, ".") ? zf_group_find_child(group, *name) : group;
	return group;
}

static bool is_inside(const ZfGroup *group, const ZfGroup *top)
{
	return g_str_has_prefix(group->path, top->path);
}

static const ZfGroup *find_top(const ZfDataset *dataset, const char *path, GError **error)
{
	const ZfGroup *top = find_group(dataset->root, path ? path : "");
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
	        (*group = find_group(top, folder)) ? zf_group_find(*group, name) : NULL;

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

static void keep_listed(Choice *choice, const ZfGroup *group, const char *list, bool has_terms)
{
	g_auto(GStrv) words = g_strsplit_set(list ? list : "", " \t\n,", -1);

	for (char **word = words; *word; word++) {
		bool has_colon = g_str_has_suffix(*word, ":");
		g_autofree char *name = g_strndup(*word, strlen(*word) - has_colon);

		if (!(has_colon && has_terms))
			keep(choice, zf_group_holder(group, name),
			     zf_group_find_in_scope(group, name));
	}
}

static void keep_needs(Choice *choice)
{
	const ZfGroup *group;

	while ((group = g_queue_pop_head(&choice->unread))) {
		const ZfArray *array = g_queue_pop_head(&choice->unread);

		for (size_t d = 0; d < array->rank; d++) {
			const char *name = array->dimensions[d];
			const ZfArray *axis = name ? zf_group_find_in_scope(group, name) : NULL;

			if (axis && zf_array_is_axis(axis) && axis->shape[0] == array->shape[d])
				keep(choice, zf_group_holder(group, name), axis);
		}
		for (const ZfReference *kind = zf_references; kind->attribute; kind++)
			if (kind->is_needed)
				keep_listed(choice, group, zf_array_text(array, kind->attribute),
				            kind->has_terms);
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

/* What the group inherits moves into it, unless a name there hides it. */
static void copy_inherited(ZfDataset *subset, const ZfGroup *top, GHashTable *kept)
{
	for (const ZfGroup *ancestor = top->parent; ancestor; ancestor = ancestor->parent)
		ZF_EACH (ZfArray, array, ancestor->arrays)
			if (g_hash_table_contains(kept, array) &&
			    !zf_group_find_child(top, array->name))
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
