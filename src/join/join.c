#include "zarrfs/join/join.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/join/attributes.h"
#include "zarrfs/join/dimension.h"
#include "zarrfs/join/grids.h"
#include "zarrfs/join/orientation.h"
#include "zarrfs/join/variable.h"

typedef struct {
	ZfJoiner joiner;
	GHashTable *omitted; /* the labels of the variables that some store leaves out */
	GStringChunk *labels;
	GPtrArray *lists; /* of the inputs of each variable */
	ZfJoinedDimension *dimension;
	GPtrArray *variables; /* a ZfJoinedVariable for each of those lists */
	GHashTable *groups;   /* the new ones, by their paths */
} Work;

static void clear_work(Work *work)
{
	ZF_EACH (ZfJoinedStore, store, work->joiner.stores)
		g_clear_pointer(&store->roles, g_hash_table_destroy);
	g_ptr_array_unref(work->variables);
	g_clear_pointer(&work->dimension, zf_joined_dimension_free);
	g_ptr_array_unref(work->lists);
	g_string_chunk_free(work->labels);
	g_hash_table_destroy(work->omitted);
	g_hash_table_destroy(work->groups);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, clear_work)

static void free_variable(void *variable)
{
	g_array_unref(((ZfJoinedVariable *)variable)->layout.placed);
	g_free(variable);
}

/* What one store cannot show would be a gap where there are values, so none shows it. */
static void gather_omissions(Work *work, const ZfJoinedStore *store)
{
	ZF_EACH (ZfOmitted, omitted, store->dataset->omitted) {
		g_autofree char *cause = g_strdup_printf("%s, in %s", omitted->cause, store->name);

		if (g_hash_table_add(work->omitted, omitted->label))
			zf_dataset_note_omission(work->joiner.dataset, omitted->label, cause);
	}
}

static void add_input(Work *work, GHashTable *by_label, ZfJoinInput input)
{
	g_autofree char *label = zf_array_label(input.array);
	GPtrArray *inputs = g_hash_table_lookup(by_label, label);

	if (g_hash_table_contains(work->omitted, label))
		return;
	input.label = g_string_chunk_insert_const(work->labels, label);
	if (!inputs) {
		inputs = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(work->lists, inputs);
		g_hash_table_insert(by_label, (void *)input.label, inputs);
	}
	input.role = g_hash_table_lookup(input.store->roles, input.array);
	input.fill = work->joiner.options->fill;
	g_ptr_array_add(inputs, g_memdup2(&input, sizeof input));
}

/* What one store declares a coordinate or bounds, the joined attributes declare so for all. */
static void share_roles(const GPtrArray *inputs)
{
	const ZfArray *bounded = NULL;
	bool is_coordinate = false;

	ZF_EACH (ZfJoinInput, input, inputs) {
		is_coordinate |= input->role->is_coordinate;
		bounded = bounded ? bounded : input->role->bounded;
	}
	ZF_EACH (ZfJoinInput, input, inputs) {
		ZfRole *role = g_hash_table_lookup(input->store->roles, input->array);

		role->is_coordinate = is_coordinate;
		if (bounded && !role->bounded)
			role->bounded = zf_group_find_in_scope(input->group, bounded->name);
	}
}

static void gather_inputs(Work *work)
{
	g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);

	g_ptr_array_set_size(work->lists, 0);
	ZF_EACH (ZfJoinedStore, store, work->joiner.stores) {
		if (!store->roles)
			store->roles =
			        zf_roles_new(store->dataset, work->joiner.options->time_dimension);
		ZF_EACH (ZfGroup, group, store->dataset->groups)
			ZF_EACH (ZfArray, array, group->arrays)
				add_input(work, by_label,
				          (ZfJoinInput){
				                  .store = store, .group = group, .array = array });
	}
	ZF_EACH (GPtrArray, inputs, work->lists)
		share_roles(inputs);
}

