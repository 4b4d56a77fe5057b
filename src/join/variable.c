#include "zarrfs/join/variable.h"

#include <inttypes.h>

#include "zarrfs/array/joined.h"
#include "zarrfs/array/layered.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/cf/values/marks.h"
#include "zarrfs/cf/values/sample.h"
#include "zarrfs/cf/values/valid_range.h"
#include "zarrfs/join/attributes.h"
#include "zarrfs/join/cells.h"
#include "zarrfs/join/encodings.h"
#include "zarrfs/zarr/data_type.h"

/* The work on one joined array. */
typedef struct {
	const ZfJoiner *joiner;
	const ZfJoinLayout *layout;
	const char *label;
	GArray *stretches;
	GPtrArray *inputs, *encodings; /* of each store that is shown */
	GHashTable *members;           /* by input, what all of its ZfMembers have in common */
	uint64_t missing, hidden;      /* steps that no store has, and that another has won */
	bool is_converted;
	const ZfJoinInput *odd; /* whose store makes a conversion necessary, or NULL */
} Builder;

static void clear_builder(Builder *builder)
{
	g_array_unref(builder->stretches);
	g_hash_table_destroy(builder->members);
	g_ptr_array_unref(builder->inputs);
	g_ptr_array_unref(builder->encodings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Builder, clear_builder)

/* The joined time may have other units than the one whose bounds these are. */
static void keep_units_of_bounds(const ZfJoinInput *input, cJSON *attributes)
{
	static const char *const inherited[] = { "units", "calendar" };
	const ZfArray *axis = input->role->bounded;

	if (!axis || !zf_epoch_in(zf_array_text(axis, "units")) ||
	    zf_type_is_time(input->array->type))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
		if (!zf_array_text(input->array, inherited[i]) && zf_array_text(axis, inherited[i]))
			zf_json_set(attributes, inherited[i],
			            cJSON_CreateString(zf_array_text(axis, inherited[i])));
}

/* `like` is the input whose elements they describe. */
static cJSON *merge_attributes(const ZfJoiner *joiner, const GPtrArray *inputs,
                               const ZfJoinInput *like, ZfMergeOptions options, GError **error)
{
	g_autoptr(GArray) stated = g_array_new(false, false, sizeof(ZfStatedAttributes));
	ZfEncoding encoding;

	zf_input_encoding(like, &encoding);
	ZF_EACH (ZfJoinInput, input, inputs) {
		ZfStatedAttributes own = { input->store, input->array->node.attributes };

		g_array_insert_val(stated, input == like ? 0 : stated->len, own);
	}
	options.subject = like->label;
	options.is_axis_or_bounds = zf_is_axis_or_bounds(like->array, like->role);
	options.is_mosaic = joiner->is_mosaic;
	options.is_time = encoding.from_units.unit > 0;
	options.is_grid_mapping = zf_input_is_grid_mapping(like);

	cJSON *attributes = zf_merge_attributes(joiner->dataset, stated, &options, error);

	if (attributes && !joiner->options->as_stored)
		keep_units_of_bounds(like, attributes);
	return attributes;
}

bool zf_keep_variable(const ZfJoiner *joiner, const ZfJoinedVariable *variable, GError **error)
{
	cJSON *attributes = merge_attributes(joiner, variable->inputs, variable->kept,
	                                     (ZfMergeOptions){ 0 }, error);

	if (attributes)
		variable->kept->array->node.attributes = attributes;
	return attributes != NULL;
}

static bool are_convertible(const ZfArray *one, const ZfArray *other)
{
	return (zf_type_is_quantity(one->type) && zf_type_is_quantity(other->type)) ||
	       (zf_type_is_text(one->type) && zf_type_is_text(other->type)) ||
	       zf_type_equal(one->type, other->type);
}

static bool add_input(Builder *builder, const ZfJoinInput *input, GError **error)
{
	ZfEncoding *encoding = g_new(ZfEncoding, 1);

	g_ptr_array_add(builder->inputs, (void *)input);
	g_ptr_array_add(builder->encodings, encoding);
	g_hash_table_insert(builder->members, (void *)input, g_new0(ZfMember, 1));

	const ZfJoinInput *first = zf_first_input(builder->inputs);

	if (!zf_input_encoding(input, encoding))
		return zf_fail(error, UNSUPPORTED, "%s: %s is past the limit of %d marks for gaps",
		               input->store->name, builder->label, ZF_MOST_MARKS);
	if (!builder->odd && (!zf_encodings_agree(builder->encodings->pdata[0], encoding) ||
	                      !zf_xarray_masks_alike(first->array, input->array, input->fill)))
		builder->odd = input;
	return are_convertible(first->array, input->array) ||
	       zf_fail_to_join(first->store, input->store, error,
	                       "%s has types that cannot be converted into each other",
	                       builder->label);
}

static bool find_inputs(Builder *builder, GError **error)
{
	for (guint i = 0; i < builder->layout->placed->len; i++)
		builder->hidden += zf_placed_at(builder->layout, i)->count;
	for (guint i = 0; i < builder->stretches->len; i++) {
		const ZfStretch *stretch = &g_array_index(builder->stretches, ZfStretch, i);

		builder->missing += stretch->placed ? 0 : stretch->count;
		builder->hidden -= stretch->placed ? stretch->count : 0;
		if (stretch->placed &&
		    !g_hash_table_contains(builder->members, stretch->placed->input) &&
		    !add_input(builder, stretch->placed->input, error))
			return false;
	}

	const ZfJoinInput *first = zf_first_input(builder->inputs);

	if (builder->missing > 0 && !zf_type_is_quantity(first->array->type) &&
	    !zf_type_is_text(first->array->type))
		return zf_fail(error, FAILED,
		               "%s is in %s but not in all stores, and its type has no gaps",
		               builder->label, first->store->name);
	return true;
}

static bool may_be_packed_otherwise(const Builder *builder)
{
	const ZfJoinOptions *options = builder->joiner->options;

	return options->is_sample && !options->as_stored &&
	       ((const ZfEncoding *)builder->encodings->pdata[0])->unpacks;
}

/* A v2 array has its fill_value masked only once it names a dimension, as a stack makes it do. */
static bool needs_conversion(const Builder *builder)
{
	const ZfArray *first = zf_first_input(builder->inputs)->array;

	return builder->odd || builder->missing > 0 || may_be_packed_otherwise(builder) ||
	       (first->node.format == 2 && first->states_fill && zf_type_is_number(first->type) &&
	        !zf_names_its_dimensions(first));
}

/* The converted array has no valid range, so each store's is read as it would be on its own. */
static bool read_valid_ranges(const Builder *builder, GError **error)
{
	const ZfJoiner *joiner = builder->joiner;

	ZF_EACH (ZfJoinInput, input, builder->inputs)
		if (zf_valid_range_needs_sample(input->array, input->role))
			zf_sample_prefetch(input->array, joiner->values);
	for (guint i = 0; i < builder->inputs->len; i++)
		if (!zf_read_input_range(joiner, builder->inputs->pdata[i],
		                         builder->encodings->pdata[i], error))
			return false;
	return true;
}

/* The views warn only of the metadata that they see, which is that of the first store. */
static void remark_on_fill_values(const Builder *builder)
{
	ZF_EACH (ZfJoinInput, input, builder->inputs) {
		const ZfArray *array = input->array;
		ZfFillMeaning meaning =
		        zf_type_is_number(array->type)
		                ? zf_find_fill_meaning(array, input->role, input->fill)
		                : (ZfFillMeaning){ 0 };

		if (meaning.is_doubtful &&
		    (builder->is_converted || input != zf_first_input(builder->inputs)))
			zf_add_printf(
			        builder->joiner->dataset->warnings,
			        "%s: the fill_value %.10Lg of %s is taken for %s", builder->label,
			        zf_number_load(zf_value_type(array), array->fill),
			        input->store->name,
			        meaning.is_gap
			                ? "a gap, as in xarray; if it is data, give --fill-is-data"
			                : "data; if it marks gaps, give --fill-is-data=no");
		if (meaning.is_doubtful)
			return;
	}
}

static bool is_translated(const Builder *builder)
{
	ZF_EACH (ZfEncoding, encoding, builder->encodings)
		if (zf_type_is_quantity(encoding->from) &&
		    (builder->missing > 0 || !zf_encoding_is_idle(encoding)))
			return true;
	return false;
}

static bool choose_conversion(const Builder *builder, GError **error)
{
	const ZfJoinInput *first = zf_first_input(builder->inputs);

	if (!read_valid_ranges(builder, error))
		return false;
	zf_encodings_unify(builder->encodings, builder->missing > 0);
	if (!builder->joiner->options->as_stored || !is_translated(builder))
		return true;
	if (builder->odd)
		return zf_fail_to_join(
		        first->store, builder->odd->store, error,
		        "%s differs in its type, packing, gaps or units of time, and --as-stored converts nothing",
		        builder->label);
	return zf_fail(error, FAILED,
	               "%s of %s needs other gaps in the join, and --as-stored converts nothing",
	               builder->label, first->store->name);
}

/* Makes `like` an array of the common form, with a fill that is a gap if it can have one. */
static void describe_converted(const Builder *builder, ZfArray *like, cJSON *attributes)
{
	const ZfEncoding *encoding = builder->encodings->pdata[0];

	zf_encode_attributes(encoding, attributes);
	like->type = encoding->to;
	like->fill = zf_type_default_fill(like->type);
	like->states_fill = like->type.kind == ZF_FLOAT || encoding->fill_is_new;
	if (like->states_fill || encoding->to_units.unit > 0)
		zf_number_store(like->type, encoding->fill, like->fill);
	like->node = (ZfNode){ .format = 3, .attributes = attributes };
	like->is_translated = is_translated(builder);
	g_ptr_array_add(builder->joiner->dataset->kept, like->fill);
}

static void note_changes(const Builder *builder, const ZfArray *like)
{
	const ZfEncoding *encoding = builder->encodings->pdata[0];
	GPtrArray *notes = builder->joiner->dataset->notes;
	g_autoptr(cJSON) type = zf_type_to_v3(like->type);

	if (builder->missing > 0 && !builder->joiner->options->is_sample)
		zf_add_printf(notes,
		              "%s: no store has it at %" PRIu64
		              " of the values of %s, where it is missing",
		              builder->label, builder->missing, builder->layout->dimension);
	if (like->is_translated && encoding->to_units.unit > 0)
		zf_add_printf(notes, "%s: the stores count time differently, so it is shown in %s",
		              builder->label, zf_array_text(like, "units"));
	else if (may_be_packed_otherwise(builder))
		zf_add_printf(
		        notes,
		        "%s: each store may pack it in its own way, so it is shown unpacked, as %s",
		        builder->label, zf_extension_name(type));
	else if (like->is_translated)
		zf_add_printf(
		        notes,
		        "%s: the stores differ in its type, packing or gaps, or some lack it, so it is shown unpacked, as %s",
		        builder->label, zf_extension_name(type));
}

/* An input of fixed length gets them for a joined array of strings of any length. */
static const ZfText *strings_of(const Builder *builder, const ZfArray *array, GError **error)
{
	if (array->strings)
		return array->strings;

	g_autoptr(GPtrArray) texts = zf_load_texts(builder->joiner->values, array, error);
	ZfText *strings =
	        texts ? zf_texts_new((const char *const *)texts->pdata, texts->len) : NULL;

	g_ptr_array_add(builder->joiner->dataset->kept, strings);
	return strings;
}

static bool has_layers(const Builder *builder)
{
	return builder->joiner->options->is_nested &&
	       zf_first_input(builder->inputs)->array->rank > 0;
}

static bool describe_member(const Builder *builder, guint n, ZfType type, GError **error)
{
	const ZfJoinInput *input = builder->inputs->pdata[n];
	const ZfEncoding *own = builder->encodings->pdata[n];
	ZfMember *member = g_hash_table_lookup(builder->members, input);

	if (has_layers(builder))
		member->array = input->array;
	else
		zf_member_set_array(member, input->array, builder->layout->rank,
		                    builder->layout->axis);
	if (builder->is_converted && !zf_encoding_is_idle(own)) {
		member->encoding = g_memdup2(own, sizeof *own);
		g_ptr_array_add(builder->joiner->dataset->kept, (void *)member->encoding);
	}
	if (type.kind == ZF_STRING)
		member->strings = strings_of(builder, member->array, error);
	return type.kind != ZF_STRING || member->strings;
}

static GArray *new_members(const Builder *builder, ZfType type, GError **error)
{
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(ZfMember));
	ZfMember gap = { 0 };

	zf_member_set_array(&gap, NULL, builder->layout->rank, builder->layout->axis);
	for (guint n = 0; n < builder->inputs->len; n++)
		if (!describe_member(builder, n, type, error))
			return NULL;
	for (guint i = 0; i < builder->stretches->len; i++) {
		const ZfStretch *stretch = &g_array_index(builder->stretches, ZfStretch, i);
		const ZfPlacedInput *placed = stretch->placed;
		ZfMember member =
		        placed ? *(ZfMember *)g_hash_table_lookup(builder->members, placed->input)
		               : gap;

		member.start = stretch->start;
		member.count = stretch->count;
		member.offset = placed ? stretch->start - placed->start + placed->offset : 0;
		member.is_repeated = placed && placed->is_repeated;
		g_array_append_val(members, member);
	}
	return g_steal_pointer(&members);
}

