/* Small made-up results that between them hold the fields that a report draws. */
#include "tests/report/samples.h"

#include "tests/support/check.h"

#include <stdlib.h>
#include <string.h>

json_t *parse_quoted(const char *text)
{
    char *copy = strdup(text);
    REQUIRE(copy);
    for (char *quote = copy; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    json_t *object = json_loads(copy, 0, NULL);
    free(copy);
    REQUIRE(object);
    return object;
}

static const char run_text[] =
    "{'format':1,'version':'9.9.9','status':'completed','time_s':0.002,'chunk_bytes':4096,"
    "'chunk':{'auto':true,'packets':1},'warnings':[],'scenario':{'name':'sample',"
    " 'network':{'rate':'400Gbps','flow_control':'pfc'},'run':{'seed':7}},"
    "'fabric':{'topology':'switch','gpus':2,'switches':1,'links':2,"
    " 'vertices':{'name':['nic0','nic1','leaf0'],'kind':['nic','nic','switch'],'tier':[0,0,1],"
    "  'node':[0,1,-1],'group':[-1,-1,0]},'edges':{'from':[0,1],'to':[2,2]}},"
    "'ops':[{'name':'grads','op':'allreduce','status':'completed','start_s':0,'time_s':0.002,"
    " 'size_bytes':50000000,'rank_count':2,'algorithm':'ring','sent_bytes':1e8,'transfers':4,"
    " 'closed_form_s':0.0016,'closed_form':{'formula':'2(N-1)(a + M/NB)','inputs':'N = 2'},"
    " 'algbw_Bps':25e9,'busbw_Bps':25e9,'cut_bound_s':0.001,'cut':{'name':'nic0'},"
    " 'link_bound_s':0.0015,'busiest_link':{'text':'leaf 0 to nic 1, 75% busy, 4 flows'},"
    " 'binding':'bandwidth','binding_text':'the NIC is full','notes':['One ring uses one NIC.'],"
    " 'deadline_s':0.001,'deadline_met':false,'exposed_s':0.002,'explanation':'routing adds most',"
    " 'causes':[{'cause':'schedule','delta_s':-0.0001,'text':'a'},"
    "  {'cause':'routing','delta_s':0.0005}],"
    " 'phases':[{'name':'scatter','start_s':0,'time_s':0.001},"
    "  {'name':'gather','start_s':0.001,'time_s':0.001}],"
    " 'completion':{'count':4,'time_s':{'p50':0.0005,'p99':0.001,'p999':0.001,'max':0.001},"
    "  'jitter_s':0.0005,'cdf':[{'share':0.5,'time_s':0.0005},{'share':1,'time_s':0.001}]}}],"
    "'network':{'chunk_hops':100,'pauses':3,'peak_queue_bytes':8000,"
    " 'peak_queue_port':'leaf0->nic1','peak_buffer_share':0.5,'buffer_limit':'pause level'},"
    "'storm':{'root_port':'leaf0->nic1','depth':1,'size':1,'victim_count':1,"
    " 'ports':[{'port':'nic0->leaf0','parent':'leaf0->nic1','depth':1,'pauses':3,'paused_s':5e-4}],"
    " 'victims':[{'op':'grads','src':'gpu0','dst':'gpu2','port':'nic0->leaf0','paused_s':5e-4}]},"
    "'series':{'bin_s':0.001,'ports':[{'port':'leaf0->nic1','rate_Bps':5e10,"
    " 'throughput_Bps':[5e10,null],'queue_bytes':[8000,0],'paused_share':[0,0.5]}]},"
    "'links':{'from':[0,2],'to':[2,1],'busy_share':[0.5,0.75],'paused_s':[0.0005,0]},"
    "'flows':[{'op':'grads','src':0,'dst':1,'size_bytes':25000000,'start_s':0,'time_s':0.001}]}";

json_t *sample_run(void)
{
    return parse_quoted(run_text);
}

static void add_group(json_t *sweep, int size_place, int algorithm_place, double time_s)
{
    static const char *const sizes[] = {"1KB", "1MB", "1GB"};
    static const int sizes_bytes[] = {1000, 1000000, 1000000000};
    static const char *const algorithms[] = {"ring", "tree"};
    json_t *set = json_pack("{ssss}", "workload.a.size", sizes[size_place], "workload.a.algorithm",
                            algorithms[algorithm_place]);
    json_t *result =
        json_pack("{sssfs[{sssssssisisfsfsfsf}]}", "status", "completed", "time_s", time_s, "ops",
                  "name", "a", "op", "allreduce", "status", "completed", "rank_count", 8,
                  "size_bytes", sizes_bytes[size_place], "time_s", time_s, "closed_form_s",
                  time_s / 1.25, "algbw_Bps", 2e9, "busbw_Bps", 3.5e9);
    json_array_append_new(
        json_object_get(sweep, "points"),
        json_pack("{sOsissso}", "set", set, "seed", 1, "status", "completed", "result", result));
    json_array_append_new(json_object_get(sweep, "groups"),
                          json_pack("{sos[ii]sssssbs{s{sf}s{sf}}}", "set", set, "index", size_place,
                                    algorithm_place, "status", "completed", "binding", "latency",
                                    "best", (size_place == 2) == (algorithm_place == 0), "metrics",
                                    "time_s", "mean", time_s, "closed_form_s", "mean",
                                    time_s / 1.25));
}

json_t *sample_sweep(void)
{
    static const double times_s[3][2] = {{2e-5, 1e-5}, {6e-5, 5e-5}, {0.04, 0.12}};
    json_t *sweep = parse_quoted(
        "{'format':1,'name':'frontier','status':'completed','seeds':1,'metric':'time_s',"
        "'axes':[{'key':'workload.a.size','values':['1KB','1MB','1GB'],'role':'condition',"
        "  'unit':'bytes','numbers':[1e3,1e6,1e9]},"
        " {'key':'workload.a.algorithm','values':['ring','tree'],'role':'choice'}],"
        "'points':[],'groups':[],'comparisons':["
        " {'where':{'workload.a.size':'1KB'},'groups':[0,1],'leader':1,'verdict':'tree leads.'},"
        " {'where':{'workload.a.size':'1MB'},'groups':[2,3],'leader':3,'verdict':'tree leads.'},"
        " {'where':{'workload.a.size':'1GB'},'groups':[4,5],'leader':4,'verdict':'ring leads.'}],"
        "'crossovers':[{'key':'workload.a.size','where':{},'from':{'workload.a.algorithm':'tree'},"
        " 'to':{'workload.a.algorithm':'ring'},'below_bytes':1e6,'above_bytes':1e9,"
        " 'size_bytes':2e6}]}");
    for (int size = 0; size < 3; size++) {
        for (int algorithm = 0; algorithm < 2; algorithm++) {
            add_group(sweep, size, algorithm, times_s[size][algorithm]);
        }
    }
    return sweep;
}

json_t *sample_validation(void)
{
    return parse_quoted(
        "{'format':1,'status':'completed','rows':["
        " {'op':'allreduce','size_bytes':1000,'measured_s':2e-5,'simulated_s':2.2e-5,"
        "  'error_share':0.1},"
        " {'op':'allreduce','size_bytes':1e9,'measured_s':0.02,'simulated_s':0.01,"
        "  'error_share':-0.5,'closed_form_s':0.008,'falls_short':true}],"
        "'summary':{'large_from_bytes':64e6,"
        " 'large':{'count':1,'median_error_share':0.5,'worst_error_share':0.5}},"
        "'shortfalls':[{'text':'At 1 GB the cluster is 2 times slower.'}]}");
}

struct text text_report(const json_t *object, enum report_kind kind)
{
    struct text text = {0};
    struct error error = {0};
    REQUIRE(report_text(object, kind, &text, &error));
    return text;
}

struct report_files page_files(const json_t *object)
{
    struct report_files files = {0};
    struct error error = {0};
    REQUIRE(report_files(object, &files, &error));
    return files;
}

const char *file_named(const struct report_files *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->items[i].name, name) == 0) {
            return text_chars(&files->items[i].content);
        }
    }
    return "";
}

size_t count_occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)) != NULL; text += strlen(part)) {
        count++;
    }
    return count;
}
