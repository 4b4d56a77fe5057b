#include "zarrfs/join/admit.h"

#include <inttypes.h>

#include "zarrfs/array/joined.h"
#include "zarrfs/array/late.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/join/attributes.h"
#include "zarrfs/join/cells.h"
#include "zarrfs/join/compare.h"
#include "zarrfs/join/grids.h"
#include "zarrfs/join/orientation.h"

struct ZfExpectation {
	ZfJoinOptions options;
	const char *dimension;
	ZfJoinedStore store; /* its dataset has the groups and arrays as they were */
	GPtrArray *inputs;
};

/* The work on one store. */
typedef struct {
	const ZfExpectation *expectation;
	ZfJoiner joiner; /* of the two, into a dataset that is thrown away */
	ZfJoinedStore *store;
	const ZfMember *unopened;
	GPtrArray *pairs; /* for each variable: the expected input, and the store's if it has one */
} Admitter;

static void free_input(void *input)
{
	g_free((char *)((ZfJoinInput *)input)->label);
	g_free(input);
}

/* A stack takes arrays out of the datasets that it joins, so the groups are copied. */
static ZfDataset *copy_groups(const ZfDataset *dataset)
{
	ZfDataset *copy = zf_dataset_new_subset(dataset);
	g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfGroup, own, dataset->groups) {
		ZfGroup *group =
		        own->parent ? zf_dataset_add_group(copy,
		                                           g_hash_table_lookup(groups, own->parent),
		                                           own->name)
		                    : copy->root;

		group->node = own->node;
		g_ptr_array_set_free_func(group->arrays, NULL);
		g_ptr_array_extend(group->arrays, own->arrays, NULL, NULL);
		g_hash_table_insert(groups, own, group);
	}
	zf_dataset_sort(copy);
	return copy;
}

ZfExpectation *zf_expectation_new(const ZfDataset *dataset, const ZfJoinOptions *options)
{
	ZfExpectation *expectation = g_new(ZfExpectation, 1);
	ZfJoinedStore *store = &expectation->store;

	*expectation = (ZfExpectation){
		.options = *options,
		.dimension = dataset->joined_along,
		.store = { .name = "the sampled stores", .dataset = copy_groups(dataset) },
		.inputs = g_ptr_array_new_with_free_func(free_input),
	};
	store->roles = zf_roles_new(store->dataset, options->time_dimension);
	ZF_EACH (ZfGroup, group, store->dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			ZfJoinInput input = { store,
				              group,
				              array,
				              zf_array_label(array),
				              g_hash_table_lookup(store->roles, array),
				              options->fill };

			g_ptr_array_add(expectation->inputs, g_memdup2(&input, sizeof input));
		}
	}
	return expectation;
}

void zf_expectation_free(ZfExpectation *expectation)
{
	g_ptr_array_unref(expectation->inputs);
	g_hash_table_destroy(expectation->store.roles);
	zf_dataset_free(expectation->store.dataset);
	g_free(expectation);
}

static void pair_up(Admitter *admitter)
{
	ZfJoinedStore *store = admitter->store;

	if (!store->roles)
		store->roles =
		        zf_roles_new(store->dataset, admitter->joiner.options->time_dimension);
	g_ptr_array_set_size(admitter->pairs, 0);
	ZF_EACH (ZfJoinInput, expected, admitter->expectation->inputs) {
		GPtrArray *pair = g_ptr_array_new_with_free_func(g_free);
		ZfJoinInput own = *expected;

		own.store = store;
		own.group = (ZfGroup *)zf_group_at(store->dataset->root, expected->group->path);
		own.array = own.group ? (ZfArray *)zf_group_find(own.group, expected->array->name)
		                      : NULL;
		own.role = g_hash_table_lookup(store->roles, own.array);
		g_ptr_array_add(pair, g_memdup2(expected, sizeof *expected));
		if (own.array)
			g_ptr_array_add(pair, g_memdup2(&own, sizeof own));
		g_ptr_array_add(admitter->pairs, pair);
	}
}

static size_t joined_axis(const Admitter *admitter, const ZfArray *array)
{
	return zf_find_dimension(array, admitter->expectation->dimension);
}

static bool is_foretold(const Admitter *admitter, const ZfArray *expected)
{
	return joined_axis(admitter, expected) != ZF_NO_AXIS && !expected->opens_late;
}

