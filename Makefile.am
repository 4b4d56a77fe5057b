AM_CPPFLAGS = -include config.h -I$(srcdir)/include $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -ffp-contract=off -ftree-vectorize -Wall -Wextra -Wshadow -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
ARFLAGS = cr
LDADD = libzarrfs.a $(DEPS_LIBS)

# From the lowest layer to the highest. Each includes only those before it.
noinst_LIBRARIES = libzarrfs.a
libzarrfs_a_SOURCES = \
	src/base/account.c \
	src/base/box.c \
	src/base/checksum.c \
	src/base/deflate.c \
	src/base/error.c \
	src/base/ini.c \
	src/base/io.c \
	src/base/json.c \
	src/base/log.c \
	src/base/machine.c \
	src/base/memory.c \
	src/base/parallel.c \
	src/base/quota.c \
	src/base/quote.c \
	src/base/stats.c \
	src/base/suggest.c \
	src/base/text_file.c \
	src/base/units.c \
	src/base/user_stats.c \
	src/base/workers.c \
	src/base/xml.c \
	src/net/blocking_request.c \
	src/net/cookies.c \
	src/net/download.c \
	src/net/easy.c \
	src/net/fetch.c \
	src/net/link_estimator.c \
	src/net/loop.c \
	src/net/pace.c \
	src/net/range_request.c \
	src/net/redirects.c \
	src/net/response.c \
	src/net/server.c \
	src/net/transport.c \
	src/net/trust.c \
	src/store/address.c \
	src/store/azure.c \
	src/store/copied_address.c \
	src/store/credentials/aws_chain.c \
	src/store/credentials/aws_config.c \
	src/store/credentials/command.c \
	src/store/credentials/credentials.c \
	src/store/credentials/google_chain.c \
	src/store/credentials/issuer.c \
	src/store/credentials/sigv4.c \
	src/store/fields.c \
	src/store/http.c \
	src/store/io.c \
	src/store/listing.c \
	src/store/local.c \
	src/store/naming.c \
	src/store/open.c \
	src/store/pattern.c \
	src/store/reach.c \
	src/store/remote.c \
	src/store/roots.c \
	src/store/s3/refusal.c \
	src/store/s3/request.c \
	src/store/s3/store.c \
	src/store/service.c \
	src/store/store.c \
	src/store/targets.c \
	src/store/url.c \
	src/store/wildcards.c \
	src/array/array.c \
	src/array/chunk_set.c \
	src/array/dataset.c \
	src/array/edges.c \
	src/array/evenly_spaced.c \
	src/array/in_memory.c \
	src/array/indices.c \
	src/array/joined.c \
	src/array/late.c \
	src/array/layered.c \
	src/array/member.c \
	src/array/number.c \
	src/array/part.c \
	src/array/stencil.c \
	src/array/stored.c \
	src/array/ties.c \
	src/array/type.c \
	src/zarr/codec.c \
	src/zarr/codecs/blosc.c \
	src/zarr/codecs/checksums.c \
	src/zarr/codecs/compressors.c \
	src/zarr/codecs/filters.c \
	src/zarr/codecs/grib.c \
	src/zarr/codecs/grib_helpers.c \
	src/zarr/codecs/layouts.c \
	src/zarr/codecs/packbits.c \
	src/zarr/codecs/pcodec/latent.c \
	src/zarr/codecs/pcodec/mode.c \
	src/zarr/codecs/pcodec/stream.c \
	src/zarr/codecs/scaling.c \
	src/zarr/codecs/strings.c \
	src/zarr/codecs/szip.c \
	src/zarr/codecs/tiff.c \
	src/zarr/data_type.c \
	src/zarr/fill.c \
	src/zarr/groups.c \
	src/zarr/hierarchy.c \
	src/zarr/metadata.c \
	src/zarr/section.c \
	src/zarr/shard.c \
	src/zarr/storage.c \
	src/cache/block.c \
	src/cache/block_table.c \
	src/cache/cache.c \
	src/cache/disk.c \
	src/cache/entry.c \
	src/cache/memcached.c \
	src/cache/spill.c \
	src/cache/tiers.c \
	src/cache/trim.c \
	src/locate/locate.c \
	src/locate/locator.c \
	src/locate/references.c \
	src/cf/attributes.c \
	src/cf/geo/angles.c \
	src/cf/geo/crs.c \
	src/cf/geo/degrees.c \
	src/cf/geo/geographic.c \
	src/cf/geo/georeference.c \
	src/cf/geo/hints.c \
	src/cf/geo/mapping.c \
	src/cf/geo/places.c \
	src/cf/geo/proj.c \
	src/cf/geo/rasters.c \
	src/cf/geo/transform.c \
	src/cf/names.c \
	src/cf/role.c \
	src/cf/time/calendar.c \
	src/cf/time/named_date.c \
	src/cf/time/rescaling.c \
	src/cf/time/time_plan.c \
	src/cf/time/time_units.c \
	src/cf/time/times.c \
	src/cf/translate.c \
	src/cf/values/encoding.c \
	src/cf/values/gaps.c \
	src/cf/values/marks.c \
	src/cf/values/masking.c \
	src/cf/values/packing.c \
	src/cf/values/sample.c \
	src/cf/values/survey.c \
	src/cf/values/units.c \
	src/cf/values/valid_range.c \
	src/cf/values/values.c \
	src/format/chunk_map.c \
	src/format/grib/entries.c \
	src/format/grib/index.c \
	src/format/grib/layout.c \
	src/format/grib/messages.c \
	src/format/grib/naming.c \
	src/format/grib/variables.c \
	src/format/hdf5/arrays.c \
	src/format/hdf5/attributes.c \
	src/format/hdf5/btree.c \
	src/format/hdf5/chunk_index.c \
	src/format/hdf5/dataset.c \
	src/format/hdf5/dimensions.c \
	src/format/hdf5/file.c \
	src/format/hdf5/filters.c \
	src/format/hdf5/heaps.c \
	src/format/hdf5/links.c \
	src/format/hdf5/object.c \
	src/format/hdf5/scan.c \
	src/format/hdf5/strings.c \
	src/format/hdf5/types.c \
	src/format/hdf5/variable.c \
	src/format/header.c \
	src/format/image.c \
	src/format/likeness.c \
	src/format/netcdf3.c \
	src/format/scanners.c \
	src/format/tiff/metadata.c \
	src/format/tiff/place.c \
	src/format/tiff/scan.c \
	src/format/tiff/tags.c \
	src/container/container.c \
	src/container/file.c \
	src/container/grib/file.c \
	src/container/grib/indexed.c \
	src/container/grib/inventory.c \
	src/container/grib/open.c \
	src/container/grib/reader.c \
	src/container/grib/references.c \
	src/container/grib/scanned.c \
	src/container/icechunk/config.c \
	src/container/icechunk/flatbuffer.c \
	src/container/icechunk/history.c \
	src/container/icechunk/manifest.c \
	src/container/icechunk/object.c \
	src/container/icechunk/repo_file.c \
	src/container/icechunk/repository.c \
	src/container/icechunk/snapshot.c \
	src/container/icechunk/virtual.c \
	src/container/kerchunk/arrays.c \
	src/container/kerchunk/json.c \
	src/container/kerchunk/json_set.c \
	src/container/kerchunk/parquet_set.c \
	src/container/kerchunk/rows.c \
	src/container/kerchunk/scanner.c \
	src/container/kerchunk/table.c \
	src/container/kerchunk/template.c \
	src/container/kerchunk/text_source.c \
	src/container/kerchunk/unwritten.c \
	src/container/kerchunk/value.c \
	src/container/origin.c \
	src/container/parquet/column.c \
	src/container/parquet/footer.c \
	src/container/parquet/thrift.c \
	src/container/recheck.c \
	src/container/scanned/header.c \
	src/container/scanned/open.c \
	src/container/scanned/references.c \
	src/container/scanned/scan.c \
	src/container/scanned/sidecar.c \
	src/container/zip/directory.c \
	src/container/zip/store.c \
	src/shape/blanking.c \
	src/shape/shape.c \
	src/shape/tiling.c \
	src/select/across_runs.c \
	src/select/by_index.c \
	src/select/coordinate.c \
	src/select/coordinate_cache.c \
	src/select/date_parts.c \
	src/select/forecast.c \
	src/select/forecast_axes.c \
	src/select/labels.c \
	src/select/longitudes.c \
	src/select/narrow.c \
	src/select/pairs.c \
	src/select/picks.c \
	src/select/places/area.c \
	src/select/places/box.c \
	src/select/places/cuts.c \
	src/select/places/geojson.c \
	src/select/places/grid.c \
	src/select/places/grid_load.c \
	src/select/places/healpix.c \
	src/select/places/listed.c \
	src/select/places/mask.c \
	src/select/places/nearest.c \
	src/select/places/points.c \
	src/select/places/projected.c \
	src/select/places/rectilinear.c \
	src/select/places/seams.c \
	src/select/places/stations.c \
	src/select/places/surface.c \
	src/select/places/sweep.c \
	src/select/probe.c \
	src/select/query.c \
	src/select/ranks.c \
	src/select/rename.c \
	src/select/search.c \
	src/select/selection.c \
	src/select/shaping/attrs.c \
	src/select/shaping/calendar.c \
	src/select/shaping/conversion.c \
	src/select/shaping/counting.c \
	src/select/shaping/order.c \
	src/select/shaping/sort.c \
	src/select/shaping/units.c \
	src/select/split.c \
	src/select/subset.c \
	src/select/term_subject.c \
	src/select/uses.c \
	src/select/valid_times.c \
	src/select/written.c \
	src/join/admit.c \
	src/join/attributes.c \
	src/join/axis.c \
	src/join/cells.c \
	src/join/compare.c \
	src/join/dimension.c \
	src/join/encodings.c \
	src/join/extend.c \
	src/join/grids.c \
	src/join/input.c \
	src/join/join.c \
	src/join/layout.c \
	src/join/orientation.c \
	src/join/outcome.c \
	src/join/timetable.c \
	src/join/variable.c \
	src/engine/admission.c \
	src/engine/cached_fetch.c \
	src/engine/engine.c \
	src/engine/gather.c \
	src/engine/load.c \
	src/engine/load_cache.c \
	src/engine/load_table.c \
	src/engine/loader.c \
	src/engine/merge.c \
	src/engine/needs.c \
	src/engine/opening.c \
	src/engine/piece.c \
	src/engine/prefetch/credit.c \
	src/engine/prefetch/prediction.c \
	src/engine/prefetch/prefetcher.c \
	src/engine/prefetch/stream.c \
	src/engine/prefetch/walk.c \
	src/engine/presence.c \
	src/engine/read.c \
	src/engine/refetch_warning.c \
	src/engine/rewriting.c \
	src/engine/scheduler.c \
	src/engine/section.c \
	src/engine/waiter.c \
	src/view/classic/classic.c \
	src/view/classic/schema.c \
	src/view/file.c \
	src/view/hdf5/header.c \
	src/view/hdf5/heap.c \
	src/view/hdf5/index.c \
	src/view/hdf5/layout.c \
	src/view/hdf5/netcdf4.c \
	src/view/model.c \
	src/view/zarr/folder.c \
	src/view/zarr/frozen_shapes.c \
	src/view/zarr/metadata.c \
	src/view/zarr/provenance.c \
	src/dataset/coordinate_prefetch.c \
	src/dataset/dating.c \
	src/dataset/generation.c \
	src/dataset/late_stores.c \
	src/dataset/notes.c \
	src/dataset/record.c \
	src/dataset/sources.c \
	src/dataset/spec.c \
	src/dataset/store_state.c \
	src/dataset/subset.c \
	src/plan/cost.c \
	src/plan/estimate.c \
	src/plan/sample.c \
	src/plan/traffic.c \
	src/tree/browse.c \
	src/tree/dataset_dir.c \
	src/tree/dir_table.c \
	src/tree/handle.c \
	src/tree/keywords.c \
	src/tree/names.c \
	src/tree/opening.c \
	src/tree/refresher.c \
	src/tree/tree.c \
	src/tree/view_cache.c \
	src/tree/view_dir.c \
	src/export/columns.c \
	src/export/copy.c \
	src/export/export.c \
	src/export/netcdf.c \
	src/export/pipe.c \
	src/export/store.c \
	src/export/table.c \
	src/export/warm.c \
	src/report/counters.c \
	src/report/info.c \
	src/report/plan.c \
	src/report/ranges.c \
	src/report/reports.c \
	src/fuse/device.c \
	src/fuse/failures.c \
	src/fuse/mount.c \
	src/fuse/negotiation.c \
	src/fuse/open_file.c \
	src/fuse/operations.c \
	src/fuse/process.c \
	src/fuse/readahead.c \
	src/fuse/waiting.c \
	src/fuse/writing.c \
	src/cli/ask.c \
	src/cli/catalog.c \
	src/cli/catalog_check.c \
	src/cli/catalog_sections.c \
	src/cli/commands.c \
	src/cli/commands/export.c \
	src/cli/commands/info.c \
	src/cli/commands/mount.c \
	src/cli/commands/plan.c \
	src/cli/commands/probe.c \
	src/cli/commands/run.c \
	src/cli/commands/stats.c \
	src/cli/commands/warm.c \
	src/cli/files.c \
	src/cli/mounted.c \
	src/cli/option_table.c \
	src/cli/option_value.c \
	src/cli/options.c \
	src/cli/output_file.c \
	src/cli/session.c \
	src/cli/table.c

