#include "zarrfs/array/dataset.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

static void free_group(void *data)
{
	ZfGroup *group = data;

	g_ptr_array_unref(group->arrays);
	g_ptr_array_unref(group->groups);
	cJSON_Delete(group->own_attributes);
	g_free(group->name);
	g_free(group->path);
	g_free(group);
}

ZfGroup *zf_dataset_add_group(ZfDataset *dataset, ZfGroup *parent, const char *name)
{
	ZfGroup *group = g_new(ZfGroup, 1);

	*group = (ZfGroup){
		.name = g_strdup(name),
		.path = parent ? g_strconcat(parent->path, name, "/", NULL) : g_strdup(""),
		.node.format = dataset->format,
		.parent = parent,
		.arrays = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free),
		.groups = g_ptr_array_new(),
	};
	if (parent)
		g_ptr_array_add(parent->groups, group);
	g_ptr_array_add(dataset->groups, group);
	return group;
}

void zf_dataset_note_omission(ZfDataset *dataset, const char *label, const char *cause)
{
	ZfOmitted omitted = { .label = g_strdup(label), .cause = g_strdup(cause) };

	g_ptr_array_add(dataset->kept, omitted.label);
	g_ptr_array_add(dataset->kept, omitted.cause);
	g_ptr_array_add(dataset->omitted, g_memdup2(&omitted, sizeof omitted));
	zf_add_printf(dataset->omissions, "%s: left out: %s", label, cause);
}

void zf_group_sort(ZfGroup *group)
{
	g_ptr_array_sort(group->arrays, zf_compare_named);
	g_ptr_array_sort(group->groups, zf_compare_named);
}

void zf_dataset_sort(ZfDataset *dataset)
{
	ZF_EACH (ZfGroup, group, dataset->groups)
		zf_group_sort(group);
}

static ZfDataset *add_root(ZfDataset *dataset)
{
	dataset->groups = g_ptr_array_new_with_free_func(free_group);
	dataset->retired = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);
	dataset->root = zf_dataset_add_group(dataset, NULL, "");
	return dataset;
}

ZfDataset *zf_dataset_new(int format, int64_t modified)
{
	ZfDataset *dataset = g_new(ZfDataset, 1);

	*dataset = (ZfDataset){
		.stored = dataset,
		.format = format,
		.modified = modified,
		.omitted = g_ptr_array_new_with_free_func(g_free),
		.omissions = g_ptr_array_new_with_free_func(g_free),
		.notes = g_ptr_array_new_with_free_func(g_free),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.documents = g_ptr_array_new_with_free_func((GDestroyNotify)cJSON_Delete),
		.kept = g_ptr_array_new_with_free_func(g_free),
	};
	return add_root(dataset);
}

ZfDataset *zf_dataset_new_subset(const ZfDataset *of)
{
	return add_root(g_memdup2(of, sizeof *of));
}

void zf_dataset_free(ZfDataset *dataset)
{
	g_ptr_array_unref(dataset->groups);
	g_ptr_array_unref(dataset->retired);
	if (dataset->stored == dataset) {
		g_ptr_array_unref(dataset->omissions);
		g_ptr_array_unref(dataset->omitted);
		g_ptr_array_unref(dataset->notes);
		g_ptr_array_unref(dataset->warnings);
		g_ptr_array_unref(dataset->documents);
		g_ptr_array_unref(dataset->kept);
	}
	g_free(dataset);
}

void zf_dataset_omit(ZfDataset *dataset, ZfGroup *group, ZfArray *array, const GError *cause)
{
	g_autofree char *label = zf_array_label(array);
	guint index;

	zf_dataset_note_omission(dataset, label, cause->message);
	if (g_ptr_array_find(group->arrays, array, &index))
		g_ptr_array_add(dataset->retired, g_ptr_array_steal_index(group->arrays, index));
}

bool zf_dataset_check(const ZfDataset *dataset, GError **error)
{
	ZF_EACH (ZfGroup, group, dataset->groups)
		if (group->arrays->len > 0)
			return true;
	return dataset->omissions->len == 0 ||
	       zf_fail(error, UNSUPPORTED, "no array can be shown; %s",
	               (char *)dataset->omissions->pdata[0]);
}

GPtrArray *zf_dataset_arrays(const ZfDataset *dataset)
{
	GPtrArray *arrays = g_ptr_array_new();

	ZF_EACH (ZfGroup, group, dataset->groups)
		g_ptr_array_extend(arrays, group->arrays, NULL, NULL);
	return arrays;
}

const ZfArray *zf_group_find(const ZfGroup *group, const char *name)
{
	return zf_find_named(group->arrays, name);
}

const ZfGroup *zf_group_find_child(const ZfGroup *group, const char *name)
{
	return zf_find_named(group->groups, name);
}

const ZfGroup *zf_group_holder(const ZfGroup *group, const char *name)
{
	while (group && !zf_group_find(group, name))
		group = group->parent;
	return group;
}

const ZfArray *zf_group_find_in_scope(const ZfGroup *group, const char *name)
{
	group = zf_group_holder(group, name);
	return group ? zf_group_find(group, name) : NULL;
}

const ZfGroup *zf_group_at(const ZfGroup *group, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);

	while (*path == '/' && group->parent)
		group = group->parent;
	for (char **name = names; *name && group; name++)
		if (**name && !zf_is(*name, "."))
			group = zf_is(*name, "..") ? group->parent
			                           : zf_group_find_child(group, *name);
	return group;
}

const ZfArray *zf_group_follow(const ZfGroup *group, const char *word, const ZfGroup **holder)
{
	g_autofree char *folder = g_path_get_dirname(word), *name = g_path_get_basename(word);

	group = strchr(word, '/') ? zf_group_at(group, folder) : zf_group_holder(group, name);
	if (holder)
		*holder = group;
	return group ? zf_group_find(group, name) : NULL;
}

cJSON *zf_group_own_attributes(ZfGroup *group)
{
	if (!group->own_attributes)
		group->own_attributes =
		        cJSON_Duplicate(group->node.attributes, true) ?: cJSON_CreateObject();
	group->node.attributes = group->own_attributes;
	return group->own_attributes;
}

const ZfArray *zf_group_find_axis(const ZfGroup *group, const ZfArray *array, size_t d)
{
	g_autofree char *name = zf_array_dimension(array, d);
	const ZfArray *axis = zf_group_find_in_scope(group, name);

	return axis && (array->dimensions[d] || zf_array_is_implied(axis)) &&
	                       zf_array_is_axis(axis) && axis->shape[0] == array->shape[d] &&
	                       zf_array_stored_length(axis, 0) == zf_array_stored_length(array, d)
	               ? axis
	               : NULL;
}
