/* Which arrays a subset has. Its steps then cut them. */
#include "zarrfs/select/subset.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/term_subject.h"

typedef struct {
	GHashTable *kept; /* arrays, and the groups that lead to them */
	GQueue unread;    /* a group and then its array, whose needs are yet to be followed */
} Choice;

typedef struct {
	ZfDataset *subset;
	const ZfGroup *top;
	GHashTable *kept;
	GHashTable *moved; /* by name: arrays from outside the top, which go into the new root */
} Copier;

static bool is_inside(const ZfGroup *group, const ZfGroup *top)
{
	return g_str_has_prefix(group->path, top->path);
}

/* A user's path starts at the top, with or without a slash, and stays inside it. */
static const ZfGroup *find_group(const ZfGroup *top, const char *path)
{
	const ZfGroup *group = zf_group_at(top, path + strspn(path, "/"));

	return group && is_inside(group, top) ? group : NULL;
}

static const ZfGroup *find_top(const ZfDataset *dataset, const char *path, GError **error)
{
	const ZfGroup *top = find_group(dataset->root, path ? path : "");
	g_autoptr(GPtrArray) known = top ? NULL : zf_list_groups(dataset, NULL, NULL);

	if (!top)
		zf_set_unknown_name(error, "group", path, known);
	return top;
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

const ZfArray *zf_find_variable_meant(const ZfDataset *dataset, const char *path, GError **error)
{
	g_autofree char *meant = zf_dimension_meant(dataset, path);

	return zf_find_variable(dataset, meant, error);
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

/* `user` may narrow the choice. */
static void keep_listed(Choice *choice, const ZfGroup *group, const char *list, bool has_terms,
                        const ZfArray *user)
{
	g_auto(GStrv) words = g_strsplit_set(list ? list : "", " \t\n,", -1);

	for (char **word = words; *word; word++) {
		bool has_colon = g_str_has_suffix(*word, ":");
		g_autofree char *path = g_strndup(*word, strlen(*word) - has_colon);
		const ZfGroup *holder;
		const ZfArray *array = zf_group_follow(group, path, &holder);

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
		for (const ZfNamingAttribute *kind = zf_naming_attributes; kind->attribute; kind++)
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

/* Whether an array from outside the top can move into it, and still be known by its name. */
static bool can_move(const Copier *copier, const ZfArray *array)
{
	return g_hash_table_contains(copier->kept, array) &&
	       !g_hash_table_contains(copier->kept, zf_group_find(copier->top, array->name)) &&
	       !zf_group_find_child(copier->top, array->name) &&
	       !g_hash_table_contains(copier->moved, array->name);
}

static void choose_moved_from(Copier *copier, const ZfGroup *group)
{
	ZF_EACH (ZfArray, array, group->arrays)
		if (can_move(copier, array))
			g_hash_table_insert(copier->moved, array->name, array);
}

/* The nearest ancestor has the first claim to a name, as it has in the store. */
static void choose_moved(Copier *copier, const ZfDataset *dataset)
{
	for (const ZfGroup *group = copier->top->parent; group; group = group->parent)
		choose_moved_from(copier, group);
	ZF_EACH (ZfGroup, group, dataset->groups)
		if (!is_inside(group, copier->top))
			choose_moved_from(copier, group);
}

/*
 * What a word of an attribute in `group` becomes once the top is the root. An array that stays
 * outside gets a path that leads nowhere, lest its name be taken for that of another.
 */
static char *rebase_word(const Copier *copier, const ZfGroup *group, const char *word,
                         bool has_terms)
{
	const ZfGroup *top = copier->top, *holder = NULL;
	const char *colon = g_str_has_suffix(word, ":") ? ":" : "";
	g_autofree char *path = g_strndup(word, strlen(word) - strlen(colon));
	const ZfArray *array = *colon && has_terms ? NULL : zf_group_follow(group, path, &holder);

	if (array && g_hash_table_lookup(copier->moved, array->name) == array)
		holder = top;
	if (array && !is_inside(holder, top))
		return g_strconcat("/../", holder->path, array->name, colon, NULL);
	if (!array || !strchr(path, '/'))
		return g_strdup(word);
	return holder == (is_inside(group, top) ? group : top)
	               ? g_strconcat(array->name, colon, NULL)
	               : g_strconcat("/", holder->path + strlen(top->path), array->name, colon,
	                             NULL);
}

/* Returns NULL if the attribute stays as it is. */
static char *rebase(const Copier *copier, const ZfGroup *group, const ZfNode *node,
                    const ZfNamingAttribute *kind)
{
	const char *list = zf_json_get_string(node->attributes, kind->attribute);

	if (!list || !copier->top->parent)
		return NULL;

	g_auto(GStrv) words = g_strsplit(list, " ", -1);

	for (char **word = words; *word; word++) {
		g_autofree char *old = *word;

		*word = rebase_word(copier, group, old, kind->has_terms);
	}

	g_autofree char *rebased = g_strjoinv(" ", words);

	return zf_is(rebased, list) ? NULL : g_steal_pointer(&rebased);
}

static void copy_array(const Copier *copier, ZfGroup *copy, const ZfGroup *group,
                       const ZfArray *array)
{
	ZfArray *part = zf_part_new(array);

	g_ptr_array_add(copy->arrays, part);
	for (const ZfNamingAttribute *kind = zf_naming_attributes; kind->attribute; kind++) {
		g_autofree char *list = rebase(copier, group, &array->node, kind);

		if (list)
			zf_part_set_attribute(part, kind->attribute, list);
	}
}

static void copy_group(const Copier *copier, ZfGroup *copy, const ZfGroup *group)
{
	copy->node = group->node;
	if (group->own_attributes)
		zf_group_own_attributes(copy);
	for (const ZfNamingAttribute *kind = zf_naming_attributes; kind->attribute; kind++) {
		g_autofree char *list = rebase(copier, group, &group->node, kind);

		if (list)
			cJSON_ReplaceItemInObjectCaseSensitive(zf_group_own_attributes(copy),
			                                       kind->attribute,
			                                       cJSON_CreateString(list));
	}
	ZF_EACH (ZfArray, array, group->arrays)
		if (g_hash_table_contains(copier->kept, array))
			copy_array(copier, copy, group, array);
	ZF_EACH (ZfGroup, child, group->groups)
		if (g_hash_table_contains(copier->kept, child))
			copy_group(copier, zf_dataset_add_group(copier->subset, copy, child->name),
			           child);
}

ZfDataset *zf_dataset_select(const ZfDataset *dataset, const ZfSelection *selection, GError **error)
{
	const ZfGroup *top = find_top(dataset, selection->group, error);
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) moved = g_hash_table_new(g_str_hash, g_str_equal);
	Choice choice = { kept };
	bool ok = top && keep_chosen(&choice, dataset, top, selection->variables, error);

	keep_needs(&choice);
	if (!ok)
		return NULL;

	ZfDataset *subset = zf_dataset_new_subset(dataset);
	Copier copier = { subset, top, kept, moved };

	choose_moved(&copier, dataset);
	copy_group(&copier, subset->root, top);
	ZF_EACH (ZfGroup, group, dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (g_hash_table_lookup(moved, array->name) == array)
				copy_array(&copier, subset->root, group, array);
	zf_dataset_sort(subset);
	return subset;
}

bool zf_dataset_narrow(ZfDataset *subset, const ZfSelection *selection, ZfSearch *search,
                       GError **error)
{
	if (selection->steps)
		ZF_EACH (ZfStep, step, selection->steps)
			if (!step->kind->apply(subset, step, search, error))
				return false;
	return true;
}

GPtrArray *zf_list_groups(const ZfDataset *dataset, ZfSearch *search, GError **error)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfGroup, group, dataset->groups)
		if (group->parent)
			g_ptr_array_add(paths, g_strndup(group->path, strlen(group->path) - 1));
	return paths;
}

/* A comma would part the name in two. */
GPtrArray *zf_list_variables(const ZfDataset *dataset, ZfSearch *search, GError **error)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfGroup, group, dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (!strchr(group->path, ',') && !strchr(array->name, ','))
				zf_add_printf(paths, "%s%s", group->path, array->name);
	return paths;
}
