/*
 * compat.h
 *	  The differences between the supported server versions.
 */
#ifndef ZM_COMPAT_H
#define ZM_COMPAT_H

/*
 * Each major changes interfaces that we use, and server/README.md lists what has
 * to be checked with each.  META.json gives the same range.
 */
#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "zonemap supports only PostgreSQL 15 to 18"
#endif

/* A smaller page cannot hold the collation registry.  No larger one is tested. */
#if BLCKSZ != 8192
#error "zonemap supports only servers with the default block size of 8 kB"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#define ZM_TUPLESORT_COPIES_DATUMS (PG_VERSION_NUM < 160000)
#define ZM_HAVE_SUMMARIZING_AM (PG_VERSION_NUM >= 160000)
#define ZM_HAVE_CUSTOM_SLOT_OPS (PG_VERSION_NUM >= 160000)
#define ZM_HAVE_EXTEND_BUFFERED_REL (PG_VERSION_NUM >= 160000)
#define ZM_HAVE_PARALLEL_BUILD (PG_VERSION_NUM >= 170000)
#define ZM_HAVE_READ_STREAM (PG_VERSION_NUM >= 170000)
#define ZM_APPEND_GOES_BY_STARTUP_COST (PG_VERSION_NUM / 10000 == 17)
#define ZM_HAVE_SEPARATE_EXPLAIN_HEADERS (PG_VERSION_NUM >= 180000)
#define ZM_HAVE_EXPLAIN_PLAN_HOOK (PG_VERSION_NUM >= 180000)
#define ZM_ORDERING_MEANS_BTREE_SUPPORT (PG_VERSION_NUM >= 180000)
#define ZM_HAVE_UNIQUE_AM (PG_VERSION_NUM >= 180000)

/* The macros below need the headers that their expansions do. */

#if PG_VERSION_NUM >= 160000
#define zm_decode_abbreviation(name, type, offset, zone) \
	DecodeTimezoneAbbrev(0, name, type, offset, zone, &(DateTimeErrorExtra){0})
#define zm_count_heap_fetches(rel, count) \
	((rel)->pgstat_info->counts.tuples_fetched += (count))
#define zm_tuplesort_getdatum(sort, value, isnull) \
	tuplesort_getdatum(sort, true, false, value, isnull, NULL)
#define zm_distinct_group_clause(root) ((root)->processed_groupClause)
#define zm_relation_locator(rel) ((rel)->rd_locator)
#define zm_forget_presorting(aggref) ((aggref)->aggpresorted = false)
#define zm_map_by_name(from, to) build_attrmap_by_name(from, to, false)
#define zm_forget_nulling(var) ((var)->varnullingrels = NULL)
#define zm_may_get_heap_only(rel) ((rel)->rd_indam->amsummarizing)
#define zm_freeze_placeholders(root, frozen) \
	((root)->placeholdersFrozen = (frozen))
#define zm_find_placeholder_info find_placeholder_info
#define zm_aggref_of(info) linitial((info)->aggrefs)
#define zm_create_groupingsets_path create_groupingsets_path
#define zm_owns_relation(relid) \
	object_ownercheck(RelationRelationId, relid, GetUserId())
#else
#define zm_decode_abbreviation(name, type, offset, zone) \
	(*(type) = DecodeTimezoneAbbrev(0, name, offset, zone))
#define zm_count_heap_fetches(rel, count) \
	((rel)->pgstat_info->t_counts.t_tuples_fetched += (count))
#define zm_tuplesort_getdatum(sort, value, isnull) \
	tuplesort_getdatum(sort, true, value, isnull, NULL)
#define zm_distinct_group_clause(root) ((root)->parse->groupClause)
#define zm_relation_locator(rel) ((rel)->rd_node)
#define zm_forget_presorting(aggref) ((void) 0)
#define zm_forget_nulling(var) ((void) 0)
#define zm_may_get_heap_only(rel) false
#define zm_freeze_placeholders(root, frozen) ((void) 0)
#define zm_find_placeholder_info(root, phv) \
	find_placeholder_info(root, phv, true)
#define zm_aggref_of(info) ((info)->representative_aggref)
#define zm_map_by_name build_attrmap_by_name
#define zm_create_groupingsets_path(...) \
	create_groupingsets_path(__VA_ARGS__, 0)
#define zm_owns_relation(relid) pg_class_ownercheck(relid, GetUserId())
#endif

#if PG_VERSION_NUM >= 170000
#define zm_may_maintain(relid) \
	(zm_owns_relation(relid) || \
	 pg_class_aclcheck(relid, GetUserId(), ACL_MAINTAIN) == ACLCHECK_OK)
#define ZM_MAINTAIN_RIGHT ACL_MAINTAIN
#define ZM_UUID_TIME_FUNCTION F_UUID_EXTRACT_TIMESTAMP
#define zm_is_autovacuum_worker() AmAutoVacuumWorkerProcess()
#define zm_estimate_array_length(root, array) estimate_array_length(root, array)
#define zm_old_snapshot_threshold_on() false
#define zm_test_for_old_snapshot(snapshot, rel, page) ((void) 0)
#else
#define zm_may_maintain(relid) zm_owns_relation(relid)
#define ZM_MAINTAIN_RIGHT ACL_NO_RIGHTS
#define ZM_UUID_TIME_FUNCTION InvalidOid
#define zm_is_autovacuum_worker() IsAutoVacuumWorkerProcess()
#define zm_estimate_array_length(root, array) estimate_array_length(array)
#define zm_old_snapshot_threshold_on() (old_snapshot_threshold >= 0)
#define zm_test_for_old_snapshot(snapshot, rel, page) \
	TestForOldSnapshot(snapshot, rel, page)
#endif

#if PG_VERSION_NUM >= 180000
#define zm_pathkey_descends(pathkey) ((pathkey)->pk_cmptype == COMPARE_GT)
#define zm_attribute_is_not_null(desc, i) \
	(TupleDescCompactAttr(desc, i)->attnullability == ATTNULLABLE_VALID)
#define zm_below_grouping_sets(root, expr) \
	((root)->parse->hasGroupRTE \
		 ? remove_nulling_relids( \
			   expr, bms_make_singleton((root)->group_rtindex), NULL) \
		 : (expr))
#define zm_forget_pruning(root) ((root)->partPruneInfos = NIL)
#define zm_is_disabled(path) ((path)->disabled_nodes > 0)
#define zm_vacuum_delay_point() vacuum_delay_point(false)
#define zm_count_index_search(scan) \
	((scan)->instrument ? (void) (scan)->instrument->nsearches++ : (void) 0)
#else
#define zm_pathkey_descends(pathkey) \
	((pathkey)->pk_strategy == BTGreaterStrategyNumber)
#define zm_attribute_is_not_null(desc, i) (TupleDescAttr(desc, i)->attnotnull)
#define zm_below_grouping_sets(root, expr) (expr)
#define zm_forget_pruning(root) ((void) 0)
#define zm_is_disabled(path) ((path)->total_cost >= disable_cost)
#define zm_vacuum_delay_point() vacuum_delay_point()
#define zm_count_index_search(scan) ((void) 0)
#endif

#if defined(__GNUC__) || defined(__clang__)
#define zm_prefetch(address) __builtin_prefetch(address, 0, 2)
#else
#define zm_prefetch(address) ((void) 0)
#endif

#endif /* ZM_COMPAT_H */