bin_PROGRAMS = zarrfs
zarrfs_SOURCES = src/cli/main.c

if HAVE_ECCODES
bin_PROGRAMS += zarrfs-grib
zarrfs_grib_SOURCES = src/grib/grid.c src/grib/identity.c src/grib/kerchunk.c src/grib/keys.c \
	src/grib/times.c \
	src/grib/main.c src/grib/message.c
zarrfs_grib_LDADD = libzarrfs.a -leccodes $(GLIB_LIBS) -lcjson
endif

if TSAN
zarrfs_SOURCES += tests/tsan/annotations.c
zarrfs_LDFLAGS = $$(sed -n 's/^WRAP(.*, \(g_[a-z_]*\),.*/-Wl,--wrap=\1/p' $(srcdir)/tests/tsan/annotations.c)
endif

# Built by tests/fuzz/run.
EXTRA_PROGRAMS = fuzzer
fuzzer_SOURCES = tests/fuzz/containers.c tests/fuzz/files.c tests/fuzz/grib.c tests/fuzz/secrets.c \
	tests/fuzz/targets.c
fuzzer_LDFLAGS = -fsanitize=fuzzer

if HAVE_CMOCKA
TESTS = unit-tests
check_PROGRAMS = unit-tests
unit_tests_SOURCES = \
	tests/unit/array/indices.c \
	tests/unit/array/made_array.c \
	tests/unit/base/checksum.c \
	tests/unit/base/json.c \
	tests/unit/base/quota.c \
	tests/unit/base/units.c \
	tests/unit/base/workers.c \
	tests/unit/cache/eviction.c \
	tests/unit/cf/calendars.c \
	tests/unit/cf/packing.c \
	tests/unit/cf/rescaling.c \
	tests/unit/cf/time_units.c \
	tests/unit/cf/transforms.c \
	tests/unit/cf/valid_ranges.c \
	tests/unit/engine/model_store.c \
	tests/unit/engine/random_reads.c \
	tests/unit/engine/scheduler.c \
	tests/unit/engine/walk.c \
	tests/unit/format/grib_index.c \
	tests/unit/main.c \
	tests/unit/net/link_estimator.c \
	tests/unit/select/axis.c \
	tests/unit/select/by_index.c \
	tests/unit/select/date_parts.c \
	tests/unit/select/longitudes.c \
	tests/unit/select/nearest.c \
	tests/unit/select/ranges.c \
	tests/unit/shape/chunk_shapes.c
