/* Finds the region of a bucket, when a request has gone to another. */
#include "zarrfs/store/s3/bucket.h"

#include "zarrfs/base/util.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/net/blocking_request.h"

#define LONGEST_LABEL 63
#define REGION_HEADER "x-amz-bucket-region"

bool zf_is_region(const char *text)
{
	return strlen(text) <= LONGEST_LABEL &&
	       zf_consists_of(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
}

/* The time is set first, so that whoever sees the new region sees that it is new. */
static void set_region(ZfBucket *bucket, const char *region)
{
	if (!region || !zf_is_region(region) || zf_is(bucket->region, region))
		return;
	bucket->corrected_at = G_MAXINT64;
	bucket->region = g_intern_string(region);
	bucket->corrected_at = g_get_monotonic_time();
}

/* HeadBucket names the region even where it refuses, so it needs no signature. */
static void look_up(ZfTask *task)
{
	ZfBucket *bucket = (ZfBucket *)task;
	g_autofree char *url = zf_bucket_url(bucket);
	g_auto(ZfResponse) head;

	zf_response_init(&head);

	g_autoptr(GString) body = zf_blocking_request(
	        &(ZfBlockingRequest){
	                .method = "HEAD", .url = url, .ca_file = bucket->ca_file, .head = &head },
	        &head.status, NULL);

	set_region(bucket, body ? zf_response_header(&head, REGION_HEADER) : NULL);
	bucket->looked_up_at = g_get_monotonic_time();
}

bool zf_bucket_correct_region(ZfBucket *bucket, const ZfResponse *response)
{
	g_autofree char *in_body = zf_xml_find(response->error_body, "Error/Region");
	g_autofree char *named = ZF_FIRST_OF(zf_response_header(response, REGION_HEADER), in_body);

	set_region(bucket, named);
	if (!named && !atomic_exchange(&bucket->is_looked_up, true)) {
		bucket->region_lookup.run = look_up;
		zf_workers_schedule(bucket->workers, &bucket->region_lookup,
		                    g_get_monotonic_time());
	}
	return (!named && !bucket->looked_up_at) || response->asked_at <= bucket->corrected_at;
}
