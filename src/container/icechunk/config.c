#include "zarrfs/container/icechunk/config.h"

#include <yaml.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MAX_DEPTH 32

/* A FlexBuffer can name one value many times, so the result is limited, and not only the text. */
#define MAX_RESULT (64 * ZF_MIB)
#define NODE_COST 100

static cJSON *wrap_in_tag(const yaml_char_t *tag, cJSON *value)
{
	if (!value || !tag || *tag != '!')
		return value;

	cJSON *object = cJSON_CreateObject();

	cJSON_AddItemToObject(object, (const char *)tag + 1, value);
	return object;
}

static cJSON *from_yaml(yaml_parser_t *parser, const yaml_event_t *event, int depth);

/* The value that begins with the next event. NULL with `is_over` set at the end of a collection. */
static cJSON *next_from_yaml(yaml_parser_t *parser, int depth, bool *is_over)
{
	yaml_event_t event;

	if (depth > MAX_DEPTH || !yaml_parser_parse(parser, &event))
		return NULL;
	*is_over = event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;

	cJSON *value = *is_over ? NULL : from_yaml(parser, &event, depth);

	yaml_event_delete(&event);
	return value;
}

static cJSON *collection_from_yaml(yaml_parser_t *parser, bool is_map, int depth)
{
	g_autoptr(cJSON) object = is_map ? cJSON_CreateObject() : cJSON_CreateNull();

	for (bool is_over = false;;) {
		g_autoptr(cJSON) key = next_from_yaml(parser, depth + 1, &is_over);
		g_autoptr(cJSON) value =
		        key && is_map ? next_from_yaml(parser, depth + 1, &is_over) : NULL;

		if (!key || (is_map && !value))
			return is_over ? g_steal_pointer(&object) : NULL;
		if (is_map && cJSON_IsString(key))
			cJSON_AddItemToObject(object, key->valuestring, g_steal_pointer(&value));
	}
}

/* Icechunk writes no aliases. */
static cJSON *from_yaml(yaml_parser_t *parser, const yaml_event_t *event, int depth)
{
	const char *text =
	        event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : NULL;
	bool is_over;

	if (text)
		return wrap_in_tag(
		        event->data.scalar.tag,
		        event->data.scalar.plain_implicit &&
		                        (!*text || zf_is(text, "null") || zf_is(text, "~"))
		                ? cJSON_CreateNull()
		                : cJSON_CreateString(text));
	if (event->type == YAML_MAPPING_START_EVENT)
		return wrap_in_tag(event->data.mapping_start.tag,
		                   collection_from_yaml(parser, true, depth));
	if (event->type == YAML_SEQUENCE_START_EVENT)
		return collection_from_yaml(parser, false, depth);
	if (event->type == YAML_STREAM_START_EVENT || event->type == YAML_DOCUMENT_START_EVENT)
		return next_from_yaml(parser, depth, &is_over);
	return event->type == YAML_STREAM_END_EVENT ? cJSON_CreateNull() : NULL;
}

cJSON *zf_icechunk_config_from_yaml(const void *text, size_t size, GError **error)
{
	yaml_parser_t parser;
	bool is_over;

	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, size ? text : "", size);

	cJSON *config = next_from_yaml(&parser, 0, &is_over);

	if (!config)
		zf_set_error(error, INVALID, "config.yaml: %s",
		             parser.problem ? parser.problem : "it has aliases, or nests too deep");
	yaml_parser_delete(&parser);
	return config;
}

typedef struct {
	const char *data;
	size_t size, cost;
	bool is_damaged;
} Flex;

enum { FLEX_STRING = 5, FLEX_MAP = 9, FLEX_BOOL = 26 };

static uint64_t load(Flex *flex, size_t position, size_t width)
{
	flex->is_damaged |= position > flex->size || width > MIN(flex->size - position, 8);
	return flex->is_damaged ? 0 : zf_load_le(flex->data + position, width);
}

/* Offsets point backwards. */
static size_t follow(Flex *flex, size_t position, size_t width)
{
	uint64_t offset = load(flex, position, width);

	flex->is_damaged |= offset > position;
	return flex->is_damaged ? 0 : position - offset;
}

static const char *text_at(Flex *flex, size_t position)
{
	size_t length = strnlen(flex->data + position, flex->size - position);

	flex->cost += length;
	flex->is_damaged |= position + length == flex->size;
	return flex->is_damaged ? "" : flex->data + position;
}

/* Before a map's values lie its keys' place, their width and the count; after them, their types. */
static cJSON *from_flex(Flex *flex, size_t position, size_t outer_width, uint8_t type, int depth)
{
	size_t width = (size_t)1 << (type & 3);

	flex->cost += NODE_COST;
	flex->is_damaged |= depth > MAX_DEPTH || flex->cost > MAX_RESULT;
	if (type >> 2 == FLEX_STRING)
		return cJSON_CreateString(text_at(flex, follow(flex, position, outer_width)));
	if (type >> 2 == FLEX_BOOL)
		return cJSON_CreateString(load(flex, position, outer_width) ? "true" : "false");
	if (type >> 2 != FLEX_MAP)
		return cJSON_CreateNull();

	size_t values = follow(flex, position, outer_width),
	       count = load(flex, values - width, width);
	size_t keys = follow(flex, values - 3 * width, width),
	       key_width = load(flex, values - 2 * width, width);
	cJSON *object = cJSON_CreateObject();

	for (size_t i = 0; i < count && !flex->is_damaged; i++) {
		const char *key = text_at(flex, follow(flex, keys + i * key_width, key_width));

		cJSON_AddItemToObject(object, key,
		                      from_flex(flex, values + i * width, width,
		                                load(flex, values + count * width + i, 1),
		                                depth + 1));
	}
	return object;
}

cJSON *zf_icechunk_config_from_flexbuffer(const void *data, size_t size, GError **error)
{
	Flex flex = { .data = data, .size = size };
	size_t width = load(&flex, size - 1, 1);
	g_autoptr(cJSON) config =
	        from_flex(&flex, size - 2 - width, width, load(&flex, size - 2, 1), 0);

	return flex.is_damaged ? zf_fail_null(error, INVALID, "the configuration is damaged")
	                       : g_steal_pointer(&config);
}
