#include "zarrfs/array/dataset.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

typedef struct {
	ZfDataset *dataset;
	GHashTable *groups; /* by path */
} Builder;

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
		.node.format = dataset->hierarchy->format,
		.parent = parent,
		.arrays = g_ptr_array_new_with_free_func(
		        (GDestroyNotify)(dataset->is_subset ? zf_part_free : zf_array_free)),
		.groups = g_ptr_array_new(),
	};
	if (parent)
		g_ptr_array_add(parent->groups, group);
	g_ptr_array_add(dataset->groups, group);
	return group;
}

static ZfGroup *add_group(Builder *builder, ZfGroup *parent, const char *name)
{
	ZfGroup *group = zf_dataset_add_group(builder->dataset, parent, name);

	g_hash_table_insert(builder->groups, group->path, group);
	return group;
}

/* Consolidated metadata is free text: a path in it must not lead out of the store. */
static bool check_path(const ZfHierarchy *hierarchy, char **names, GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);

	if (g_strv_length(names) > ZF_MAX_DEPTH + 1)
		return zf_fail(error, UNSUPPORTED, "groups nest deeper than the limit of %d",
		               ZF_MAX_DEPTH);
	for (; names[0] && names[1]; names++) {
		const ZfDescribed *parent = g_tree_lookup(hierarchy->entries, path->str);

		if (!**names || zf_is(*names, ".") || zf_is(*names, "..") ||
		    (parent && parent->is_array))
			return zf_fail(error, INVALID,
			               "that is not a path inside a group of the store");
		if (parent && !zf_check_group_fields(&parent->node, error)) {
			g_prefix_error(error, "the group /%s: ", path->str);
			return false;
		}
		g_string_append_printf(path, "%s/", *names);
	}
	return true;
}

/* Groups on the way that have no document of their own are implied. */
static ZfGroup *group_at(Builder *builder, char **names, size_t depth)
{
	ZfGroup *group = builder->dataset->root;

	for (size_t i = 0; i < depth; i++) {
		g_autofree char *path = g_strconcat(group->path, names[i], "/", NULL);
		ZfGroup *child = g_hash_table_lookup(builder->groups, path);

		group = child ? child : add_group(builder, group, names[i]);
	}
	return group;
}

static bool place(Builder *builder, const char *path, const ZfDescribed *entry, GError **error)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	size_t depth = *path ? g_strv_length(names) - 1 : 0;

	if (!check_path(builder->dataset->hierarchy, names, error))
		return false;
	if (!entry->is_array) {
		if (!zf_check_group_fields(&entry->node, error))
			return false;
		group_at(builder, names, depth)->node = entry->node;
		return true;
	}

	ZfArray *array = zf_array_new(path, depth ? names[depth - 1] : "data", &entry->node, error);

	if (array)
		g_ptr_array_add(group_at(builder, names, depth ? depth - 1 : 0)->arrays, array);
	return array != NULL;
}

static void free_omitted(void *data)
{
	ZfOmitted *omitted = data;

	g_free(omitted->label);
	g_free(omitted->cause);
	g_free(omitted);
}

void zf_dataset_note_omission(ZfDataset *dataset, const char *label, const char *cause)
{
	ZfOmitted omitted = { .label = g_strdup(label), .cause = g_strdup(cause) };

	g_ptr_array_add(dataset->omitted, g_memdup2(&omitted, sizeof omitted));
	zf_add_printf(dataset->omissions, "%s: left out: %s", label, cause);
}

static void note_omission(ZfDataset *dataset, const char *path, const GError *cause)
{
	g_autofree char *label = *path ? g_strndup(path, strlen(path) - 1) : g_strdup("data");

	zf_dataset_note_omission(dataset, label, cause->message);
}

static gboolean visit_entry(void *path, void *value, void *context)
{
	Builder *builder = context;
	const ZfDescribed *entry = value;
	g_autoptr(GError) error = NULL;

	if (entry->node.metadata && !place(builder, path, entry, &error))
		note_omission(builder->dataset, path, error);
	return false;
}

