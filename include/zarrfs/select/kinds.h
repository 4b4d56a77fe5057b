/* The kinds of selection. Each row is an option of the commands, and a folder of a mount. */
#pragma once

#include "zarrfs/select/selection.h"

/* The last run of a forecast that holds values. Unlike a date, it downloads data to be found. */
#define ZF_LATEST_RUN "latest"

/* The name, its value and its line in --help, the parser, and what lists its values or NULL. */
#define ZF_SELECTIONS(X)                                                                           \
	X("group", "PATH", "show only this group", zf_parse_group, zf_list_groups)                 \
	X("vars", "NAME,...", "show only these variables, and their coordinates", zf_parse_vars,   \
	  zf_list_variables)                                                                       \
	X("isel", "DIM=A..B,...", "show these indices, both ends included; one index drops DIM",   \
	  zf_parse_isel, NULL)                                                                     \
	X("sel", "DIM=A..B,...", "the same by value: time=2020-06,lat=35..45", zf_parse_sel, NULL) \
	X("near", "DIM=VALUE,...", "the nearest cell or step: lat=52.52,lon=13.4", zf_parse_near,  \
	  NULL)                                                                                    \
	X("forecast", "RUN", "by valid time: a date, latest, complete, best or lead=24h",          \
	  zf_parse_forecast, zf_list_runs)                                                         \
	X("rename", "OLD=NEW,...", "other names for variables and dimensions", zf_parse_rename,    \
	  NULL)

/* These change how the values are shown, and `ls` does not list their folders. */
#define ZF_SHAPINGS(X)                                                                         \
	X("units", "NAME=UNITS,...", "convert the values: t=degC", zf_parse_units, NULL)       \
	X("unpack", "yes", "reals in place of packed integers", zf_parse_unpack, NULL)         \
	X("order", "DIM,...", "these dimensions in this order", zf_parse_order, NULL)          \
	X("sort", "DIM,...", "ascending, or with -DIM descending", zf_parse_sort, NULL)        \
	X("calendar", "noleap", "leave out 29 February", zf_parse_calendar_choice, NULL)       \
	X("attrs", "NAME:ATTRIBUTE=VALUE,...", "set attributes, or with no value remove them", \
	  zf_parse_attrs, NULL)

/* These read a file, and so are no folders. */
#define ZF_FILE_SELECTIONS(X)                                                                    \
	X("points", "FILE", "the nearest cell to each row of a CSV file", zf_parse_points, NULL) \
	X("mask", "FILE", "the cells within the polygons of a GeoJSON file", zf_parse_mask, NULL)

#define ZF_DECLARE_PARSER(name, value, help, parse, list) ZfParseSelection parse;
ZF_SELECTIONS(ZF_DECLARE_PARSER)
ZF_SHAPINGS(ZF_DECLARE_PARSER)
ZF_FILE_SELECTIONS(ZF_DECLARE_PARSER)

/* The term of `sel` that narrows a dimension before any other step can have; or NULL. */
const ZfTerm *zf_selected_labels(const ZfSelection *selection, const char *name);

/* May block. */
typedef GPtrArray *ZfListValues(const ZfDataset *dataset, ZfSearch *search, GError **error);

ZfListValues zf_list_groups, zf_list_variables, zf_list_runs;