/* The foretold dates are too many to load for each store, and ascend in any case. */
static bool orient(Admitter *admitter, GError **error)
{
	g_autoptr(GPtrArray) pairs = g_ptr_array_new();

	pair_up(admitter);
	ZF_EACH (GPtrArray, pair, admitter->pairs)
		if (pair->len == 2 && !is_foretold(admitter, zf_first_input(pair)->array) &&
		    zf_first_input(pair)->array->rank >=
		            ((ZfJoinInput *)pair->pdata[1])->array->rank)
			g_ptr_array_add(pairs, pair);
	if (!admitter->joiner.options->as_stored &&
	    !zf_orient_alike(&admitter->joiner, pairs, error))
		return false;
	pair_up(admitter);
	return true;
}

static bool fail_as_unlike(const Admitter *admitter, GError **error, const char *format, ...)
        G_GNUC_PRINTF(3, 4);

static bool fail_as_unlike(const Admitter *admitter, GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return zf_fail_to_join(&admitter->expectation->store, admitter->store, error, "%s", cause);
}

static bool check_absence(const Admitter *admitter, const ZfJoinInput *expected, GError **error)
{
	ZF_EACH (ZfOmitted, omitted, admitter->store->dataset->omitted)
		if (zf_is(omitted->label, expected->label))
			return fail_as_unlike(admitter, error, "%s cannot be read: %s",
			                      expected->label, omitted->cause);
	if (expected->array->opens_late
	            ? zf_late_can_lack(expected->array)
	            : !zf_array_is_axis(expected->array) && !zf_input_identifies_cells(expected) &&
	                      !zf_input_labels_cells(expected) &&
	                      !is_foretold(admitter, expected->array))
		return true;
	return fail_as_unlike(admitter, error, "the latter lacks %s", expected->label);
}

/* Where a join of all the stores would leave out an attribute that gives values their meaning. */
static bool check_attributes(const Admitter *admitter, const GPtrArray *pair, GError **error)
{
	g_autoptr(GArray) stated = g_array_new(false, false, sizeof(ZfStatedAttributes));
	GPtrArray *warnings = admitter->joiner.dataset->warnings;
	guint before = warnings->len;

	ZF_EACH (ZfJoinInput, input, pair)
		g_array_append_vals(
		        stated,
		        &(ZfStatedAttributes){ input->store, input->array->node.attributes }, 1);
	if (!zf_merge_attributes(admitter->joiner.dataset, stated,
	                         &(ZfMergeOptions){ .subject = zf_first_input(pair)->label },
	                         error))
		return false;
	return warnings->len == before ||
	       zf_fail(error, FAILED, "%.*s",
	               (int)strlen(warnings->pdata[before]) - (int)strlen(", and is left out"),
	               (char *)warnings->pdata[before]);
}

static bool check_steps(const Admitter *admitter, const ZfJoinInput *expected,
                        const ZfJoinInput *own, GError **error)
{
	size_t axis = joined_axis(admitter, own->array);

	if (axis == ZF_NO_AXIS)
		return true;
	if (joined_axis(admitter, expected->array) == ZF_NO_AXIS)
		return fail_as_unlike(admitter, error, "%s has the dimension %s in only the latter",
		                      own->label, admitter->expectation->dimension);
	return own->array->shape[axis] == admitter->unopened->count ||
	       fail_as_unlike(admitter, error,
	                      "%s has %" PRIu64 " steps, where its name foretells %" PRIu64,
	                      own->label, own->array->shape[axis], admitter->unopened->count);
}

static bool check_values(const Admitter *admitter, const ZfJoinInput *expected, ZfJoinInput *own,
                         GError **error)
{
	ZfJoinInput shown = *expected;
	g_autoptr(ZfArray) part = shown.array = zf_part_new(expected->array);
	g_autoptr(GPtrArray) pair = g_ptr_array_new();
	bool is_dated = is_foretold(admitter, part);
	const ZfJoinInput *other;

	if (is_dated)
		zf_part_narrow(part, 0, admitter->unopened->start, admitter->unopened->count);
	g_ptr_array_add(pair, &shown);
	g_ptr_array_add(pair, own);
	return zf_find_differing(pair, admitter->joiner.values, &other, error) &&
	       (!other ||
	        fail_as_unlike(admitter, error,
	                       is_dated ? "%s is not as its name foretells" : "%s differs",
	                       own->label));
}