static int compare_places(const void *a, const void *b)
{
	return ZF_ORDER((*(ZfJoinedStore *const *)a)->place, (*(ZfJoinedStore *const *)b)->place);
}

static int compare_labels(const void *a, const void *b)
{
	return strverscmp((*(ZfJoinedStore *const *)a)->label, (*(ZfJoinedStore *const *)b)->label);
}

static bool put_in_order(Work *work, GError **error)
{
	ZfJoiner *joiner = &work->joiner;
	size_t given = 0;

	ZF_EACH (ZfJoinedStore, store, joiner->stores) {
		store->given = given++;
		store->place = UINT64_MAX;
		gather_omissions(work, store);
	}
	if (joiner->options->stack)
		g_ptr_array_sort(joiner->stores, compare_labels);
	gather_inputs(work);
	if (!joiner->options->as_stored && !joiner->options->is_nested &&
	    !zf_orient_alike(joiner, work->lists, error))
		return false;
	gather_inputs(work);
	work->dimension = zf_joined_dimension_find(joiner, work->lists, error);
	g_ptr_array_sort(joiner->stores, compare_places);
	gather_inputs(work);
	return work->dimension != NULL;
}

static bool begin_variables(Work *work, GError **error)
{
	g_autoptr(GHashTable) by_array = g_hash_table_new(NULL, NULL);

	ZF_EACH (GPtrArray, inputs, work->lists) {
		ZfJoinedVariable *variable = g_new0(ZfJoinedVariable, 1);

		variable->inputs = inputs;
		g_ptr_array_add(work->variables, variable);
		ZF_EACH (ZfJoinInput, input, inputs)
			g_hash_table_insert(by_array, input->array, variable);
		if (!zf_joined_dimension_place(work->dimension, inputs, &variable->layout, error) ||
		    !zf_begin_to_decide(&work->joiner, variable, error))
			return false;
	}
	ZF_EACH (ZfJoinedVariable, variable, work->variables) {
		const ZfJoinInput *first = zf_first_input(variable->inputs);
		const ZfJoinedVariable *bounded =
		        g_hash_table_lookup(by_array, first->role->bounded);

		if (bounded && !zf_first_input(bounded->inputs)->role->bounded)
			variable->bounded = bounded;
	}
	return true;
}

/* Bounds go last, since they follow their coordinates. */
static bool decide_variables(Work *work, GError **error)
{
	for (int are_bounds = 0; are_bounds <= 1; are_bounds++)
		ZF_EACH (ZfJoinedVariable, variable, work->variables)
			if ((variable->bounded != NULL) == are_bounds &&
			    !zf_decide(&work->joiner, variable, error))
				return false;
	return true;
}

static ZfGroup *new_group_like(Work *work, const ZfGroup *own)
{
	ZfDataset *dataset = work->joiner.dataset;
	ZfGroup *group =
	        own->parent
	                ? zf_dataset_add_group(dataset,
	                                       g_hash_table_lookup(work->groups, own->parent->path),
	                                       own->name)
	                : dataset->root;

	group->node = own->node;
	g_hash_table_insert(work->groups, group->path, group);
	return group;
}

static void *copy_line(const void *line, void *unused)
{
	return g_strdup(line);
}

/* Returns the ZfStatedAttributes of each new group. */
static GHashTable *add_groups(Work *work)
{
	GHashTable *stated = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	ZfDataset *dataset = work->joiner.dataset;

	ZF_EACH (ZfJoinedStore, store, work->joiner.stores) {
		ZF_EACH (ZfGroup, own, store->dataset->groups) {
			ZfGroup *group = g_hash_table_lookup(work->groups, own->path);

			if (!group) {
				group = new_group_like(work, own);
				g_hash_table_insert(
				        stated, group,
				        g_array_new(false, false, sizeof(ZfStatedAttributes)));
			}
			g_array_append_vals(
			        g_hash_table_lookup(stated, group),
			        &(ZfStatedAttributes){ .store = store,
			                               .attributes = own->node.attributes },
			        1);
		}
		if (work->joiner.options->is_nested)
			g_ptr_array_extend(dataset->warnings, store->dataset->warnings, copy_line,
			                   NULL);
		g_ptr_array_extend(dataset->notes, store->dataset->notes, copy_line, NULL);
		dataset->modified = MAX(dataset->modified, store->dataset->modified);
	}
	dataset->format = ((ZfJoinedStore *)work->joiner.stores->pdata[0])->dataset->format;
	return stated;
}