static ZfArray *new_array(const Builder *builder, cJSON *attributes, GError **error)
{
	const ZfJoinLayout *layout = builder->layout;
	ZfArray like = *zf_first_input(builder->inputs)->array;

	like.node.attributes = attributes;
	if (builder->is_converted)
		describe_converted(builder, &like, attributes);

	g_autoptr(GArray) members = new_members(builder, like.type, error);
	ZfJoin join = { .rank = layout->rank,
		        .axis = layout->axis,
		        .dimension = layout->dimension,
		        .members = members };

	if (!members)
		return NULL;
	note_changes(builder, &like);

	ZfArray *array =
	        (has_layers(builder) ? zf_layered_new : zf_joined_new)(&like, &join, error);

	if (!array)
		g_prefix_error(error, "%s cannot be joined: ", builder->label);
	return array;
}

ZfArray *zf_join_variable(const ZfJoiner *joiner, const ZfJoinedVariable *variable, GError **error)
{
	g_auto(Builder) builder = {
		.joiner = joiner,
		.layout = &variable->layout,
		.label = zf_first_input(variable->inputs)->label,
		.stretches = zf_layout_stretches(&variable->layout, joiner->options->overlap),
		.inputs = g_ptr_array_new(),
		.members = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.encodings = g_ptr_array_new_with_free_func(g_free),
	};

	if (!find_inputs(&builder, error))
		return NULL;
	builder.is_converted = needs_conversion(&builder);
	if (builder.is_converted && !choose_conversion(&builder, error))
		return NULL;
	if (!joiner->options->as_stored)
		remark_on_fill_values(&builder);

	const ZfJoinInput *first = zf_first_input(builder.inputs);
	ZfMergeOptions options = {
		.is_extended = true,
		.has_stale_ranges =
		        ((ZfEncoding *)builder.encodings->pdata[0])->to_units.unit > 0 ||
		        ((builder.hidden > 0 || joiner->options->is_sample) &&
		         !first->role->is_coordinate),
	};
	cJSON *attributes = merge_attributes(joiner, variable->inputs, first, options, error);

	return attributes ? new_array(&builder, attributes, error) : NULL;
}