static bool is_compared(const GPtrArray *pair)
{
	const ZfJoinInput *expected = zf_first_input(pair);

	return pair->len == 2 && !expected->array->opens_late &&
	       !zf_input_is_grid_mapping(expected);
}

static bool check_metadata(const Admitter *admitter, const GPtrArray *pair, GError **error)
{
	const ZfJoinInput *expected = zf_first_input(pair), *own = pair->pdata[pair->len - 1];

	if (pair->len == 1)
		return check_absence(admitter, expected, error);
	if (!zf_check_alike(expected, own, admitter->expectation->dimension, error) ||
	    !check_steps(admitter, expected, own, error) ||
	    !check_attributes(admitter, pair, error))
		return false;
	if (is_compared(pair) && zf_is_compared_whole(own))
		admitter->joiner.values->prefetch(admitter->joiner.values->context, own->array);
	return true;
}

static bool check_all(const Admitter *admitter, GError **error)
{
	ZF_EACH (GPtrArray, pair, admitter->pairs)
		if (!check_metadata(admitter, pair, error))
			return false;
	ZF_EACH (GPtrArray, pair, admitter->pairs)
		if (is_compared(pair) &&
		    !check_values(admitter, pair->pdata[0], pair->pdata[1], error))
			return false;

	g_autoptr(ZfJoinedGrids) grids =
	        zf_joined_grids_compare(&admitter->joiner, admitter->pairs, error);

	return grids && zf_joined_grids_check_placed(grids, error);
}

static bool choose_encoding(const Admitter *admitter, const ZfJoinInput *expected,
                            const ZfJoinInput *own, ZfMember *member, GError **error)
{
	ZfEncoding shown, encoding;
	bool is_known = zf_input_encoding(expected, &shown) && zf_input_encoding(own, &encoding);

	if (is_known && zf_encodings_agree(&shown, &encoding) &&
	    zf_type_equal(expected->array->type, own->array->type) &&
	    zf_xarray_masks_alike(expected->array, own->array, own->fill))
		return true;
	if (is_known && !zf_read_input_range(&admitter->joiner, own, &encoding, error))
		return false;
	if (!is_known || admitter->joiner.options->as_stored ||
	    !zf_encoding_aim_at(&encoding, &shown))
		return fail_as_unlike(admitter, error, "%s differs in its type, packing or gaps",
		                      own->label);
	member->encoding = g_memdup2(&encoding, sizeof encoding);
	return true;
}

static void clear_late_member(void *late)
{
	g_free((void *)((ZfLateMember *)late)->member.encoding);
}

static GArray *make_members(const Admitter *admitter, GError **error)
{
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(ZfLateMember));

	g_array_set_clear_func(members, clear_late_member);
	ZF_EACH (GPtrArray, pair, admitter->pairs) {
		const ZfJoinInput *expected = pair->pdata[0],
		                  *own = pair->len > 1 ? pair->pdata[1] : NULL;
		ZfLateMember late = { expected->array, *admitter->unopened };

		if (!expected->array->opens_late)
			continue;
		late.member.opener = NULL;
		late.member.is_repeated = own && own->array->rank < late.late->rank;
		zf_member_set_array(&late.member, own ? own->array : NULL, late.late->rank,
		                    late.late->member_axis);
		if (own && !choose_encoding(admitter, expected, own, &late.member, error))
			return NULL;
		g_array_append_val(members, late);
	}
	return g_steal_pointer(&members);
}

GArray *zf_admit(const ZfExpectation *expectation, ZfJoinedStore *store, const ZfMember *unopened,
                 const ZfValues *values, GError **error)
{
	g_autoptr(GPtrArray) stores = g_ptr_array_new(), pairs = g_ptr_array_new_with_free_func(
	                                                         (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(ZfDataset) scratch = zf_dataset_new(0, 0);
	Admitter admitter = {
		.expectation = expectation,
		.joiner = { stores, &expectation->options, values, scratch },
		.store = store,
		.unopened = unopened,
		.pairs = pairs,
	};

	g_ptr_array_add(stores, (void *)&expectation->store);
	g_ptr_array_add(stores, store);

	GArray *members = orient(&admitter, error) && check_all(&admitter, error)
	                          ? make_members(&admitter, error)
	                          : NULL;

	g_clear_pointer(&store->roles, g_hash_table_destroy);
	return members;
}
