#include "zarrfs/zarr/groups.h"

#include "zarrfs/base/error.h"
#include "zarrfs/zarr/metadata.h"

typedef struct {
	const ZfHierarchy *hierarchy;
	ZfDataset *dataset;
	GHashTable *groups; /* by path */
} Builder;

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

		group = child ? child : zf_dataset_add_group(builder->dataset, group, names[i]);
		g_hash_table_insert(builder->groups, group->path, group);
	}
	return group;
}

static bool place(Builder *builder, const char *path, const ZfDescribed *entry, GError **error)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	size_t depth = *path ? g_strv_length(names) - 1 : 0;

	if (!check_path(builder->hierarchy, names, error))
		return false;
	if (!entry->is_array) {
		if (!zf_check_group_fields(&entry->node, error))
			return false;
		group_at(builder, names, depth)->node = entry->node;
		return true;
	}

	ZfArray *array =
	        zf_array_parse(path, depth ? names[depth - 1] : "data", &entry->node, error);

	if (array)
		g_ptr_array_add(group_at(builder, names, depth ? depth - 1 : 0)->arrays, array);
	return array != NULL;
}

ZfDataset *zf_dataset_parse(const ZfHierarchy *hierarchy)
{
	ZfDataset *dataset = zf_dataset_new(hierarchy->format, hierarchy->modified);
	g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
	Builder builder = { .hierarchy = hierarchy, .dataset = dataset, .groups = groups };

	for (GTreeNode *at = g_tree_node_first(hierarchy->entries); at; at = g_tree_node_next(at)) {
		const char *path = g_tree_node_key(at);
		const ZfDescribed *entry = g_tree_node_value(at);
		g_autoptr(GError) error = NULL;

		if (!entry->node.metadata || place(&builder, path, entry, &error))
			continue;

		g_autofree char *label =
		        *path ? g_strndup(path, strlen(path) - 1) : g_strdup("data");

		zf_dataset_note_omission(dataset, label, error->message);
	}
	zf_dataset_sort(dataset);
	return dataset;
}