/* Arrays and groups both begin with their name. */
static int compare_names(const void *a, const void *b)
{
	return zf_compare_strings(*(void *const *)a, *(void *const *)b);
}

void zf_group_sort(ZfGroup *group)
{
	g_ptr_array_sort(group->arrays, compare_names);
	g_ptr_array_sort(group->groups, compare_names);
}

void zf_dataset_sort(ZfDataset *dataset)
{
	ZF_EACH (ZfGroup, group, dataset->groups)
		zf_group_sort(group);
}

static ZfDataset *new_empty(ZfHierarchy *hierarchy, bool is_subset, GPtrArray *omissions)
{
	ZfDataset dataset = {
		.hierarchy = hierarchy,
		.is_subset = is_subset,
		.groups = g_ptr_array_new_with_free_func(free_group),
		.omissions = omissions,
		.retired = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free),
	};

	return g_memdup2(&dataset, sizeof dataset);
}

ZfDataset *zf_dataset_new(ZfHierarchy *hierarchy)
{
	ZfDataset *dataset = new_empty(hierarchy, false, g_ptr_array_new_with_free_func(g_free));
	g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
	Builder builder = { dataset, groups };

	dataset->stored = dataset;
	dataset->notes = g_ptr_array_new_with_free_func(g_free);
	dataset->warnings = g_ptr_array_new_with_free_func(g_free);
	dataset->omitted = g_ptr_array_new_with_free_func(free_omitted);
	dataset->kept = g_ptr_array_new_with_free_func(g_free);
	dataset->root = add_group(&builder, NULL, "");
	g_tree_foreach(hierarchy->entries, visit_entry, &builder);
	zf_dataset_sort(dataset);
	return dataset;
}

ZfDataset *zf_dataset_new_subset(const ZfDataset *of)
{
	ZfDataset *dataset = new_empty(of->hierarchy, true, of->omissions);

	dataset->omitted = of->omitted;
	dataset->stored = of->stored;
	dataset->notes = of->notes;
	dataset->warnings = of->warnings;
	dataset->root = zf_dataset_add_group(dataset, NULL, "");
	return dataset;
}

void zf_dataset_free(ZfDataset *dataset)
{
	g_ptr_array_unref(dataset->groups);
	g_ptr_array_unref(dataset->retired);
	if (!dataset->is_subset) {
		g_ptr_array_unref(dataset->omissions);
		g_ptr_array_unref(dataset->omitted);
		g_ptr_array_unref(dataset->notes);
		g_ptr_array_unref(dataset->warnings);
		g_ptr_array_unref(dataset->kept);
		zf_hierarchy_free(dataset->hierarchy);
	}
	g_free(dataset);
}

void zf_dataset_omit(ZfDataset *dataset, ZfGroup *group, ZfArray *array, const GError *cause)
{
	guint index;

	note_omission(dataset, array->path, cause);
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

static const void *find_named(const GPtrArray *sorted, const char *name)
{
	const void *key = &name;
	void **found = sorted->len ? bsearch(&key, sorted->pdata, sorted->len, sizeof(void *),
	                                     compare_names)
	                           : NULL;

	return found ? *found : NULL;
}

const ZfArray *zf_group_find(const ZfGroup *group, const char *name)
{
	return find_named(group->arrays, name);
}

const ZfGroup *zf_group_find_child(const ZfGroup *group, const char *name)
{
	return find_named(group->groups, name);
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
		group->own_attributes = cJSON_Duplicate(group->node.attributes, true);
	group->node.attributes = group->own_attributes;
	return group->own_attributes;
}

const ZfArray *zf_group_find_axis(const ZfGroup *group, const ZfArray *array, size_t d)
{
	g_autofree char *name = zf_array_dimension(array, d);
	const ZfArray *axis = zf_group_find_in_scope(group, name);

	return axis && (array->dimensions[d] || axis->ramp.is_computed) && zf_array_is_axis(axis) &&
	                       axis->shape[0] == array->shape[d] &&
	                       zf_array_stored_length(axis, 0) == zf_array_stored_length(array, d)
	               ? axis
	               : NULL;
}