unit_tests_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
unit_tests_LDADD = $(LDADD) $(CMOCKA_LIBS)
if TSAN
unit_tests_SOURCES += tests/tsan/annotations.c
unit_tests_LDFLAGS = $(zarrfs_LDFLAGS)
endif
endif

man_MANS = zarrfs.1
CLEANFILES = zarrfs.1

zarrfs.1: zarrfs$(EXEEXT) $(srcdir)/docs/zarrfs.1.in $(srcdir)/contrib/manual-page.awk
	$(AM_V_GEN)./zarrfs --help >$@.help && \
		$(AWK) -f $(srcdir)/contrib/manual-page.awk $@.help $(srcdir)/docs/zarrfs.1.in >$@ && rm $@.help

dist_doc_DATA = CHANGELOG.md CONTRIBUTING.md README.md

# The links between the pages hold where they are installed.
manualdir = $(docdir)/docs
dist_manual_DATA = docs/architecture.md docs/cluster.md docs/commands.md docs/containers.md \
	docs/credentials.md docs/files.md docs/formats.md docs/grib-and-geotiff.md docs/guide.md \
	docs/install.md docs/many-stores.md docs/mapping.md docs/performance.md docs/selections.md \
	docs/semantics.md docs/shaping.md docs/troubleshooting.md docs/usage.md docs/views.md \
	docs/without-root.md

examplesdir = $(docdir)/cluster
dist_examples_DATA = contrib/cluster/auto.zarrfs contrib/cluster/ganesha.conf \
	contrib/cluster/slurm-epilog contrib/cluster/slurm-prolog contrib/cluster/updatedb.sed \
	contrib/cluster/zarrfs@.service

bashdir = $(datadir)/bash-completion/completions
dist_bash_DATA = contrib/completion/zarrfs

zshdir = $(datadir)/zsh/site-functions
dist_zsh_DATA = contrib/completion/_zarrfs

EXTRA_DIST = docs/zarrfs.1.in include contrib tests LICENSE pyproject.toml

# Whole folders are copied with whatever was built or cached in them.
dist-hook:
	find $(distdir) -depth \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) \
		-exec rm -rf {} +
