#include "daemon/http/exposition.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- The format ---- */

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_single(FILE *out, const char *name, const char *type, double value,
                         const char *help)
{
    describe(out, name, type, help);
    fprintf(out, "%s %.15g\n", name, value);
}

static void write_labelled(FILE *out, const char *name, const char *label, const char *word,
                           uint64_t value)
{
    fprintf(out, "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, word, value);
}

static void write_histogram(FILE *out, const char *name, const struct histogram *histogram,
                            const char *help)
{
    describe(out, name, "histogram", help);
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_EDGES; bucket++) {
        count += histogram->counts[bucket];
        fprintf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                (double)histogram_edge(bucket) / 1e9, count);
    }
    count += histogram->counts[HISTOGRAM_EDGES];
    fprintf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    fprintf(out, "%s_sum %.15g\n", name, (double)histogram->nanoseconds / 1e9);
    fprintf(out, "%s_count %" PRIu64 "\n", name, count);
}

/* ---- The metrics ---- */

static void write_requests(FILE *out, const struct metrics *metrics)
{
    const char *name = "matlunch_requests_total";
    describe(out, name, "counter", "Requests answered, with or without an error.");
    for (enum op op = OP_UNKNOWN; op < OP_COUNT; op++)
        write_labelled(out, name, "op", op_name(op), metrics->requests[op]);

    name = "matlunch_errors_total";
    describe(out, name, "counter", "Requests answered with an error.");
    for (enum fault_code code = FAULT_NONE + 1; code < FAULT_COUNT; code++)
        write_labelled(out, name, "code", fault_name(code), metrics->replies[code]);

    write_histogram(out, "matlunch_trial_duration_seconds", &metrics->trials,
                    "Time to learn a trial and encode its reply, without any waiting.");
    write_histogram(out, "matlunch_commit_duration_seconds", &metrics->commits,
                    "Time from handing a write to the store until its outcome is known.");
}

static void write_load(FILE *out, const struct connections *connections)
{
    const struct sessions *sessions = connections->sessions;
    const struct runtime *runtime = sessions->runtime;
    write_single(out, "matlunch_queued_requests", "gauge", runtime->metrics.calls,
                 "Requests that have been read and whose replies are not yet sent.");
    write_single(out, "matlunch_jobs", "gauge", runtime->jobs,
                 "Jobs that run on a worker or wait for one.");
    write_single(out, "matlunch_workers", "gauge", runtime->threads, "The value of --threads.");
    write_single(out, "matlunch_sessions", "gauge", sessions->count, "Sessions in memory.");
    write_single(out, "matlunch_active_sessions", "gauge", sessions->active_count,
                 "Sessions that are being loaded, served or stored.");
    write_single(out, "matlunch_evictions_total", "counter", runtime->metrics.evictions,
                 "Idle sessions dropped from memory to make room.");
    write_single(out, "matlunch_connections", "gauge", connections->count,
                 "Open connections of clients.");
    write_single(out, "matlunch_connections_limit", "gauge", connections->limit,
                 "The most connections that are served at once.");
    write_single(out, "matlunch_storage_healthy", "gauge",
                 !sessions->store || store_is_healthy(sessions->store),
                 "0 while storage fails, else 1.");
}

static void write_monitors(FILE *out, const struct state_counts *states)
{
    const char *name = "matlunch_monitors";
    const char *(*word)(size_t) = matlunch_field_info(MATLUNCH_STATE)->word;
    describe(out, name, "gauge", "Monitors in each state, whether in memory or only stored.");
    for (size_t state = 0; word(state); state++)
        write_labelled(out, name, "state", word(state), states->sessions[state]);
}

static void write_memory(FILE *out, const struct memory_account *account)
{
    const char *name = "matlunch_memory_bytes";
    describe(out, name, "gauge", "Memory set aside under --max-memory.");
    write_labelled(out, name, "use", "sessions", account->used[FOR_SESSIONS] - account->evictable);
    write_labelled(out, name, "use", "evictable", account->evictable);
    write_labelled(out, name, "use", "buffers", account->used[FOR_BUFFERS]);
    write_single(out, "matlunch_memory_limit_bytes", "gauge", account->limit,
                 "The value of --max-memory.");
}

static double seconds(uv_timeval_t time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void write_process(FILE *out, double started)
{
    size_t resident;
    uv_rusage_t usage;
    describe(out, "matlunch_build_info", "gauge", "Always 1. The label gives the version.");
    write_labelled(out, "matlunch_build_info", "version", MATLUNCH_VERSION, 1);
    write_single(out, "process_start_time_seconds", "gauge", started,
                 "When the daemon started, in seconds since 1970.");
    if (uv_resident_set_memory(&resident) == 0)
        write_single(out, "process_resident_memory_bytes", "gauge", resident,
                     "Memory that the process holds in RAM.");
    if (uv_getrusage(&usage) == 0)
        write_single(out, "process_cpu_seconds_total", "counter",
                     seconds(usage.ru_utime) + seconds(usage.ru_stime),
                     "Processor time used by all threads.");
}

char *exposition_write(const struct connections *connections, double started, size_t *size)
{
    const struct runtime *runtime = connections->sessions->runtime;
    char *text = NULL;
    FILE *out = open_memstream(&text, size);
    if (!out)
        return NULL;
    write_requests(out, &runtime->metrics);
    write_load(out, connections);
    write_monitors(out, &connections->sessions->states);
    write_memory(out, &runtime->memory);
    write_process(out, started);
    bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return text;
    free(text);
    return NULL;
}