static bool join_groups(Work *work, GError **error)
{
	g_autoptr(GHashTable) stated = add_groups(work);
	ZfDataset *dataset = work->joiner.dataset;

	ZF_EACH (ZfGroup, group, dataset->groups) {
		g_autofree char *subject = g_strconcat("/", group->path, NULL);
		ZfMergeOptions options = { .subject = subject,
			                   .is_extended = true,
			                   .is_mosaic = work->joiner.is_mosaic };

		group->node.attributes = zf_merge_attributes(
		        dataset, g_hash_table_lookup(stated, group), &options, error);
		if (!group->node.attributes)
			return false;
	}
	return true;
}

static ZfGroup *group_of(const Work *work, const ZfJoinedVariable *variable)
{
	return g_hash_table_lookup(work->groups, variable->kept->group->path);
}

static void move_kept(GHashTable *kept, ZfGroup *from)
{
	for (guint i = from->arrays->len; i-- > 0;) {
		ZfGroup *to = g_hash_table_lookup(kept, from->arrays->pdata[i]);

		if (to)
			g_ptr_array_add(to->arrays, g_ptr_array_steal_index_fast(from->arrays, i));
	}
}

static bool add_arrays(Work *work, GError **error)
{
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfJoinedVariable, variable, work->variables) {
		if (variable->outcome != ZF_JOINED)
			continue;

		ZfArray *array = zf_join_variable(&work->joiner, variable, error);

		if (!array)
			return false;
		g_ptr_array_add(group_of(work, variable)->arrays, array);
	}
	ZF_EACH (ZfJoinedVariable, variable, work->variables) {
		if (variable->outcome != ZF_KEPT)
			continue;
		if (!zf_keep_variable(&work->joiner, variable, error))
			return false;
		g_hash_table_insert(kept, variable->kept->array, group_of(work, variable));
	}
	ZF_EACH (ZfJoinedStore, store, work->joiner.stores)
		ZF_EACH (ZfGroup, group, store->dataset->groups)
			move_kept(kept, group);
	return true;
}

bool zf_join(ZfDataset *joined, GPtrArray *stores, const ZfJoinOptions *options,
             const ZfValues *values, GError **error)
{
	g_auto(Work) work = {
		.joiner = { .stores = stores,
		            .options = options,
		            .values = values,
		            .dataset = joined },
		.omitted = g_hash_table_new(g_str_hash, g_str_equal),
		.labels = g_string_chunk_new(ZF_KIB),
		.lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
		.variables = g_ptr_array_new_with_free_func(free_variable),
		.groups = g_hash_table_new(g_str_hash, g_str_equal),
	};

	if (!put_in_order(&work, error))
		return false;

	g_autoptr(ZfJoinedGrids) grids = zf_joined_grids_compare(&work.joiner, work.lists, error);

	if (!grids || !begin_variables(&work, error) || !decide_variables(&work, error) ||
	    !join_groups(&work, error) || !add_arrays(&work, error))
		return false;
	zf_dataset_sort(joined);
	zf_forget_omitted(joined);
	return zf_joined_grids_check(grids, error);
}

bool zf_check_untranslated(const ZfDataset *dataset, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays)
		if (array->is_translated)
			return zf_fail(
			        error, USAGE,
			        "%s has been converted to join its stores, and cannot be shown as it is stored",
			        array->name);
	return true;
}
